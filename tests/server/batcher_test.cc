#include "demilog/server/batch/batcher.h"

#include <future>
#include <semaphore>

#include "tests/support/matchers.h"

namespace demilog::server {
namespace {

using namespace demilog::testing;  // NOLINT(google-build-using-namespace)

// Has one lane, holds each call until it is released, and answers a query with its own position.
class GatedEngine final : public Engine {
 public:
  const EngineTraits& traits() const override { return traits_; }
  const EngineUsage& usage() const override { return usage_; }

  absl::StatusOr<std::vector<Hits>> Search(const Snapshot& snapshot,
                                           std::span<const Query> queries) override {
    calls.emplace_back(queries.size(), snapshot.size());
    entered.release();
    released.acquire();
    std::vector<Hits> results;
    for (const Query& query : queries) results.push_back({{std::get<Position>(query.sketch)}});
    return results;
  }

  absl::StatusOr<std::unique_ptr<Segment>> NewSegment(const SegmentShape& /*shape*/) override {
    return Broken();
  }
  absl::StatusOr<std::vector<pairwise_counts>> ComparePairs(
      const Snapshot& /*snapshot*/, std::span<const OperandPair> /*pairs*/) override {
    return Broken();
  }
  absl::StatusOr<PackedCounts> CompareMatrix(const Snapshot& /*snapshot*/,
                                             std::span<const Operand> /*queries*/,
                                             std::span<const Operand> /*references*/) override {
    return Broken();
  }

  std::vector<std::pair<size_t, Position>> calls;  // Queries, and rows.
  std::counting_semaphore<> entered{0};
  std::counting_semaphore<> released{0};

 private:
  static absl::Status Broken() { return absl::InternalError("broken"); }

  EngineTraits traits_ = {.lanes = 1, .batch_queries = 8};
  EngineUsage usage_;
};

class BatcherTest : public ::testing::Test {
 protected:
  using Answer = std::future<absl::StatusOr<std::vector<Hits>>>;

  // The first query occupies the lane, so that what follows has to queue.
  void SetUp() override {
    Search({0});
    engine_.entered.acquire();
  }

  static std::shared_ptr<const Snapshot> Table(uint64_t layout, uint32_t rows) {
    return std::make_shared<const Snapshot>(
        Snapshot{.parts = {{nullptr, 0, rows}}, .layout = layout});
  }

  Answer Search(const std::vector<Position>& queries, uint64_t layout = 1, uint32_t rows = 100,
                bool is_cancelled = false) {
    std::promise<absl::StatusOr<std::vector<Hits>>> promise;
    Answer answer = promise.get_future();
    SearchTask task = {Table(layout, rows), {}, [promise = std::move(promise)](auto hits) mutable {
                         promise.set_value(hits);
                       }};
    for (const Position query : queries) task.items.push_back({query});
    batcher_.Submit(std::move(task), std::make_shared<std::atomic<bool>>(is_cancelled));
    return answer;
  }

  GatedEngine engine_;
  ThreadPool pool_{1};
  Batcher batcher_{engine_, pool_, [](const BatchReport& /*report*/) {}};
};

TEST_F(BatcherTest, TasksThatWaitedShareACallAndGetTheirOwnResults) {
  Answer a = Search({1, 2});
  Answer b = Search({3}, 1, 120);
  Answer c = Search({4, 5});
  engine_.released.release(2);
  EXPECT_EQ(Must(a.get()), (std::vector<Hits>{{{1}}, {{2}}}));
  EXPECT_EQ(Must(b.get()), (std::vector<Hits>{{{3}}}));
  EXPECT_EQ(Must(c.get()), (std::vector<Hits>{{{4}}, {{5}}}));
  EXPECT_THAT(engine_.calls, ElementsAre(std::pair(1, 100), std::pair(5, 120)));
}

TEST_F(BatcherTest, ABatchKeepsToOneTableAndToItsSize) {
  Search({1, 1, 1, 1, 1});
  Search({2, 2}, 2, 7);
  Answer last = Search({3, 3, 3, 3});
  Search({4});
  engine_.released.release(4);
  Must(last.get());
  EXPECT_THAT(engine_.calls, ElementsAre(std::pair(1, 100), std::pair(6, 100), std::pair(2, 7),
                                         std::pair(4, 100)));
}

TEST_F(BatcherTest, CallsTakeTurns) {
  const auto busy = std::make_shared<std::atomic<bool>>();
  for (int i = 0; i < 5; ++i) {
    batcher_.Submit(SearchTask{Table(1, 100), {8, {Position{0}}}, [](auto /*hits*/) {}}, busy);
  }
  Answer lone = Search({1});
  engine_.released.release(7);
  Must(lone.get());
  batcher_.Stop();
  ASSERT_GE(engine_.calls.size(), 4);
  EXPECT_EQ(engine_.calls[3].first, 1) << "it waits for two of the five";
}

TEST_F(BatcherTest, CancelledTasksNeverReachTheEngine) {
  Answer cancelled = Search({1, 2}, 1, 100, true);
  Answer wanted = Search({3});
  engine_.released.release(2);
  EXPECT_THAT(cancelled.get(), Fails(Code::kCancelled, "cancelled"));
  Must(wanted.get());
  EXPECT_THAT(engine_.calls, ElementsAre(std::pair(1, 100), std::pair(1, 100)));
  batcher_.Stop();
  EXPECT_THAT(Search({4}).get(), Fails(Code::kCancelled, "cancelled"));
}

TEST_F(BatcherTest, AnEnginesErrorReachesEveryTaskOfTheBatch) {
  std::array<std::promise<absl::Status>, 2> errors;
  for (auto& error : errors) {
    batcher_.Submit(
        PairsTask{
            Table(1, 1), {{0U, 0U}}, [&](const auto& counts) { error.set_value(counts.status()); }},
        std::make_shared<std::atomic<bool>>());
  }
  engine_.released.release();
  for (auto& error : errors)
    EXPECT_THAT(error.get_future().get(), Fails(Code::kInternal, "broken"));
}

}  // namespace
}  // namespace demilog::server
