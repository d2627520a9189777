#include "demilog/core/engine/cuda/cuda_engine.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "demilog/core/engine/cuda/cuda_forest.h"
#include "demilog/core/engine/cuda/cuda_segment.h"
#include "demilog/core/engine/cuda/forest_kernels.h"
#include "demilog/core/engine/cuda/search_batch.h"
#include "demilog/core/engine/cuda/sketch_batch.h"
#include "demilog/core/util/memory.h"

namespace demilog::gpu {
namespace {

// Staging a batch takes the host about as long as the device needs to search it, and the kernels of
// one batch fill the ragged ends of another's. A small budget is better spent on rows.
constexpr int SearchLanes(uint64_t memory_limit) {
  return memory_limit >= uint64_t{16} << 30 ? 4 : 2;
}

// While one fetches rows for a forest, the host copies the other's rows out.
constexpr int kRebuildLanes = 2;

constexpr uint32_t kBatchQueries = 1024;
constexpr size_t kMinScratchBytes = 4 << 20;
static_assert(Blacklist::kMaxKmers * sizeof(uint64_t) <= kMinScratchBytes,
              "SketchBatch keeps the blacklist in scratch");

// How many operands a lane can take at once, if none of them is in a plain segment.
size_t MaxOperands(const Snapshot& snapshot, const Lane& lane) {
  return (lane.staging_bytes() - 2 * Lane::kAlignment) /
         (OperandBytes(snapshot.buckets) + sizeof(Row));
}

template <class T>
std::span<const T> Slice(std::span<const T> items, size_t first, size_t most) {
  return items.subspan(first, std::min(most, items.size() - first));
}

// Stages the operands, and then the list of their rows.
const Row* StageOperands(std::span<const Operand> operands, const Snapshot& snapshot, Lane& lane) {
  std::vector<Row> rows;
  rows.reserve(operands.size());
  for (const Operand& operand : operands) rows.push_back(StageOperand(operand, snapshot, lane));
  const Lane::Staged<Row> staged = lane.Stage<Row>(rows.size());
  std::ranges::copy(rows, staged.host.begin());
  return staged.device;
}

// Leaves the counts in the lane's output, laid out as Matrix::counts.
absl::Status CompareBlock(const Snapshot& snapshot, std::span<const Operand> queries,
                          std::span<const Operand> references, uint32_t width, Lane& lane) {
  std::vector<Operand> operands(queries.begin(), queries.end());
  operands.insert(operands.end(), references.begin(), references.end());
  const Row* rows = StageOperands(operands, snapshot, lane);
  ABSL_RETURN_IF_ERROR(lane.Upload());
  CompareMatrixAsync({.queries = rows,
                      .query_count = static_cast<uint32_t>(queries.size()),
                      .references = rows + queries.size(),
                      .reference_count = static_cast<uint32_t>(references.size()),
                      .buckets = snapshot.buckets,
                      .width = width,
                      .counts = lane.scratch().data()},
                     lane.queue());
  // The kernel's narrow stores would cross the bus far more slowly than one copy does.
  const size_t bytes = queries.size() * references.size() * width * PackedCounts::kClasses;
  absl::Status status = ToStatus(cudaMemcpyAsync(lane.output(), lane.scratch().data(), bytes,
                                                 cudaMemcpyDeviceToHost, lane.queue().stream),
                                 "returning counts");
  status.Update(lane.Wait());
  return status;
}

class CudaEngine final : public Engine {
 public:
  explicit CudaEngine(std::unique_ptr<Device> device)
      : device_(std::move(device)), search_lanes_(*device_), segment_lanes_(*device_) {}

  absl::Status Start(const CudaOptions& options) {
    const cudaDeviceProp& card = device_->properties();
    traits_ = {.device = absl::StrCat("cuda:", options.device),
               .description = card.name,
               .batch_queries = kBatchQueries};
    ABSL_RETURN_IF_ERROR(
        ToStatus(ConfigureIndexSearch(card.sharedMemPerBlockOptin, traits_.max_segment_rows),
                 "loading kernels"));
    ABSL_RETURN_IF_ERROR(ToStatus(
        ConfigureForestSearch(card.sharedMemPerBlockOptin, max_counter_bytes_), "loading kernels"));
    ABSL_RETURN_IF_ERROR(LimitMemory(options.memory_limit));
    traits_.lanes = SearchLanes(usage().memory_limit);
    const size_t scratch_bytes =
        std::min(options.scratch_bytes, std::max(usage().memory_limit / 32, kMinScratchBytes));
    for (int i = 0; i < traits_.lanes; ++i) {
      ABSL_RETURN_IF_ERROR(search_lanes_.AddLane(options.staging_bytes, scratch_bytes));
    }
    // The lane for writes takes an eighth of the staging of each lane for rebuilds.
    const size_t share = options.staging_bytes / 8;
    ABSL_RETURN_IF_ERROR(segment_lanes_.writes.AddLane(kRebuildLanes * share, /*scratch_bytes=*/0));
    for (int i = 0; i < kRebuildLanes; ++i) {
      ABSL_RETURN_IF_ERROR(segment_lanes_.rebuilds.AddLane(options.staging_bytes - share,
                                                           CudaSegment::kScratchBytes));
    }
    device_->usage().scratch_bytes = usage().memory_bytes;
    return absl::OkStatus();
  }

