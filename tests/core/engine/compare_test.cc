#include <ranges>

#include "tests/core/engine/engine_fixture.h"

namespace demilog::testing {
namespace {

DEMILOG_ON_EACH_ENGINE(CompareTest);

// Some stored rows, and some sketches of the caller's own, to draw operands from.
class Operands {
 public:
  Operands(Engine& engine, uint32_t buckets) : dice_(buckets), model_(engine, buckets, 64) {
    std::vector<ModelTable::Row> rows(kEach);
    for (ModelTable::Row& row : rows) row.registers = dice_.Sketch(buckets);
    model_.Add(rows);
    for (Registers& sketch : own_) sketch = dice_.Sketch(buckets);
    snapshot = model_.table().snapshot();
  }

  std::vector<Operand> Draw(size_t count) {
    std::vector<Operand> operands(count);
    for (Operand& operand : operands) {
      operand =
          dice_.Below(2) == 0 ? Operand(dice_.Below(kEach)) : Operand(own_[dice_.Below(kEach)]);
    }
    return operands;
  }

  pairwise_counts Scalar(const Operand& query, const Operand& reference) const {
    return CompareRegisters(model_.RegistersOf(query, *snapshot),
                            model_.RegistersOf(reference, *snapshot));
  }

  std::shared_ptr<const Snapshot> snapshot;

 private:
  static constexpr size_t kEach = 40;
  Dice dice_;
  ModelTable model_;
  std::array<Registers, kEach> own_;
};

TEST_P(CompareTest, ListedPairsMatchScalarAtEveryBucketCount) {
  for (uint32_t buckets = 256; buckets <= 65536; buckets *= 2) {
    Operands operands(engine(), buckets);
    std::vector<OperandPair> pairs;
    for (const Operand& query : operands.Draw(131)) pairs.push_back({query, operands.Draw(1)[0]});
    const std::vector<pairwise_counts> counts =
        Must(engine().ComparePairs(*operands.snapshot, pairs));
    ASSERT_THAT(counts, SizeIs(pairs.size()));
    for (size_t i = 0; i < pairs.size(); ++i) {
      ASSERT_EQ(counts[i], operands.Scalar(pairs[i].query, pairs[i].reference))
          << buckets << " buckets";
    }
  }
}

TEST_P(CompareTest, MatricesThatFillNoTileMatchScalar) {
  struct Shape {
    uint32_t buckets;
    size_t rows;
    size_t columns;
  };
  for (const auto [buckets, rows, columns] : {Shape{256, 0, 5},
                                              {256, 5, 0},
                                              {256, 1, 1},
                                              {256, 333, 1031},
                                              {512, 16, 77},
                                              {1024, 17, 1},
                                              {2048, 64, 64},
                                              {2048, 65, 129},
                                              {4096, 1, 300},
                                              {32768, 19, 23},
                                              {65536, 3, 9},
                                              {65536, 18, 67}}) {
    Operands operands(engine(), buckets);
    const std::vector<Operand> queries = operands.Draw(rows);
    const std::vector<Operand> references = operands.Draw(columns);
    const PackedCounts counts =
        Must(engine().CompareMatrix(*operands.snapshot, queries, references));
    ASSERT_EQ(counts.size(), rows * columns);
    for (size_t i = 0; i < counts.size(); ++i) {
      ASSERT_EQ(counts.Get(i), operands.Scalar(queries[i / columns], references[i % columns]))
          << "pair " << i << " of " << rows << " by " << columns << ", " << buckets << " buckets";
    }
  }
}

// Small enough for compute-sanitizer's racecheck.
TEST_P(CompareTest, SmallMatrixIsTheMirrorOfItsTranspose) {
  Operands operands(engine(), 512);
  const std::vector<Operand> few = operands.Draw(3);  // The scan one way, and the tile the other.
  const std::vector<Operand> many = operands.Draw(70);
  const PackedCounts forward = Must(engine().CompareMatrix(*operands.snapshot, few, many));
  const PackedCounts backward = Must(engine().CompareMatrix(*operands.snapshot, many, few));
  for (size_t i = 0; i < forward.size(); ++i) {
    ASSERT_EQ(forward.Get(i), backward.Get(i % 70 * 3 + i / 70).mirrored());
    ASSERT_EQ(forward.Get(i), operands.Scalar(few[i / 70], many[i % 70]));
  }
}

TEST_P(CompareTest, EachCountCanReach65536) {
  const Registers empty(65536, 0);
  const Registers full(65536, 7);
  const Snapshot snapshot = {.buckets = 65536};
  const std::vector<Operand> references = {empty, full};
  for (const size_t repeats : {1, 10}) {  // The scan, and the tile.
    std::vector<Operand> queries;
    for (size_t i = 0; i < repeats; ++i)
      queries.insert(queries.end(), references.begin(), references.end());
    const PackedCounts counts = Must(engine().CompareMatrix(snapshot, queries, references));
    EXPECT_EQ(counts.Get(0), pairwise_counts{.both_empty = 65536});
    EXPECT_EQ(counts.Get(1), pairwise_counts{.lower = 65536});
    EXPECT_EQ(counts.Get(2), pairwise_counts{.higher = 65536});
    EXPECT_EQ(counts.Get(3), pairwise_counts{.equal = 65536});
  }
}

}  // namespace
}  // namespace demilog::testing
