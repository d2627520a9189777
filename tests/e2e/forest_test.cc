// A real server grows its forest by itself, and every call then reads it.
#include <tuple>

#include "demilog/core/sketch/estimates.h"
#include "tests/e2e/cli_fixture.h"
#include "tests/e2e/fleet_fixture.h"
#include "tests/support/oracle.h"

namespace demilog::testing {
namespace {

constexpr uint32_t kBuckets = 256;

v1::GetStatusResponse AwaitSettled(const client::Client& client) {
  v1::GetStatusResponse status;
  EXPECT_TRUE(Eventually([&] { return (status = Must(client.GetStatus())).forest_settled(); }));
  return status;
}

// Row i is named "g" + i, and has ordinal i + 1.
void Store(const client::Client& client, const std::vector<Registers>& rows) {
  for (size_t first = 0; first < rows.size(); first += 5000) {
    v1::PutSketchesRequest request;
    request.set_collection("c");
    for (size_t i = first; i < std::min(first + 5000, rows.size()); ++i) {
      v1::NewSketch& item = *request.add_sketches();
      item.set_name(absl::StrCat("g", i));
      item.mutable_sketch()->set_registers(AsBytes(rows[i]));
    }
    Must(client.PutSketches(request));
  }
}

std::vector<Registers> ArchiveOf(size_t count) {
  std::vector<Registers> rows(count);
  for (size_t i = 0; i < count; ++i) rows[i] = Archive{kBuckets}.Genome(i);
  return rows;
}

Hits FullScan(RegistersView query, const std::vector<Registers>& rows) {
  Hits hits;
  for (Position i = 0; i < rows.size(); ++i) hits.push_back({i, CompareRegisters(query, rows[i])});
  return hits;
}

void ExpectExactSearch(const client::Client& client, const std::vector<Registers>& rows) {
  v1::SearchRequest request;
  request.set_collection("c");
  request.set_min_matches(5);
  for (int i = 0; i < 4; ++i) request.add_queries()->set_name(absl::StrCat("g", i));
  const std::vector<v1::SearchResponse> responses =
      Exchange(client, &client::Client::Search, {request});
  ASSERT_THAT(responses[0].results(), SizeIs(4));
  for (const v1::QueryResult& result : responses[0].results()) {
    Hits found;
    for (const v1::Hit& hit : result.hits()) {
      found.push_back(
          {static_cast<Position>(hit.reference().ordinal() - 1), FromProto(hit.counts())});
    }
    EXPECT_EQ(found, BestHits(FullScan(rows[result.query_index()], rows), {.min_matches = 5}));
  }
}

// The queries have more pairs than a first search holds, and every third reference is skipped.
void ExpectExactPairsByName(const client::Client& client, const std::vector<Registers>& rows) {
  v1::AllPairsRequest request;
  request.set_collection("c");
  request.set_min_matches(1);
  request.set_include_earlier(true);
  for (size_t i = 0; i < rows.size(); i += 3) request.add_skipped_references(i + 1);
  std::vector<OrdinalPair> expected;
  for (size_t query = 0; query < 120; ++query) {
    request.add_queries()->set_ordinal(query);
    request.mutable_queries()->rbegin()->set_name(absl::StrCat("g", query));
    for (const auto& [row, counts] : FullScan(rows[query], rows)) {
      if (counts.equal >= 1 && row % 3 != 0) expected.push_back({query, row + 1, counts});
    }
  }
  EXPECT_TRUE(AllPairsOf(client, request) == expected);

  const auto ignore = [](const v1::AllPairsResponse& /*response*/) { return absl::OkStatus(); };
  request.mutable_queries(1)->set_name("absent");
  EXPECT_THAT(client.AllPairs(request, ignore), Fails(Code::kNotFound, "absent"));
  request.add_skipped_references(1);
  EXPECT_THAT(client.AllPairs(request, ignore), Fails(Code::kInvalidArgument, "must rise"));
}

class ServedForestTest : public ApiTest {
 protected:
  Finished Run(Arguments arguments) const {
    arguments.insert(arguments.begin(), {"--server", server_->address()});
    Finished finished = Process("demilog", arguments).Wait();
    EXPECT_EQ(finished.exit_code, 0) << finished.err;
    return finished;
  }
};

TEST_F(ServedForestTest, SettlesByItselfAndSaysSo) {
  Create(kBuckets);
  const std::vector<Registers> rows = ArchiveOf(8184);  // Two whole tails.
  Store(client_, rows);
  const std::string exported = Run({"export", "c"}).out;
  const v1::GetStatusResponse status = AwaitSettled(client_);
  EXPECT_EQ(status.forest_sketch_count(), rows.size());
  EXPECT_LT(status.forest_bytes(), rows.size() * kBuckets * 3);
  EXPECT_EQ(server_->Metric("demilog_forest_sketches"), rows.size());
  EXPECT_EQ(server_->Metric("demilog_forest_bytes"), status.forest_bytes());
  EXPECT_EQ(server_->Metric("demilog_forest_settled"), 1);
  EXPECT_THAT(Run({"status"}).err, HasSubstr("The forest holds 8184 sketches"));
  EXPECT_EQ(Run({"status", "--columns", "forest_sketches,forest_settled"}).out,
            "forest_sketches\tforest_settled\n8184\tyes\n");

  EXPECT_TRUE(Run({"export", "c"}).out == exported);
  ExpectExactSearch(client_, rows);
  ExpectExactPairsByName(client_, rows);
}

// Half of the rows are near a consensus. Each of the others matches those, but none of its own
// kind.
TEST_F(ServedForestTest, ClusteringAClonalSpeciesFollowsTheGreedyRule) {
  Create(kBuckets);
  const Registers consensus = RandomSketch(1, kBuckets, 3e6);
  std::vector<Registers> rows(6000);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = Relative(consensus, i, 3e6, i % 2 == 0 ? 0.999 : 0.96);
  }
  Store(client_, rows);
  AwaitSettled(client_);

