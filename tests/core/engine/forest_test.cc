#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "demilog/core/engine/cpu/cpu_engine.h"
#include "demilog/core/engine/forest/forest_segment.h"
#include "demilog/core/io/decompress.h"
#include "demilog/core/io/sketch_file.h"
#include "tests/core/engine/engine_fixture.h"
#include "tests/support/synthetic.h"

namespace demilog::testing {
namespace {

DEMILOG_ON_EACH_ENGINE(ForestTest);

using Rows = std::vector<ModelTable::Row>;

constexpr double kKmers = 3e6;

// Strains of three species, in lineages and clones. A small sketch leaves most buckets empty.
Registers Strain(Dice& dice, uint32_t buckets, double kmers = kKmers) {
  const uint32_t species = dice.Below(3);
  const uint32_t lineage = species * 4 + dice.Below(4);
  const uint32_t clone = lineage * 8 + dice.Below(1 + dice.Below(8));
  Registers registers = Relative(RandomSketch(species, buckets, kmers), lineage, kmers, 0.7);
  registers = Relative(registers, 1000 + clone, kmers, 0.9);
  return Relative(registers, dice.Below(1 << 30), kmers, dice.OneOf({1.0, 0.998, 0.99, 0.95}));
}

// What a lab has of those strains: mostly whole genomes, and also drafts that lack k-mers, read
// sets that have many more, fragments, and sketches that have nothing to do with them.
Registers Sample(Dice& dice, uint32_t buckets) {
  Registers registers = Strain(dice, buckets);
  switch (dice.Below(12)) {
    case 0:
      for (uint16_t& value : registers) value -= dice.Below(5) == 0 ? dice.Below(value / 4 + 1) : 0;
      return registers;
    case 1:
      MergeInto(registers, RandomSketch(dice.Below(1 << 30), buckets, dice.OneOf({1e6, 2e7})));
      return registers;
    case 2:
      for (uint16_t& value : registers) value = dice.Below(8) == 0 ? value : 0;
      return registers;
    case 3:
      return dice.Sketch(buckets);
    default:
      return registers;
  }
}

std::vector<Registers> ReadSketches(const std::string& path) {
  InputStream input = Must(OpenInput(path));
  SketchFileReader reader(input, Parameters().scheme);
  std::vector<Registers> sketches;
  while (std::optional<EncodedSketch> next = Must(reader.Next())) {
    sketches.push_back(Must(std::move(*next).Decode()).registers);
  }
  return sketches;
}

void ExpectAllInForests(ModelTable& model) {
  model.GrowFully();
  const ForestStatus status = model.table().forest_status();
  EXPECT_EQ(status.rows, model.rows().size());
  EXPECT_TRUE(status.is_settled);
}

void ExpectExactFor(ModelTable& model, Dice& dice, size_t count, const Maker& make) {
  const RandomQueries queries(dice, count, *model.table().snapshot(), make);
  EXPECT_THAT(model.ExpectExact(queries.list), ::testing::Contains(Not(IsEmpty())));
}

size_t CountGroves(ModelTable& model) {
  return forest::ForestSegment::Of(*model.table().snapshot()->parts[0].segment).groves().size();
}

TEST_P(ForestTest, IsExactAtEveryBucketCount) {
  for (const uint32_t buckets : {256, 512, 2048, 8192, 65536}) {
    SCOPED_TRACE(buckets);
    Dice dice(buckets);
    const Maker make = [&] { return Sample(dice, buckets); };
    ModelTable model(engine(), buckets, 512);
    model.Add(RandomRows(dice, buckets <= 2048 ? 1500 : 150, make));
    ExpectAllInForests(model);
    for (const size_t batch : {5, 70}) ExpectExactFor(model, dice, batch, make);
  }
}

TEST_P(ForestTest, IsExactWhereMostRegistersAreEmpty) {
  Dice dice(1);
  const Maker make = [&] { return Strain(dice, 2048, dice.OneOf({3.0, 150.0, 1500.0})); };
  ModelTable model(engine(), 2048, 1024);
  model.Add(RandomRows(dice, 1500, make));
  ExpectAllInForests(model);
  ExpectExactFor(model, dice, 150, make);
}

TEST_P(ForestTest, IsExactOnALongChainOfRowsThatEachDifferALittleFromTheLast) {
  Dice dice(2);
  Registers last = RandomSketch(1, 1024, kKmers);
  const Maker next = [&] { return last = Relative(last, dice.Below(1 << 30), kKmers, 0.997); };
  ModelTable model(engine(), 1024, 4096);
  model.Add(RandomRows(dice, 6000, next));
  ExpectAllInForests(model);
  ExpectExactFor(model, dice, 100, [&] {
    return Relative(model.rows()[dice.Below(6000)].registers, 1, kKmers, dice.OneOf({1.0, 0.9}));
  });
}

TEST_P(ForestTest, IsExactWhenOneSpeciesSpansManyGroves) {
  Dice dice(3);
  const Registers species = RandomSketch(1, 256, kKmers);
  const Maker make = [&] {
    return Relative(Relative(species, dice.Below(50), kKmers, 0.8), dice.Below(1 << 30), kKmers,
                    0.9);
  };
  ModelTable model(engine(), 256, 6);
  model.Add(RandomRows(dice, 6000, make));
  ExpectAllInForests(model);
  EXPECT_GT(CountGroves(model), 64) << "a GPU would search them in one pass";
  ExpectExactFor(model, dice, 70, make);
}

// Here a query has more leads than are put in order, and more hits than a cramped list holds.
TEST_P(ForestTest, IsExactOnAnArchive) {
  const Archive archive = {.buckets = 256};
  uint64_t next = 0;
  const Maker make = [&] { return archive.Genome(next++); };
  Dice dice(4);
  ModelTable model(engine(), 256);
  model.Add(RandomRows(dice, 100'000, make));
  ExpectAllInForests(model);
  ExpectExactFor(model, dice, 100, make);
}

TEST_P(ForestTest, KeepsAHundredThousandIdenticalRowsOnce) {
  const Registers sketch = RandomSketch(1, 256, kKmers);
  Dice dice(5);
  ModelTable model(engine(), 256);
  model.Add(RandomRows(dice, 100'000, [] { return RandomSketch(1, 256, kKmers); }));
  model.Add({{Relative(sketch, 2, kKmers, 0.9)}});
  ExpectAllInForests(model);
  model.Add({}, {0, 2, 99'999});
  EXPECT_EQ(
      forest::ForestSegment::Of(*model.table().snapshot()->parts[0].segment).groves()[0].twig_count,
      1);
  ExpectExactFor(model, dice, 40,
                 [&] { return Relative(sketch, 2, kKmers, dice.OneOf({1.0, 0.9})); });
}

// Each of these rows is there 300 times, so the first few leads bring more hits than a list holds.
TEST_P(ForestTest, LosesNoHitWhenManyRowsBeatTheCutoffAtOnce) {
  const Registers species = RandomSketch(1, 256, kKmers);
  Dice dice(6);
  const Maker make = [&] { return Relative(species, dice.Below(200), kKmers, 0.9); };
  ModelTable model(engine(), 256);
  model.Add(RandomRows(dice, 60'000, make));
  ExpectAllInForests(model);
  std::vector<ModelQuery> queries(40);
  for (Position i = 0; i < 40; ++i) queries[i] = {i, {static_cast<Ranking>(i % 7), 500}};
  model.ExpectExact(queries);
}

TEST_P(ForestTest, StaysExactThroughPutsReplacesDeletesRelabelsAndRegrowth) {
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Maker make = [&] { return Sample(dice, 256); };
    ModelTable model(engine(), 256, 128);
    model.Add(RandomRows(dice, 300, make));
    Revision horizon = 1;
    for (int step = 0; step < 60; ++step) {
      const std::shared_ptr<const Snapshot> earlier = model.table().snapshot();
      RandomQueries of_earlier(dice, 3, *earlier, make);
      for (ModelQuery& query : of_earlier.list) query.revision = model.revision();

      std::vector<size_t> removed(dice.OneOf({0, 0, 1, 10, 300}));
      for (size_t& row : removed) row = dice.Below(model.rows().size());
      Rows added = RandomRows(dice, dice.OneOf({0, 1, 7, 40, 130}), make);
      // A relabelled sketch is a new row with the registers of a removed one.
      for (size_t i = 0; i < std::min(added.size(), removed.size()); i += 2) {
        added[i].registers = model.rows()[removed[i]].registers;
      }
      model.Add(added, removed);
      if (dice.Below(4) == 0) horizon += dice.Below(model.revision() - horizon + 1);
      if (dice.Below(2) == 0) Must(model.table().Maintain(horizon));
      Must(model.table().Grow({.horizon = horizon,
                               .is_thorough = dice.Below(5) == 0,
                               .quiet_after = std::chrono::hours(dice.OneOf({0, 1, 1}))}));

      RandomQueries queries(dice, dice.OneOf({1, 5, 70}), *model.table().snapshot(), make);
      for (ModelQuery& query : queries.list) {
        query.revision = horizon + dice.Below(model.revision() - horizon + 1);
      }
      model.ExpectExact(queries.list);
      model.ExpectExact(of_earlier.list, earlier);
    }
    EXPECT_GT(model.table().forest_status().rows, 0);
    EXPECT_LT(model.table().snapshot()->size(), model.rows().size()) << "nothing was dropped";
  }
}

// Small enough for compute-sanitizer's racecheck.
TEST_P(ForestTest, ItsRowsCanBeReadAndCompared) {
  Dice dice(7);
  const Maker make = [&] { return Sample(dice, 512); };
  ModelTable model(engine(), 512, 256);
  model.Add(RandomRows(dice, 600, make));
  ExpectAllInForests(model);
  model.Add(RandomRows(dice, 5, make));
  ExpectExactFor(model, dice, 8, make);
  const std::shared_ptr<const Snapshot> snapshot = model.table().snapshot();
  const Registers given = make();
  std::vector<Operand> all = {given};
  std::vector<OperandPair> pairs;
  for (Position i = 0; i < snapshot->size(); ++i) {
    if (i % 10 == 0) ASSERT_THAT(snapshot->Read(i), IsOkAndHolds(model.rows()[i].registers));
    all.emplace_back(i);
    pairs.push_back({i, all[dice.Below(all.size())]});
  }
  const auto expected = [&](const Operand& query, const Operand& reference) {
    return CompareRegisters(model.RegistersOf(query, *snapshot),
                            model.RegistersOf(reference, *snapshot));
  };
  const std::vector<pairwise_counts> counts = Must(engine().ComparePairs(*snapshot, pairs));
  for (size_t i = 0; i < pairs.size(); ++i) {
    ASSERT_EQ(counts[i], expected(pairs[i].query, pairs[i].reference));
  }
  const PackedCounts matrix =
      Must(engine().CompareMatrix(*snapshot, std::span(all).first(40), all));
  for (size_t i = 0; i < 40 * all.size(); ++i) {
    ASSERT_EQ(matrix.Get(i), expected(all[i / all.size()], all[i % all.size()]));
  }
}

TEST_P(ForestTest, WritesAndSearchesGoOnWhileItGrows) {
  Dice dice(8);
  const Maker make = [&] { return Sample(dice, 256); };
  ModelTable model(engine(), 256, 128);
  model.Add(RandomRows(dice, 1000, make));
  // Growth asks between its steps whether to stop, so all of this happens in the middle of it.
  const auto meanwhile = [&] {
    std::jthread([&] {
      model.Add(RandomRows(dice, 20, make), {dice.Below(1000), dice.Below(1000)});
      model.MaintainFully();
      ExpectExactFor(model, dice, 10, make);
      EXPECT_FALSE(model.table().forest_status().is_settled);
    }).join();
    return false;
  };
  EXPECT_THAT(model.table().Grow({.quiet_after = {}, .should_stop = meanwhile}),
              IsOkAndHolds(true));
  EXPECT_GT(model.revision(), 2);
  EXPECT_LT(model.table().forest_status().rows, 1000) << "the removals were lost";
  ExpectExactFor(model, dice, 100, make);
}

TEST_P(ForestTest, GrowthThatIsStoppedChangesNothing) {
  Dice dice(9);
  ModelTable model(engine(), 256, 128);
  model.Add(RandomRows(dice, 500, [&] { return Strain(dice, 256); }));
  const int64_t before = engine().usage().memory_bytes;
  EXPECT_THAT(model.table().Grow({.should_stop = [] { return true; }}),
              Fails(Code::kCancelled, "cut short"));
  EXPECT_EQ(engine().usage().memory_bytes, before);
  ExpectAllInForests(model);
}

TEST_P(ForestTest, UnrelatedRowsStayPlain) {
  Dice dice(10);
  ModelTable model(engine(), 2048, 1024);
  model.Add(
      RandomRows(dice, 2000, [&] { return RandomSketch(dice.Below(1 << 30), 2048, kKmers); }));
  EXPECT_FALSE(model.table().forest_status().is_settled);
  model.GrowFully();
  EXPECT_EQ(model.table().forest_status().rows, 0);
  EXPECT_TRUE(model.table().forest_status().is_settled);
}

TEST_P(ForestTest, RemovedRowsGiveTheirMemoryBack) {
  const int64_t empty = engine().usage().memory_bytes;
  Dice dice(11);
  ModelTable model(engine(), 256, 128);
  model.Add(RandomRows(dice, 1000, [&] { return Strain(dice, 256); }));
  ExpectAllInForests(model);
  EXPECT_LE(engine().usage().memory_bytes - empty, model.table().FootprintAfter({}).held);
  std::vector<size_t> rows(1000);
  std::iota(rows.begin(), rows.end(), 0);
  model.Add({}, {rows.begin(), rows.begin() + 500});
  model.GrowFully(model.revision() - 1);
  EXPECT_EQ(model.table().snapshot()->size(), 1000);
  model.GrowFully(model.revision());
  EXPECT_EQ(model.table().snapshot()->size(), 500);
  model.Add({}, rows);
  model.GrowFully(model.revision());
  EXPECT_EQ(engine().usage().memory_bytes, empty);
}

// DEMILOG_REAL_SKETCHES names a sketch file of real genomes.
TEST_P(ForestTest, IsExactOnRealGenomes) {
  const char* path = std::getenv("DEMILOG_REAL_SKETCHES");
  if (path == nullptr) GTEST_SKIP() << "DEMILOG_REAL_SKETCHES is not set";
  const std::vector<Registers> genomes = ReadSketches(path);
  Dice dice(12);
  size_t next = 0;
  ModelTable model(engine(), genomes[0].size(), 4096);
  model.Add(RandomRows(dice, genomes.size(), [&] { return genomes[next++]; }));
  ExpectAllInForests(model);
  ExpectExactFor(model, dice, 2000, [&] { return genomes[dice.Below(genomes.size())]; });
}

TEST(ForestGrowthTest, InstalmentsSettleToTheSizeOfOneLoad) {
  const std::unique_ptr<Engine> engine = CreateCpuEngine(1);
  const Archive archive = {.buckets = 512};
  Rows rows(20'000);
  for (size_t i = 0; i < rows.size(); ++i) rows[i].registers = archive.Genome(i);
  ModelTable at_once(*engine, 512, 2048);
  at_once.Add(rows);
  ExpectAllInForests(at_once);
  ModelTable by_parts(*engine, 512, 2048);
  for (auto next = rows.begin(); next != rows.end(); next += 500) {
    by_parts.Add({next, next + 500});
    by_parts.MaintainFully();
    Must(by_parts.table().Grow({.quiet_after = std::chrono::hours(1)}));
  }
  ExpectAllInForests(by_parts);
  EXPECT_LT(by_parts.table().forest_status().bytes, at_once.table().forest_status().bytes * 5 / 4);
  EXPECT_LE(by_parts.table().snapshot()->parts.size(), 2);
}

}  // namespace
}  // namespace demilog::testing
