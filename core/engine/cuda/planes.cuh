// Reading and comparing the bit-planes that kernels.h describes.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "demilog/core/engine/cuda/kernels.h"

namespace demilog::gpu {

inline constexpr uint32_t kWarpSize = 32;
inline constexpr uint32_t kAllLanes = ~0U;
inline constexpr int kQuarters = 4;

__host__ __device__ constexpr uint32_t CeilDiv(size_t items, uint32_t per_block) {
  return (items + per_block - 1) / per_block;
}

__device__ inline uint32_t Lane() { return threadIdx.x % kWarpSize; }

__device__ inline uint32_t LanesBefore() { return (1U << Lane()) - 1; }

// `bits` must not be zero.
__device__ inline uint32_t LowestBit(uint32_t bits) { return __ffs(static_cast<int>(bits)) - 1; }
__device__ inline uint32_t LowestBit(uint64_t bits) {
  return __ffsll(static_cast<int64_t>(bits)) - 1;
}

// The whole warp calls these three.
__device__ inline uint32_t LanesWhere(bool holds) { return __ballot_sync(kAllLanes, holds); }

__device__ inline uint32_t WarpSum(uint32_t own) {
  namespace cg = cooperative_groups;
  return cg::reduce(cg::tiled_partition<kWarpSize>(cg::this_thread_block()), own,
                    cg::plus<uint32_t>());
}

// The sum over this lane and those before it.
__device__ inline uint32_t WarpRunningSum(uint32_t own) {
#pragma unroll
  for (uint32_t step = 1; step < kWarpSize; step *= 2) {
    const uint32_t earlier = __shfl_up_sync(kAllLanes, own, step);
    if (Lane() >= step) own += earlier;
  }
  return own;
}

// This warp's number in a one-dimensional grid.
__device__ inline size_t GridWarp() {
  return (size_t{blockIdx.x} * blockDim.x + threadIdx.x) / kWarpSize;
}

// Extends a < b, for 32 buckets, by the next more significant plane. The table 0x8e says: b's bit
// where the two differ, and else `less`.
__device__ __forceinline__ uint32_t Less(uint32_t a, uint32_t b, uint32_t less) {
  uint32_t result = 0;
  asm("lop3.b32 %0, %1, %2, %3, 0x8e;" : "=r"(result) : "r"(a), "r"(b), "r"(less));
  return result;
}

__device__ __forceinline__ uint32_t Less(uint4 a, uint4 b, uint32_t less) {
  return Less(a.w, b.w, Less(a.z, b.z, Less(a.y, b.y, Less(a.x, b.x, less))));
}

// The 16 planes of 32 buckets.
struct Word {
  uint4 quarters[kQuarters];

  __device__ static Word Load(Row row, uint32_t word) {
    const Row first =
        row + word / kWordsPerGroup * kWordsPerGroup * kQuarters + word % kWordsPerGroup;
    Word loaded;
#pragma unroll
    for (int i = 0; i < kQuarters; ++i) loaded.quarters[i] = __ldg(first + i * kWordsPerGroup);
    return loaded;
  }

  // A bit for each bucket that is not empty.
  __device__ uint32_t Filled() const {
    uint32_t filled = 0;
#pragma unroll
    for (const uint4& planes : quarters) filled |= planes.x | planes.y | planes.z | planes.w;
    return filled;
  }

  __device__ uint16_t Register(uint32_t bucket) const {
    uint32_t value = 0;
#pragma unroll
    for (int i = 0; i < kQuarters; ++i) {
      const uint4 planes = quarters[i];
      value |= ((planes.x >> bucket & 1) | (planes.y >> bucket & 1) << 1 |
                (planes.z >> bucket & 1) << 2 | (planes.w >> bucket & 1) << 3)
               << 4 * i;
    }
    return value;
  }
};

// A bit for each bucket, in at most one of these.
struct WordClasses {
  uint32_t lower;
  uint32_t equal;
  uint32_t higher;
};

__device__ inline WordClasses Classify(const Word& query, const Word& reference) {
  uint32_t lower = 0;
  uint32_t higher = 0;
#pragma unroll
  for (int i = 0; i < kQuarters; ++i) {
    lower = Less(query.quarters[i], reference.quarters[i], lower);
    higher = Less(reference.quarters[i], query.quarters[i], higher);
  }
  return {lower, ~(lower | higher) & query.Filled(), higher};
}

__device__ inline pairwise_counts Compare(const Word& query, const Word& reference) {
  const auto [lower, equal, higher] = Classify(query, reference);
  const auto count = [](uint32_t buckets) { return static_cast<uint32_t>(__popc(buckets)); };
  return {count(lower), count(equal), count(higher), count(~(lower | equal | higher))};
}

// A warp compares words `begin` up to `end` of two rows, a word to a lane. All lanes get the sum.
__device__ inline pairwise_counts WarpCompare(Row query, Row reference, uint32_t begin,
                                              uint32_t end) {
  namespace cg = cooperative_groups;
  pairwise_counts counts;
#pragma unroll 2
  for (uint32_t word = begin + Lane(); word < end; word += kWarpSize) {
    counts += Compare(Word::Load(query, word), Word::Load(reference, word));
  }
  return cg::reduce(cg::tiled_partition<kWarpSize>(cg::this_thread_block()), counts,
                    cg::plus<pairwise_counts>());
}

__device__ inline pairwise_counts WarpCompare(Row query, Row reference, uint32_t buckets) {
  return WarpCompare(query, reference, 0, buckets / kBucketsPerWord);
}

}  // namespace demilog::gpu
