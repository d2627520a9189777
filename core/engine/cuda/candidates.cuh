// Which rows a query still wants, and what the search kernels do with those.
#pragma once

#include "demilog/core/engine/cuda/planes.cuh"
#include "demilog/core/engine/forest/bounds.h"

namespace demilog::gpu {

__device__ inline Row RowOf(const DeviceSegment& segment, uint32_t row, uint32_t buckets) {
  return segment.planes + row * RowLength(buckets);
}

// Whether the query can see the row, and would keep it if it had these counts.
__device__ inline bool Wants(const DeviceQuery& query, const DeviceSegment& segment, uint32_t row,
                             const pairwise_counts& counts) {
  return query.criteria.Admits(counts, segment.first + row, query.cutoff) &&
         IsVisible(segment.facts, row, query.revision, query.filter) &&
         !query.Skips(segment.first + row);
}

// Gate::FewestEqual, by a warp that tries 32 numbers at once.
__device__ inline uint32_t WarpFewestEqual(const forest::Gate& gate, uint32_t last_row) {
  uint32_t low = 0;
  for (uint32_t span = gate.buckets + 1; span > 0;) {
    const uint32_t step = CeilDiv(span, kWarpSize);
    const bool is_enough = gate.MayAdmit({.equal = low + (Lane() + 1) * step - 1}, 0, last_row);
    low += __popc(LanesWhere(!is_enough)) * step;
    span = step - 1;
  }
  return low;
}

// The same for rows at any position.
__device__ inline uint32_t WarpFewestEqualAnywhere(const DeviceQuery& query, uint32_t buckets) {
  return WarpFewestEqual({query.criteria, query.cutoff, buckets, 0}, kNoPosition);
}

__device__ inline void AddToList(const SearchRound& round, uint32_t query_index, Position position,
                                 const pairwise_counts& counts) {
  DeviceQuery& query = round.queries[query_index];
  const uint32_t place = atomicAdd(&query.listed, 1);
  if (place >= round.list_capacity) return;
  round.lists[query_index * round.list_capacity + place] = query.criteria.Rate(counts, position);
}

}  // namespace demilog::gpu