  const EngineTraits& traits() const override { return traits_; }
  const EngineUsage& usage() const override { return device_->usage(); }

  absl::StatusOr<std::unique_ptr<Segment>> NewSegment(const SegmentShape& shape) override {
    return CudaSegment::Create(shape, *device_, segment_lanes_);
  }

  absl::StatusOr<std::shared_ptr<forest::ForestSegment>> NewForest(
      const SegmentShape& shape) override {
    return std::make_shared<CudaForest>(shape, max_counter_bytes_, *device_, segment_lanes_);
  }

  absl::StatusOr<std::vector<Hits>> Search(const Snapshot& snapshot,
                                           std::span<const Query> queries) override {
    if (snapshot.size() == 0) return std::vector<Hits>(queries.size());
    ABSL_ASSIGN_OR_RETURN(const LanePool::Lease lane, search_lanes_.Borrow());
    std::vector<Hits> results;
    results.reserve(queries.size());
    while (results.size() < queries.size()) {
      ABSL_RETURN_IF_ERROR(
          SearchBatch(snapshot, Slice(queries, results.size(), kBatchQueries), *lane, results));
    }
    return results;
  }

  absl::StatusOr<std::vector<pairwise_counts>> ComparePairs(
      const Snapshot& snapshot, std::span<const OperandPair> pairs) override {
    ABSL_ASSIGN_OR_RETURN(const LanePool::Lease lane, search_lanes_.Borrow());
    auto* output = reinterpret_cast<pairwise_counts*>(lane->output());
    std::vector<pairwise_counts> counts;
    while (counts.size() < pairs.size()) {
      const auto batch = Slice(pairs, counts.size(), MaxOperands(snapshot, *lane) / 2);
      std::vector<Operand> operands;
      for (const auto& [query, reference] : batch)
        operands.insert(operands.end(), {query, reference});
      const Row* rows = StageOperands(operands, snapshot, *lane);
      ABSL_RETURN_IF_ERROR(lane->Upload());
      ComparePairsAsync(rows, batch.size(), snapshot.buckets, output, lane->queue());
      ABSL_RETURN_IF_ERROR(lane->Wait());
      counts.insert(counts.end(), output, output + batch.size());
    }
    return counts;
  }

  absl::StatusOr<PackedCounts> CompareMatrix(const Snapshot& snapshot,
                                             std::span<const Operand> queries,
                                             std::span<const Operand> references) override {
    PackedCounts counts = PackedCounts::For(queries.size() * references.size(), snapshot.buckets);
    if (counts.size() == 0) return counts;
    ABSL_ASSIGN_OR_RETURN(const LanePool::Lease lane, search_lanes_.Borrow());
    const size_t width = counts.width;
    const size_t max_pairs =
        std::min(lane->staging_bytes(), lane->scratch().size()) / (width * PackedCounts::kClasses);
    const size_t height = std::min(queries.size(), MaxOperands(snapshot, *lane) / 2);
    const size_t length = std::min(MaxOperands(snapshot, *lane) - height, max_pairs / height);
    for (size_t top = 0; top < queries.size(); top += height) {
      for (size_t left = 0; left < references.size(); left += length) {
        const auto rows = Slice(queries, top, height);
        const auto columns = Slice(references, left, length);
        ABSL_RETURN_IF_ERROR(CompareBlock(snapshot, rows, columns, width, *lane));
        const std::byte* line = lane->output();
        for (std::string& array : counts.arrays) {
          for (size_t row = top; row < top + rows.size(); ++row, line += columns.size() * width) {
            std::memcpy(&array[(row * references.size() + left) * width], line,
                        columns.size() * width);
          }
        }
      }
    }
    return counts;
  }

  absl::Status Sketch(std::span<const uint8_t> codes, const Scoring& scoring,
                      const Blacklist& blacklist, Tally& tally) override {
    ABSL_ASSIGN_OR_RETURN(const LanePool::Lease lane, search_lanes_.Borrow());
    return SketchBatch(codes, scoring, blacklist, *lane, tally);
  }

  absl::Status CheckHealth() override { return device_->CheckHealth(); }

 private:
  absl::Status LimitMemory(std::optional<uint64_t> asked) {
    size_t free = 0;
    size_t total = 0;
    ABSL_RETURN_IF_ERROR(ToStatus(cudaMemGetInfo(&free, &total), "starting"));
    if (asked > free) {
      return absl::ResourceExhaustedError(absl::StrCat("the memory limit is ", FormatBytes(*asked),
                                                       " but the GPU has ", FormatBytes(free),
                                                       " free"));
    }
    // Kernels are loaded later, and the pool rounds up what it hands out.
    device_->usage().memory_limit = asked.value_or(free - free / 16);
    return absl::OkStatus();
  }

  std::unique_ptr<Device> device_;
  LanePool search_lanes_;
  SegmentLanes segment_lanes_;
  EngineTraits traits_;
  uint32_t max_counter_bytes_ = 0;
};

}  // namespace
}  // namespace demilog::gpu

namespace demilog {

absl::StatusOr<std::unique_ptr<Engine>> CreateCudaEngine(const CudaOptions& options) {
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<gpu::Device> device, gpu::Device::Open(options.device));
  auto engine = std::make_unique<gpu::CudaEngine>(std::move(device));
  ABSL_RETURN_IF_ERROR(engine->Start(options));
  return engine;
}

}  // namespace demilog
