// A gateway must give what one server with all the sketches does.
#include <csignal>
#include <map>

#include "tests/e2e/fleet_fixture.h"
#include "tests/support/certificates.h"

namespace demilog::testing {
namespace {

class GatewayTest : public FleetTest {
 protected:
  // Member 0 holds everything, and the last is the gateway.
  void StartWithSketches(uint32_t buckets, size_t count, const std::string& prefix = "g") {
    Add();
    AddShardsAndGateway(3);
    client_ = ClientOf(4);
    Create(buckets);
    Put(count, prefix);
    stored_.resize(count / 2);  // The same genomes again, so that hits tie across shards.
    Put(count / 2, "twin");
    Must(TryDelete(3, 6));
    single_ = ClientOf(0);
    // Describing a collection makes every server catch up.
    Must(single_.DescribeCollection(Request<v1::DescribeCollectionRequest>()));
    Must(client_.DescribeCollection(Request<v1::DescribeCollectionRequest>()));
  }

  // Stored, absent, deleted, inline, folded, malformed and empty.
  std::vector<v1::Operand> Operands(bool are_all_good) const {
    std::vector<v1::Operand> operands;
    for (int i = 6; i < 20; ++i) operands.emplace_back().set_name(absl::StrCat("g", i));
    Fill(population_.Genome(1), operands.emplace_back().mutable_sketch());
    operands.back().mutable_sketch()->set_observations(AsBytes(population_.Genome(2)));
    Fill(Population{2 * population_.buckets, 5}.Genome(1),
         operands.emplace_back().mutable_sketch());
    if (are_all_good) return operands;
    for (const char* name : {"absent", "g4"}) operands.emplace_back().set_name(name);
    Fill(Registers(3), operands.emplace_back().mutable_sketch());
    operands.emplace_back();
    return operands;
  }

  // Servers may cut an answer in different places.
  static v1::SearchResponse Search(const client::Client& client, const v1::SearchRequest& request) {
    v1::SearchResponse whole;
    for (v1::SearchResponse& part : testing::Exchange(client, &client::Client::Search, {request})) {
      for (const v1::QueryResult& result : part.results()) {
        if (std::cmp_equal(result.query_index(), whole.results_size())) whole.add_results();
        whole.mutable_results()->rbegin()->MergeFrom(result);
      }
      part.clear_results();
      whole.MergeFrom(part);
    }
    return whole;
  }

  // With a matrix's counts as the pairs of a list, in row-major order.
  static v1::CompareResponse Compare(const client::Client& client,
                                     const v1::CompareRequest& request) {
    v1::CompareResponse whole;
    std::map<std::pair<uint64_t, uint64_t>, pairwise_counts> cells;
    for (v1::CompareResponse& part :
         testing::Exchange(client, &client::Client::Compare, {request})) {
      if (v1::CountBlock block = part.block(); part.has_block()) {
        const size_t length = block.column_count();
        const PackedCounts counts =
            Must(FromProto(std::move(*block.mutable_counts()), block.row_count() * length));
        for (size_t i = 0; i < counts.size(); ++i) {
          EXPECT_TRUE(cells
                          .emplace(std::pair(block.first_row() + i / length,
                                             block.first_column() + i % length),
                                   counts.Get(i))
                          .second);
        }
      }
      part.clear_block();
      whole.MergeFrom(part);
    }
    for (const auto& [place, counts] : cells) ToProto(counts, whole.add_pairs()->mutable_counts());
    return whole;
  }

