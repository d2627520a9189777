#include <numeric>

#include "tests/core/engine/engine_fixture.h"

namespace demilog::testing {
namespace {

DEMILOG_ON_EACH_ENGINE(SketchTableTest);

void AddRandom(ModelTable& model, size_t count) {
  Dice dice(count);
  std::vector<ModelTable::Row> rows(count);
  for (ModelTable::Row& row : rows) row.registers = dice.Sketch(256);
  model.Add(rows);
}

TEST_P(SketchTableTest, UpkeepLeavesFullIndexedSegmentsAndAShortTail) {
  ModelTable model(engine(), 256, 256);
  AddRandom(model, 600);
  model.MaintainFully();
  std::vector<std::pair<uint32_t, bool>> parts;
  for (const Snapshot::Part& part : model.table().snapshot()->parts) {
    parts.emplace_back(part.rows, part.segment->has_index());
  }
  EXPECT_THAT(parts, ElementsAre(std::pair(256, true), std::pair(256, true), std::pair(80, true),
                                 std::pair(8, false)));
}

TEST_P(SketchTableTest, RegistersComeBackAsTheyWentIn) {
  ModelTable model(engine(), 256, 64);
  AddRandom(model, 150);
  model.Add({}, {3, 4, 5, 70});
  model.MaintainFully(model.revision());
  const auto snapshot = model.table().snapshot();
  ASSERT_EQ(snapshot->size(), 146);
  for (Position i = 0; i < snapshot->size(); ++i) {
    ASSERT_THAT(snapshot->Read(i),
                IsOkAndHolds(model.rows()[snapshot->Info(i).ordinal - 1].registers));
  }
}

TEST_P(SketchTableTest, CompactionFreesRemovedRowsOnlyPastTheHorizon) {
  const int64_t empty = engine().usage().memory_bytes;
  ModelTable model(engine(), 256, 256);
  AddRandom(model, 512);
  std::vector<size_t> all(512);
  std::iota(all.begin(), all.end(), 0);
  model.Add({}, all);

  model.MaintainFully(1);
  EXPECT_THAT(model.table().FindName(*model.table().snapshot(), "7", 1), IsOkAndHolds(7));
  EXPECT_THAT(model.table().FindName(*model.table().snapshot(), "7", 2),
              IsOkAndHolds(std::nullopt));
  EXPECT_GT(engine().usage().memory_bytes, empty);

  model.MaintainFully(2);
  EXPECT_EQ(engine().usage().memory_bytes, empty);
  EXPECT_THAT(model.table().FindName(*model.table().snapshot(), "7", 1),
              Fails(Code::kAborted, "no longer kept"));
}

TEST_P(SketchTableTest, ASmallTableTakesLittleMemory) {
  const int64_t empty = engine().usage().memory_bytes;
  ModelTable model(engine(), 256);
  for (int i = 0; i < 100; ++i) AddRandom(model, 2);
  model.MaintainFully();
  EXPECT_LT(engine().usage().memory_bytes - empty, 200 * 512 * 2);
}

TEST(LabelPoolTest, EqualLabelsShareATagAndOthersDoNot) {
  LabelPool pool;
  const SharedLabel label = pool.Intern("ab", "c");
  EXPECT_EQ(TagOf(pool.Intern("ab", "c")), TagOf(label));
  EXPECT_NE(TagOf(pool.Intern("a", "bc")), TagOf(label));
  const std::weak_ptr<const Label> unused = pool.Intern("x", "y");
  EXPECT_TRUE(unused.expired());
}

TEST(CreateEngineTest, RefusesUnknownDevices) {
  EXPECT_THAT(CreateEngine("gpu"), Fails(Code::kInvalidArgument, "auto, cpu, cuda or cuda:N"));
  EXPECT_THAT(CreateEngine("cuda:99"), Fails(Code::kNotFound, "GPU"));
}

}  // namespace
}  // namespace demilog::testing
