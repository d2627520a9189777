// Comparing a query with the nodes and leaves of a forest. A lane takes 64 buckets at a time.
#pragma once

#include "demilog/core/engine/cuda/forest_kernels.h"
#include "demilog/core/engine/cuda/planes.cuh"
#include "demilog/core/engine/forest/bounds.h"

namespace demilog::gpu {

__device__ inline Row NodePlanes(const forest::GroveView& grove, uint32_t node) {
  return reinterpret_cast<Row>(grove.Consensus(node));
}

// How the query compares with a node, in the buckets of one word of a mask.
struct MaskClasses {
  uint64_t lower;
  uint64_t equal;
  uint64_t higher;

  __device__ static MaskClasses Of(Row query, Row node, uint32_t word) {
    const auto half = [&](uint32_t i) {
      return Classify(Word::Load(query, 2 * word + i), Word::Load(node, 2 * word + i));
    };
    const WordClasses low = half(0);
    const WordClasses high = half(1);
    return {low.lower | uint64_t{high.lower} << 32, low.equal | uint64_t{high.equal} << 32,
            low.higher | uint64_t{high.higher} << 32};
  }

  __device__ pairwise_counts CountOutside(uint64_t mask) const {
    const auto count = [&](uint64_t bits) { return static_cast<uint32_t>(__popcll(bits & ~mask)); };
    return {count(lower), count(equal), count(higher)};
  }
};

// Sums the lanes' first three counts, and works out the fourth.
__device__ inline pairwise_counts WarpTotal(const pairwise_counts& own, uint32_t buckets) {
  pairwise_counts total = {WarpSum(own.lower), WarpSum(own.equal), WarpSum(own.higher)};
  total.both_empty = buckets - total.lower - total.equal - total.higher;
  return total;
}

// Counts the buckets of one word of a leaf's mask. Several are read at once, to share the wait.
__device__ inline void CountChanged(const uint16_t* query, const uint16_t* values, uint64_t bits,
                                    pairwise_counts& counts) {
  constexpr uint32_t kAtOnce = 4;
  for (; bits != 0; values += kAtOnce) {
    uint16_t of_query[kAtOnce] = {};  // Past the last bit both stay empty, which counts nothing.
    uint16_t of_leaf[kAtOnce] = {};
#pragma unroll
    for (uint32_t i = 0; i < kAtOnce; ++i, bits &= bits - 1) {
      if (bits == 0) continue;
      of_query[i] = __ldg(query + LowestBit(bits));
      of_leaf[i] = __ldg(values + i);
    }
#pragma unroll
    for (uint32_t i = 0; i < kAtOnce; ++i) forest::CountBucket(of_query[i], of_leaf[i], counts);
  }
}

// A warp works out the exact counts of a leaf. classes_of(word) compares the query with its node.
template <class ClassesOf>
__device__ pairwise_counts CountLeaf(const uint16_t* query, uint32_t buckets, const uint64_t* mask,
                                     const uint16_t* values, ClassesOf classes_of) {
  const uint32_t words = buckets / forest::kBucketsPerMaskWord;
  pairwise_counts counts;
  for (uint32_t first = 0; first < words; first += kWarpSize) {
    const uint32_t word = first + Lane();
    const uint64_t bits = word < words ? __ldg(mask + word) : 0;
    const uint32_t values_through = WarpRunningSum(__popcll(bits));
    const uint16_t* value = values + values_through - __popcll(bits);
    values += __shfl_sync(kAllLanes, values_through, kWarpSize - 1);
    if (word < words) counts += classes_of(word).CountOutside(bits);
    CountChanged(query + word * forest::kBucketsPerMaskWord, value, bits, counts);
  }
  return WarpTotal(counts, buckets);
}

// The same for any row of a forest. `registers` and `planes` are both the query's.
__device__ inline pairwise_counts WarpCompare(const uint16_t* registers, Row planes,
                                              ForestRow row) {
  const forest::Place place = row.forest.places[row.row];
  const forest::GroveView& grove = row.forest.groves[place.grove];
  const forest::Leaf& leaf = grove.leaves[place.leaf];
  const Row node = NodePlanes(grove, leaf.node);
  return CountLeaf(registers, grove.buckets, grove.LeafMask(place.leaf),
                   grove.values + leaf.first_value,
                   [&](uint32_t word) { return MaskClasses::Of(planes, node, word); });
}

}  // namespace demilog::gpu