  std::vector<std::tuple<double, std::string, size_t>> order;
  order.reserve(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    order.emplace_back(-EstimateCardinality(rows[i], {.buckets = kBuckets}), absl::StrCat("g", i),
                       i);
  }
  std::ranges::sort(order);
  const Criteria criteria = {.min_wkid = WkidThreshold(0.999, 25)};
  std::vector<std::string> expected(rows.size());
  for (const auto& [size, name, candidate] : order) {
    if (!expected[candidate].empty()) continue;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (expected[i].empty() &&
          criteria.Admits(CompareRegisters(rows[candidate], rows[i]), 0, Candidate::Last())) {
        expected[i] = name;
      }
    }
  }
  EXPECT_TRUE(Column(Run({"cluster", "c", "--min-ani", "0.999"}).out, "representative") ==
              expected);
}

class SmallMemoryForestTest : public ServedForestTest {
 protected:
  // Stores the rows with plenty of memory, and starts the server again with little.
  void StoreAndRestart(const std::vector<Registers>& rows, const std::string& memory) {
    Create(kBuckets);
    Store(client_, rows);
    Restart({"--device", "cpu", "--device-memory", memory});
  }
};

TEST_F(SmallMemoryForestTest, ACollectionThatFitsOnlyAsAForestStillLoads) {
  const std::vector<Registers> rows = ArchiveOf(150'000);  // Their registers alone take 73 MiB.
  StoreAndRestart(rows, "70Mi");
  EXPECT_GT(AwaitSettled(client_).forest_sketch_count(), 140'000);
  ExpectExactSearch(client_, rows);
}

TEST_F(SmallMemoryForestTest, ACollectionWithNoRoomForAnIndexLoadsAsAForest) {
  const std::vector<Registers> rows = ArchiveOf(26'000);  // They take 15 MiB, and an index 28 more.
  StoreAndRestart(rows, "40Mi");
  EXPECT_GT(Must(client_.GetStatus()).forest_sketch_count(), 20'000);
  AwaitSettled(client_);
  EXPECT_THAT(server_->ErrorsSoFar(), Not(HasSubstr("cannot index")));
  ExpectExactSearch(client_, rows);
}

using ShardedForestTest = FleetTest;

TEST_F(ShardedForestTest, AGatewayReadsTheForestsOfItsShards) {
  AddShardsAndGateway(2);
  client_ = ClientOf(2);
  Create(kBuckets);
  const std::vector<Registers> rows = ArchiveOf(12'000);
  Store(client_, rows);
  ExpectExactSearch(client_, rows);  // This makes both shards catch up.
  EXPECT_GT(AwaitSettled(client_).forest_sketch_count(), 10'000);
  ExpectExactSearch(client_, rows);
  ExpectExactPairsByName(client_, rows);
}

}  // namespace
}  // namespace demilog::testing
