#include <algorithm>
#include <thread>

#include "tests/core/engine/engine_fixture.h"
#include "tests/support/synthetic.h"

namespace demilog::testing {
namespace {

DEMILOG_ON_EACH_ENGINE(SearchTest);

using Rows = std::vector<ModelTable::Row>;

Rows RandomRows(Dice& dice, size_t count, uint32_t buckets) {
  return testing::RandomRows(dice, count, [&] { return dice.Sketch(buckets); });
}

std::vector<Position> PositionsOf(const Hits& hits) {
  std::vector<Position> positions;
  for (const Hit& hit : hits) positions.push_back(hit.position);
  return positions;
}

TEST_P(SearchTest, AnEmptyTableHasNoHits) {
  ModelTable model(engine(), 256);
  const Registers sketch(256, 1);
  EXPECT_THAT(model.ExpectExact({{sketch, {}}}), ElementsAre(IsEmpty()));
  EXPECT_THAT(model.ExpectExact({}), IsEmpty());
}

TEST_P(SearchTest, ScanAndIndexAreExactAtEveryBucketCount) {
  for (const uint32_t buckets : {256, 512, 1024, 2048, 8192, 65536}) {
    SCOPED_TRACE(buckets);
    Dice dice(buckets);
    ModelTable model(engine(), buckets, 512);
    model.Add(RandomRows(dice, buckets <= 2048 ? 1203 : 141, buckets));
    for (int pass = 0; pass < 2; ++pass) {
      for (const size_t batch : {1, 16, 70}) {
        model.ExpectExact(RandomQueries(dice, batch, *model.table().snapshot()).list);
      }
      model.MaintainFully();
    }
    EXPECT_TRUE(model.table().snapshot()->parts[0].segment->has_index());
  }
}

TEST_P(SearchTest, StaysExactThroughPutsDeletesSealsAndCompactions) {
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    ModelTable model(engine(), 256, 256);
    model.Add(RandomRows(dice, 50, 256));
    Revision horizon = 1;
    for (int step = 0; step < 60; ++step) {
      // A long job keeps its snapshot and revision, whatever happens after.
      const std::shared_ptr<const Snapshot> earlier = model.table().snapshot();
      RandomQueries of_earlier(dice, 3, *earlier);
      for (ModelQuery& query : of_earlier.list) query.revision = model.revision();

      std::vector<size_t> removed(dice.OneOf({0, 0, 1, 10, 150}));
      for (size_t& row : removed) row = dice.Below(model.rows().size());
      model.Add(RandomRows(dice, dice.OneOf({0, 1, 7, 40, 130}), 256), removed);
      if (dice.Below(4) == 0) horizon += dice.Below(model.revision() - horizon + 1);
      for (uint32_t i = dice.Below(3); i > 0; --i) Must(model.table().Maintain(horizon));

      RandomQueries queries(dice, dice.OneOf({1, 5, 40}), *model.table().snapshot());
      for (ModelQuery& query : queries.list)
        query.revision = horizon + dice.Below(model.revision() - horizon + 1);
      model.ExpectExact(queries.list);
      model.ExpectExact(of_earlier.list, earlier);
    }
    EXPECT_LT(model.table().snapshot()->size(), model.rows().size()) << "nothing was compacted";
  }
}

// Here the index does the work: few rows are related to a query, and bounds drop most of those.
TEST_P(SearchTest, IsExactOnRealisticCollections) {
  for (const bool is_skewed : {false, true}) {
    const Population population = {.buckets = 2048, .species = 400, .is_skewed = is_skewed};
    ModelTable model(engine(), 2048, 4096);
    Rows rows(9000);
    for (size_t i = 0; i < rows.size(); ++i) rows[i].registers = population.Genome(i);
    model.Add(rows);
    model.MaintainFully();
    Dice dice(7);
    RandomQueries queries(dice, 70, *model.table().snapshot());
    for (size_t i = 0; i < queries.list.size(); ++i) {
      queries.sketches[i] = population.Genome(rows.size() + i);
      queries.list[i] = {queries.sketches[i], queries.list[i].criteria};
    }
    EXPECT_THAT(model.ExpectExact(queries.list), ::testing::Contains(SizeIs(10)));
  }
}

// Small enough for compute-sanitizer's racecheck, and yet it takes every path of every search
// kernel.
TEST_P(SearchTest, SmallBatchTakesIndexScanAndTile) {
  const Population population = {.buckets = 256, .species = 40};
  Rows rows(1100);
  for (size_t i = 0; i < rows.size(); ++i)
    rows[i].registers = i % 100 == 0 ? Registers(256) : population.Genome(i);
  ModelTable model(engine(), 256, 1024);
  model.Add(rows);
  model.MaintainFully();
  std::vector<ModelQuery> queries(20);
  for (Position i = 0; i < queries.size(); ++i) {
    queries[i] = {i, {.top_k = 3, .min_matches = i < 2 ? 0U : 5U}};
  }
  EXPECT_THAT(model.ExpectExact(queries).back(), SizeIs(3));
}

// A GPU first compares only a few bits of each register, if a batch's cutoffs are high by then.
TEST_P(SearchTest, LaterRowsThatBeatAHighCutoffAreFoundWhetherTheyAreFewOrMany) {
  for (const uint32_t buckets : {256, 2048, 65536}) {
    SCOPED_TRACE(buckets);
    const Registers sketch = RandomSketch(1, buckets, 1e8);
    const auto changed = [&](size_t count, uint16_t bit) {
      ModelTable::Row row = {sketch};
      for (uint16_t& value : std::span(row.registers).first(count)) value ^= bit;
      return row;
    };
    Rows rows(290);
    for (size_t i = 0; i < rows.size(); ++i) rows[i].registers = RandomSketch(i + 2, buckets, 1e8);
    std::fill_n(rows.begin(), 3, changed(40, 1));
    rows[130] = changed(buckets, 16);  // Its lowest bits are all the query's.
    rows[140] = changed(39, 1);
    std::fill_n(rows.begin() + 200, 20, changed(41, 16));
    rows[220] = changed(38, 16);
    rows.back() = changed(37, 8);
    ModelTable model(engine(), buckets, 2048);  // Its segments have 64 or 128 rows.
    for (const ModelTable::Row& row : rows) model.Add({row});
    std::vector<ModelQuery> queries(90, {sketch, {Ranking::kEqual, 3, 5}});
    for (size_t i = 0; i < 20; ++i) queries[i].criteria.ranking = static_cast<Ranking>(i % 7);
    EXPECT_THAT(PositionsOf(model.ExpectExact(queries).back()), ElementsAre(289, 220, 140));
  }
}

TEST_P(SearchTest, TiesAcrossTheTopKEdgeGoToMoreEqualAndThenToTheEarlierRow) {
  // Against a query of all 5s, each of these is half equal where the two are not both empty.
  const auto row = [](size_t equal) {
    Registers registers(256, 0);
    std::fill_n(registers.begin(), equal, 5);
    std::fill_n(registers.begin() + 128, equal, 9);
    return ModelTable::Row{registers};
  };
  ModelTable model(engine(), 256, 64);
  model.Add({row(10), row(30), row(20), row(30), row(20), row(20)});
  const Registers query(256, 5);
  for (int pass = 0; pass < 2; ++pass) {
    const auto hits = model.ExpectExact({{query, {Ranking::kRefContainment, 4, 1}}});
    EXPECT_THAT(PositionsOf(hits[0]), ElementsAre(1, 3, 2, 4));
    model.MaintainFully();
  }
}

TEST_P(SearchTest, AHundredThousandIdenticalSketchesLoseNoHit) {
  const Registers sketch = RandomSketch(1, 256, 1e6);
  const Registers relative = Relative(sketch, 2, 1e6, 0.02);
  ModelTable model(engine(), 256);
  model.Add(Rows(100'000, {sketch}));
  model.Add({{relative}}, {0, 2});
  model.MaintainFully();
  std::vector<ModelQuery> queries = {{sketch, {.top_k = 3, .min_matches = 5}},
                                     {relative, {.top_k = 2, .min_matches = 1}}};
  for (uint32_t i = 0; i < 18; ++i) {
    queries.push_back({i % 2 == 0 ? sketch : relative,
                       {static_cast<Ranking>(i % 7), i < 4 ? kMaxTopK : 10, i % 3}});
  }
  const std::vector<Hits> hits = model.ExpectExact(queries);
  EXPECT_THAT(PositionsOf(hits[0]), ElementsAre(1, 3, 4));
  EXPECT_THAT(PositionsOf(hits[1]), ElementsAre(100'000, 1));
  EXPECT_THAT(hits[2], SizeIs(kMaxTopK));
  model.ExpectExact({queries[1]});
}

TEST_P(SearchTest, EverBetterRowsKeepRaisingTheCutoff) {
  Rows rows(3000, {Registers(256, 9)});
  for (size_t i = 0; i < rows.size(); ++i) std::fill_n(rows[i].registers.begin(), i / 12, 5);
  ModelTable model(engine(), 256);
  model.Add(rows);
  const Registers query(256, 5);
  const auto hits =
      model.ExpectExact({{query, {Ranking::kEqual, 2}}, {query, {Ranking::kScore, 700}}});
  EXPECT_THAT(PositionsOf(hits[0]), ElementsAre(2988, 2989));
}

TEST_P(SearchTest, MoreQueriesThanOneBatchHoldsAreAllAnswered) {
  Dice dice(9);
  ModelTable model(engine(), 256, 128);
  model.Add(RandomRows(dice, 300, 256));
  model.MaintainFully();
  model.ExpectExact(RandomQueries(dice, 1100, *model.table().snapshot()).list);
}

TEST_P(SearchTest, ARevisionLooksTheSameWhileWritesAndUpkeepRun) {
  Dice dice(11);
  ModelTable model(engine(), 256, 128);
  model.Add(RandomRows(dice, 300, 256));
  const Registers sketch = model.rows()[1].registers;
  const Query query = {sketch, {.top_k = 50, .min_matches = 1}, model.revision()};
  const std::vector<Hits> expected = model.ExpectExact({{sketch, query.criteria}});
  ASSERT_THAT(expected[0], Not(IsEmpty()));

  const std::jthread upkeep([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(model.table().Maintain(query.revision).ok());
  });
  {
    const std::jthread reader([&](const std::stop_token& stop) {
      do {
        ASSERT_THAT(engine().Search(*model.table().snapshot(), {&query, 1}),
                    IsOkAndHolds(expected));
      } while (!stop.stop_requested());
    });
    for (size_t row = 0; row < 300; ++row) model.Add({{sketch}}, {row, model.rows().size() - 9});
  }
  model.ExpectExact({{sketch, {.top_k = kMaxTopK}}});
}

}  // namespace
}  // namespace demilog::testing