  client::Client single_;
};

TEST_F(GatewayTest, SearchesAreThoseOfOneServer) {
  StartWithSketches(256, 300);
  auto request = Request<v1::SearchRequest>();
  for (const v1::Operand& operand : Operands(false)) *request.add_queries() = operand;
  for (int i = 0; i < 14; ++i) {
    request.set_ranking(static_cast<v1::Ranking>(i % 7));
    request.set_top_k(i % 3 == 0 ? 10'000 : i % 5);
    request.set_exclude_self(i % 2 == 0);
    request.set_include_labels(i % 4 == 0);
    if (i == 5) request.set_min_matches(0);
    if (i == 9) request.set_min_ani(0.97);
    if (i == 11) {
      request.add_filter()->set_key("third");
      request.mutable_filter(0)->add_values("1");
    }
    const v1::SearchResponse expected = Search(single_, request);
    EXPECT_THAT(expected.results(0).hits(), Not(IsEmpty()));
    EXPECT_THAT(Search(client_, request), EqualsProto(expected)) << i;
  }
  request.set_top_k(10'001);
  EXPECT_THAT(Search(client_, request), EqualsProto(Search(single_, request)));
  request.set_collection("absent");
  EXPECT_THAT(Search(client_, request), EqualsProto(Search(single_, request)));
}

TEST_F(GatewayTest, ListedPairsAndMatricesAreThoseOfOneServer) {
  StartWithSketches(256, 1200);
  auto request = Request<v1::CompareRequest>();
  const auto expect_the_same = [&](int pairs) {
    const v1::CompareResponse expected = Compare(single_, request);
    EXPECT_EQ(expected.pairs_size(), pairs);
    EXPECT_TRUE(Compare(client_, request).SerializeAsString() == expected.SerializeAsString())
        << pairs << " pairs";
  };
  expect_the_same(0);
  for (int copy = 0; copy < 3; ++copy) {
    for (const v1::Operand& query : Operands(false)) {
      for (const v1::Operand& reference : Operands(false)) {
        v1::Pair& pair = *request.mutable_pairs()->add_pairs();
        *pair.mutable_query() = query;
        *pair.mutable_reference() = reference;
      }
    }
  }
  expect_the_same(1200);
  v1::Matrix& matrix = *request.mutable_matrix();
  for (const v1::Operand& operand : Operands(true))
    *matrix.add_queries() = *matrix.add_references() = operand;
  expect_the_same(16 * 16);
  for (int i = 0; i < 30; ++i)  // The error is that of the first.
    matrix.add_references()->set_name(absl::StrCat("absent", i));
  expect_the_same(0);
  matrix.clear_references();
  matrix.set_all_references(true);
  for (int i = 0; i < 250; ++i) matrix.add_queries()->set_name(absl::StrCat("g", 100 + i));
  expect_the_same(266 * 1797);  // Two blocks each way.
}

TEST_F(GatewayTest, AllPairsAndListingsAreThoseOfOneServer) {
  StartWithSketches(256, 900);
  auto request = Request<v1::AllPairsRequest>();
  const auto expect_the_same = [&] {
    const std::vector<OrdinalPair> expected = AllPairsOf(single_, request);
    EXPECT_THAT(expected, Not(IsEmpty()));
    EXPECT_TRUE(AllPairsOf(client_, request) == expected)
        << request.ShortDebugString().substr(0, 200);
  };
  expect_the_same();
  request.add_filter()->set_key("third");
  request.mutable_filter(0)->add_values("2");
  request.set_first_query_ordinal(100);
  expect_the_same();
  request.set_include_earlier(true);
  expect_the_same();
  request.add_queries()->set_ordinal(500);
  Fill(stored_[0], request.mutable_queries(0)->mutable_sketch());
  expect_the_same();

  auto listing = Request<v1::ListSketchesRequest>();
  listing.set_page_size(100);
  listing.set_include_labels(true);
  const std::vector<v1::StoredSketch> expected = ListAll(single_, listing);
  const std::vector<v1::StoredSketch> found = ListAll(client_, listing);
  ASSERT_THAT(found, SizeIs(expected.size()));
  for (size_t i = 0; i < found.size(); ++i) ASSERT_THAT(found[i], EqualsProto(expected[i]));
  auto describe = Request<v1::DescribeCollectionRequest>();
  describe.set_include_smallest_size(true);
  EXPECT_THAT(Must(client_.DescribeCollection(describe)),
              EqualsProto(Must(single_.DescribeCollection(describe))));
  const auto print = [&](size_t member, Arguments arguments) {
    arguments.insert(arguments.end(), {"--server", members_[member].server->address()});
    return Process("demilog", arguments).Wait().out;
  };
  for (const Arguments& command : {Arguments{"list"}, {"export", "c"}}) {
    EXPECT_THAT(print(4, command), ::testing::AllOf(Not(IsEmpty()), print(0, command)));
  }
}

TEST_F(GatewayTest, WideSketchesGoToTheShardsInSeveralRequests) {
  StartWithSketches(32768, 44);
  auto search = Request<v1::SearchRequest>();
  auto compare = Request<v1::CompareRequest>();
  compare.mutable_matrix()->set_all_references(true);
  for (int i = 0; i < 150; ++i) {
    search.add_queries()->set_name(absl::StrCat("g", 6 + i % 30));
    *compare.mutable_matrix()->add_queries() = search.queries(i);
  }
  EXPECT_THAT(Search(client_, search), EqualsProto(Search(single_, search)));
  EXPECT_THAT(Compare(client_, compare), EqualsProto(Compare(single_, compare)));
  EXPECT_TRUE(AllPairsOf(client_, Request<v1::AllPairsRequest>()) ==
              AllPairsOf(single_, Request<v1::AllPairsRequest>()));
}

TEST_F(GatewayTest, AMissingOrMisplacedShardIsAnErrorAndTheirNumberCanChange) {
  StartWithSketches(256, 100);
  const v1::SearchResponse expected = Search(single_, SearchFor(5));
  double sketches = 0;
  for (size_t i = 1; i <= 3; ++i) {
    EXPECT_THAT(ClientOf(i).SearchOnce(SearchFor(1)),
                Fails(Code::kFailedPrecondition, "through the gateway"));
    EXPECT_GT(members_[i].server->Metric("demilog_sketches"), 20);
    sketches += members_[i].server->Metric("demilog_sketches");
  }
  EXPECT_EQ(sketches, 147);
  Add({"--shards",
       absl::StrCat(members_[1].server->address(), ",", members_[2].server->address())});
  EXPECT_THAT(ClientOf(5).SearchOnce(SearchFor(1)),
              Fails(Code::kFailedPrecondition, "shard 0/3, not \"0/2\""));

  Stop(2, SIGKILL);
  const auto is_missing = Fails(Code::kUnavailable, "shard 1 at");
  EXPECT_THAT(client_.SearchOnce(SearchFor(1)), is_missing);
  EXPECT_THAT(client_.AllPairs(Request<v1::AllPairsRequest>(), {}), is_missing);
  EXPECT_THAT(client_.ListSketches(Request<v1::ListSketchesRequest>(), {}), is_missing);
  EXPECT_FALSE(Must(client_.GetStatus()).ready());

  EXPECT_THAT(Search(client::Client({AddShardsAndGateway(2).address()}), SearchFor(5)),
              EqualsProto(expected));
}

TEST_F(GatewayTest, ItReachesShardsWithItsOwnCredentials) {
  const auto [certificate, key] = WriteCertificate(folder_, "fleet");
  const std::string token = folder_.Write("token", "gateway-0123456789");
  AddShardsAndGateway(2,
                      {"--shard-tls-ca", certificate, "--shard-tls-cert", certificate,
                       "--shard-tls-key", key, "--shard-token-file", token},
                      {"--tls-cert", certificate, "--tls-key", key, "--tls-client-ca", certificate,
                       "--tokens", folder_.Write("tokens", "read-write gateway-0123456789")});
  client_ = ClientOf(2);
  Create(256);
  Put(5);
  Must(client_.SearchOnce(SearchFor(1)));
  folder_.Write("token", "another-0123456789");
  EXPECT_THAT(client_.SearchOnce(SearchFor(1)),
              Fails(Code::kFailedPrecondition, "--shard-token-file"));
}

}  // namespace
}  // namespace demilog::testing
