// Search, Compare and AllPairs, against a real server.
#include <thread>

#include "tests/e2e/api_fixture.h"
#include "tests/support/oracle.h"

namespace demilog::testing {
namespace {

using client::Client;
using QueryTest = ApiTest;

Hits HitsOf(const v1::QueryResult& result) {
  Hits hits;
  for (const v1::Hit& hit : result.hits()) {
    hits.push_back({static_cast<Position>(hit.reference().ordinal() - 1), FromProto(hit.counts())});
  }
  return hits;
}

// Every `step`-th row, with its scalar counts.
Hits Scan(RegistersView query, const std::vector<Registers>& rows, size_t step = 1) {
  Hits all;
  for (Position i = 0; i < rows.size(); i += step)
    all.push_back({i, CompareRegisters(query, rows[i])});
  return all;
}

TEST_F(QueryTest, SearchRanksAsAskedAndGivesEstimates) {
  Create(2048);
  const uint64_t revision = Put(200);
  const Registers query = Relative(population_.Genome(1000), 1, 1e6, 0.8);
  auto request = Request<v1::SearchRequest>();
  Fill(query, request.add_queries()->mutable_sketch());
  request.set_top_k(30);
  for (const auto& [asked, ranking] : {std::pair(v1::RANKING_UNSPECIFIED, Ranking::kScore),
                                       {v1::RANKING_ANI, Ranking::kAni},
                                       {v1::RANKING_EQUAL, Ranking::kEqual},
                                       {v1::RANKING_JACCARD, Ranking::kJaccard},
                                       {v1::RANKING_CONTAINMENT, Ranking::kContainment},
                                       {v1::RANKING_REF_CONTAINMENT, Ranking::kRefContainment}}) {
    request.set_ranking(asked);
    EXPECT_EQ(HitsOf(Must(client_.SearchOnce(request)).results(0)),
              BestHits(Scan(query, stored_), {ranking, 30, 8}));
  }

  request.set_ranking(v1::RANKING_ANI);
  const v1::SearchResponse response = Must(client_.SearchOnce(request));
  EXPECT_EQ(response.revision(), revision);
  EXPECT_EQ(response.min_matches(), 8);
  const v1::Hit& fourth = response.results(0).hits(3);
  EXPECT_EQ(fourth.reference().name(), absl::StrCat("g", fourth.reference().ordinal() - 1));
  EXPECT_LT(fourth.estimates().ani_low(), fourth.estimates().ani());
  request.set_min_ani(fourth.estimates().ani());
  EXPECT_THAT(Must(client_.SearchOnce(request)).results(0).hits(), SizeIs(4))
      << "the threshold is inclusive";
}

TEST_F(QueryTest, FiltersApplyBeforeTopKAndStoredSketchesCanBeQueries) {
  Create(256);
  Put(300);
  auto request = Request<v1::SearchRequest>();
  request.add_queries()->set_name("g6");
  request.set_min_matches(5);
  request.set_include_labels(true);
  v1::LabelCondition& condition = *request.add_filter();
  condition.set_key("third");
  condition.set_negated(true);
  for (const char* value : {"1", "2"}) condition.add_values(value);
  const v1::QueryResult with_self = Must(client_.SearchOnce(request)).results(0);
  EXPECT_EQ(HitsOf(with_self), BestHits(Scan(stored_[6], stored_, 3), {.min_matches = 5}));
  EXPECT_EQ(with_self.hits(0).reference().labels().at("third"), "0");
  request.set_exclude_self(true);
  EXPECT_EQ(HitsOf(Must(client_.SearchOnce(request)).results(0)),
            BestHits(Scan(stored_[6], stored_, 3), {.min_matches = 5, .excluded = 6}));
}

TEST_F(QueryTest, BadRequestsAndQueriesFailAloneAndAnswersKeepTheirOrder) {
  Create(256);
  Put(10);
  std::vector requests(40, Request<v1::SearchRequest>());
  for (size_t i = 0; i < requests.size(); ++i) {
    requests[i].set_request_id(100 + i);
    requests[i].add_queries()->set_name("g1");
  }
  requests[0].set_collection("other");
  requests[1].set_top_k(10'001);
  requests[2].set_min_ani(95);
  requests[3].add_queries()->set_name("absent");
  requests[3].add_queries()->mutable_sketch()->set_registers("odd");
  v1::Sketch& other_k = *requests[3].add_queries()->mutable_sketch();
  Fill(stored_[0], &other_k);
  other_k.mutable_parameters()->set_k(31);
  Registers wide = stored_[2];
  wide.resize(1024);
  Fill(wide, requests[3].add_queries()->mutable_sketch());

  const std::vector<v1::SearchResponse> responses = Exchange(&Client::Search, requests);
  ASSERT_THAT(responses, SizeIs(40));
  for (size_t i = 0; i < responses.size(); ++i)
    EXPECT_TRUE(responses[i].request_id() == 100 + i && responses[i].last());
  EXPECT_THAT(FromProto(responses[0].error()), Fails(Code::kNotFound, "\"other\""));
  EXPECT_THAT(FromProto(responses[1].error()), Fails(Code::kInvalidArgument, "limit is 10000"));
  EXPECT_THAT(FromProto(responses[2].error()), Fails(Code::kInvalidArgument, "fraction"));
  const auto& results = responses[3].results();
  EXPECT_EQ(results[0].hits(0).reference().name(), "g1");
  EXPECT_THAT(FromProto(results[1].error()), Fails(Code::kNotFound, "\"absent\""));
  EXPECT_THAT(FromProto(results[2].error()), Fails(Code::kInvalidArgument, "buckets"));
  EXPECT_THAT(FromProto(results[3].error()),
              Fails(Code::kInvalidArgument, "k=31 but collection \"c\" has k=25"));
  EXPECT_TRUE(results[4].folded());
  EXPECT_EQ(results[4].hits(0).counts().equal(), 256);
}

TEST_F(QueryTest, ARequestThatTheServerCannotParseIsAnError) {
  Create(256);
  auto request = Request<v1::SearchRequest>();
  request.add_queries()->set_name("\xff");
  auto once = [&, is_sent = false]() mutable {
    return std::exchange(is_sent, true) ? std::nullopt : std::optional(request);
  };
  EXPECT_FALSE(client_.Search(once, {}).ok());
}

TEST_F(QueryTest, HitsPastFourMebibytesComeInSeveralResponses) {
  Create(256);
  for (int i = 0; i < 3; ++i) Put(700, std::string(4000, 'n'));
  auto request = Request<v1::SearchRequest>();
  Fill(stored_[0], request.add_queries()->mutable_sketch());
  request.set_top_k(10'000);
  request.set_min_matches(0);
  const std::vector<v1::SearchResponse> responses = Exchange(&Client::Search, {request});
  EXPECT_GT(responses.size(), 1);
  Hits hits;
  for (const v1::SearchResponse& response : responses)
    std::ranges::copy(HitsOf(response.results(0)), std::back_inserter(hits));
  EXPECT_EQ(hits, BestHits(Scan(stored_[0], stored_), {.top_k = 10'000}));
  EXPECT_THAT(client_.SearchOnce(request), Fails(Code::kResourceExhausted, "call Search"));
  request.set_top_k(900);
  EXPECT_THAT(Must(client_.SearchOnce(request)).results(),
              ElementsAre(::testing::ResultOf(HitsOf, SizeIs(900))));
}

TEST_F(QueryTest, ConcurrentSearchesEachSeeOneWholeRevision) {
  Create(256);
  const uint64_t first = Put(7);
  auto request = Request<v1::SearchRequest>();
  request.add_queries()->set_name("g0");
  request.set_top_k(10'000);
  request.set_min_matches(0);
  std::vector<std::jthread> searchers(4);
  for (std::jthread& searcher : searchers) {
    searcher = std::jthread([&](const std::stop_token& stop) {
      do {
        const absl::StatusOr<v1::SearchResponse> response = client_.SearchOnce(request);
        ASSERT_TRUE(response.ok()) << response.status();
        ASSERT_EQ(response->results(0).hits_size(), 7 * (response->revision() - first + 1));
      } while (!stop.stop_requested());
    });
  }
  for (int i = 0; i < 60; ++i) {
    const uint64_t revision = Put(7);
    ASSERT_EQ(Must(client_.SearchOnce(request)).revision(), revision);
  }
  v1::SearchRequest earlier = request;
  earlier.mutable_read_at()->set_exact_revision(first + 1);
  EXPECT_THAT(Must(client_.SearchOnce(earlier)).results(0).hits(), SizeIs(14));
}

TEST_F(QueryTest, ListedPairsGetCountsOrTheirOwnErrors) {
  Create(256);
  Put(50);
  auto request = Request<v1::CompareRequest>();
  for (int i = 0; i < 2500; ++i) {
    v1::Pair& pair = *request.mutable_pairs()->add_pairs();
    Fill(stored_[i / 50], pair.mutable_query()->mutable_sketch());
    pair.mutable_reference()->set_name(i == 1500 ? "absent" : absl::StrCat("g", i % 50));
  }
  uint32_t next = 0;
  for (const v1::CompareResponse& response : Exchange(&Client::Compare, {request})) {
    for (const v1::PairResult& pair : response.pairs()) {
      ASSERT_EQ(pair.pair_index(), next);
      ASSERT_EQ(pair.has_error(), next == 1500);
      if (!pair.has_error())
        ASSERT_EQ(FromProto(pair.counts()),
                  CompareRegisters(stored_[next / 50], stored_[next % 50]));
      ASSERT_EQ(pair.estimates().has_ani(), pair.counts().equal() >= response.min_matches());
      ++next;
    }
  }
  EXPECT_EQ(next, 2500);
}

TEST_F(QueryTest, BlocksCoverAMatrixOnceAndSkipDeletedSketches) {
  Create(256);
  Put(1801);
  auto deletion = Request<v1::DeleteSketchesRequest>();
  deletion.add_deletions()->set_name("g0");
  Must(client_.DeleteSketches(deletion));
  auto request = Request<v1::CompareRequest>();
  request.mutable_matrix()->set_all_references(true);
  for (int i = 0; i < 300; ++i)
    Fill(stored_[i], request.mutable_matrix()->add_queries()->mutable_sketch());

  std::vector<int> times_seen(size_t{300} * 1800);
  std::vector<v1::CompareResponse> responses = Exchange(&Client::Compare, {request});
  EXPECT_THAT(responses, SizeIs(3));
  for (v1::CompareResponse& response : responses) {
    v1::CountBlock& block = *response.mutable_block();
    const PackedCounts counts = Must(FromProto(std::move(*block.mutable_counts()),
                                               size_t{block.row_count()} * block.column_count()));
    for (size_t i = 0; i < counts.size(); ++i) {
      const size_t row = block.first_row() + i / block.column_count();
      const size_t column = block.first_column() + i % block.column_count();
      ASSERT_EQ(counts.Get(i), CompareRegisters(stored_[row], stored_[column + 1]));
      ++times_seen.at(row * 1800 + column);
    }
  }
  EXPECT_EQ(std::ranges::count(times_seen, 1), times_seen.size());

  request.mutable_matrix()->add_queries()->set_name("g0");
  EXPECT_THAT(FromProto(Exchange(&Client::Compare, {request})[0].error()),
              Fails(Code::kNotFound, "query 300"));
}

TEST_F(QueryTest, CountsOf65536BucketsAreFourBytesWide) {
  Create(65536);
  Put(1);
  auto request = Request<v1::CompareRequest>();
  request.mutable_matrix()->add_queries()->set_name("g0");
  request.mutable_matrix()->add_references()->set_name("g0");
  v1::PackedCounts counts = Exchange(&Client::Compare, {request})[0].block().counts();
  EXPECT_EQ(counts.width(), 4);
  EXPECT_EQ(Must(FromProto(std::move(counts), 1)).Get(0), pairwise_counts{.equal = 65536});
}

// Calls visit(query's row, hit) for each pair of a response.
void ForEachPair(v1::AllPairsResponse& response, const std::function<void(Position, Hit)>& visit) {
  for (const OrdinalPair& pair : Must(FromProto(std::move(response)))) {
    visit(pair.query - 1, {static_cast<Position>(pair.reference - 1), pair.counts});
  }
}

TEST_F(QueryTest, AllPairsGivesEachPassingPairOnceInOrder) {
  Create(256);
  Put(900);
  auto request = Request<v1::AllPairsRequest>();
  request.set_min_matches(5);
  request.set_min_ani(0.975);
  request.add_filter()->set_key("third");
  request.mutable_filter(0)->add_values("0");
  std::vector<Hits> found(900);
  Position last_query = 0;
  Must(client_.AllPairs(request, [&](v1::AllPairsResponse& response) {
    ForEachPair(response, [&](Position query, const Hit& hit) {
      EXPECT_LE(std::exchange(last_query, query), query);
      found.at(query).push_back(hit);
    });
    return absl::OkStatus();
  }));
  EXPECT_GT(last_query, 800);
  for (Position i = 0; i < 900; ++i) {
    const Criteria later = {Ranking::kOrdinal, 900, 5, WkidThreshold(0.975, 25), i + 1};
    ASSERT_EQ(found[i], i % 3 == 0 ? BestHits(Scan(stored_[i], stored_, 3), later) : Hits()) << i;
  }
}

TEST_F(QueryTest, AllPairsResumesAQueryWithMoreHitsThanASearchHolds) {
  Create(256);
  constexpr Position kRows = 16'000;
  while (stored_.size() < kRows) Put(4000);
  auto request = Request<v1::AllPairsRequest>();
  request.set_min_matches(0);
  std::pair<Position, Position> expected = {0, 1};
  const absl::Status status = client_.AllPairs(request, [&](v1::AllPairsResponse& response) {
    ForEachPair(response, [&](Position query, const Hit& hit) {
      if (!HasFailure()) EXPECT_EQ(std::pair(query, hit.position), expected);
      expected = hit.position + 1 < kRows ? std::pair(query, hit.position + 1)
                                          : std::pair(query + 1, query + 2);
    });
    return expected.first < 20 ? absl::OkStatus() : absl::CancelledError("enough");
  });
  EXPECT_THAT(status, Fails(Code::kCancelled, "enough"));
  EXPECT_TRUE(Must(client_.GetStatus()).ready());
}

}  // namespace
}  // namespace demilog::testing
