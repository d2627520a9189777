// Compares every row of a segment with the queries that its index left over. Only the device knows
// how many those are, so each kernel has a fixed grid that walks through the round's work.
#include "demilog/core/engine/cuda/candidates.cuh"
#include "demilog/core/engine/cuda/tile.cuh"

namespace demilog::gpu {
namespace {

constexpr uint32_t kScanThreads = 256;
constexpr int kScanBlocksPerMultiprocessor = 4;

// These two are not inlined: few pairs get this far, and the tile has 16 places that call them.
__device__ __noinline__ void Offer(const SearchRound& round, uint32_t query,
                                   const DeviceSegment& segment, uint32_t row,
                                   pairwise_counts counts) {
  if (Wants(round.queries[query], segment, row, counts)) {
    AddToList(round, query, segment.first + row, counts);
  }
}

__device__ __noinline__ bool MayWant(const DeviceQuery& query, const DeviceSegment& segment,
                                     uint32_t row, uint32_t most_equal) {
  return Wants(query, segment, row, {.equal = most_equal});
}

// For segments with few queries. A warp takes a row. Bound by memory bandwidth.
__global__ __launch_bounds__(kScanThreads, kScanBlocksPerMultiprocessor) void ScanSegments(
    const __grid_constant__ SearchRound round) {
  uint32_t row = GridWarp();
  for (uint32_t s = 0; s < round.segment_count; ++s) {
    const DeviceSegment& segment = round.segments[s];
    const uint32_t count = segment.dense_count;
    if (count == 0 || count > kMaxScanQueries) continue;
    for (; row < segment.rows; row += gridDim.x * (kScanThreads / kWarpSize)) {
      for (uint32_t i = 0; i < count; ++i) {
        const uint32_t index = round.dense_queries[s * round.query_count + i];
        const DeviceQuery& query = round.queries[index];
        const pairwise_counts counts =
            WarpCompare(query.planes, RowOf(segment, row, round.buckets), round.buckets);
        if (Lane() == 0 && counts.equal >= query.criteria.min_matches) {
          Offer(round, index, segment, row, counts);
        }
      }
    }
    row -= segment.rows;
  }
}

// A block's work on up to 64 queries and as many rows. Past an edge it repeats the last there.
struct TileWork {
  const SearchRound& round;
  const DeviceSegment& segment;
  const uint32_t* queries;
  uint32_t query_count;
  uint32_t first_row;

  __device__ bool Has(uint32_t i, uint32_t j) const {
    return i < query_count && first_row + j < segment.rows;
  }

  __device__ Row Query(uint32_t i) const {
    return round.queries[queries[min(i, query_count - 1)]].planes;
  }

  __device__ Row Reference(uint32_t j) const {
    return RowOf(segment, min(first_row + j, segment.rows - 1), round.buckets);
  }

  template <class Count>
  __device__ void CompareAll(Tile& tile) const {
    tile.Compare<Count>(
        Query(Tile::FetchedRow()), Reference(Tile::FetchedRow()), round.buckets,
        [&](uint32_t i, uint32_t j, const pairwise_counts& counts) {
          if (Has(i, j) && counts.equal >= round.queries[queries[i]].criteria.min_matches)
            Offer(round, queries[i], segment, first_row + j, counts);
        });
  }

  // Compares only the pairs that a cheap bound leaves, a pair to a warp. Returns false, and offers
  // nothing, if they are so many that comparing all is faster.
  __device__ bool Sieve(Tile& tile) const {
    constexpr uint32_t kMaxPairs = 256;
    __shared__ uint32_t pair_count;
    __shared__ uchar2 pairs[kMaxPairs];
    if (threadIdx.x == 0) pair_count = 0;
    tile.BoundEqual(Query(Tile::FetchedRow()), Reference(Tile::FetchedRow()), round.buckets,
                    [&](uint32_t i, uint32_t j, uint32_t most_equal) {
                      if (!Has(i, j)) return;
                      const DeviceQuery& query = round.queries[queries[i]];
                      if (most_equal < query.fewest_equal ||
                          !MayWant(query, segment, first_row + j, most_equal))
                        return;
                      const uint32_t place = atomicAdd(&pair_count, 1);
                      if (place < kMaxPairs) pairs[place] = make_uchar2(i, j);
                    });
    __syncthreads();
    const uint32_t count = pair_count;
    __syncthreads();
    if (count > kMaxPairs) return false;
    for (uint32_t at = threadIdx.x / kWarpSize; at < count; at += Tile::kThreads / kWarpSize) {
      const auto [i, j] = pairs[at];
      const pairwise_counts counts = WarpCompare(Query(i), Reference(j), round.buckets);
      if (Lane() == 0) Offer(round, queries[i], segment, first_row + j, counts);
    }
    return true;
  }
};

// For segments with many queries, and for the queries that may be sieved.
template <class Count, bool kSieves>
__global__ __launch_bounds__(Tile::kThreads, Tile::kBlocksPerMultiprocessor) void TileSegments(
    const __grid_constant__ SearchRound round) {
  __shared__ Tile tile;
  uint32_t item = blockIdx.x;
  for (uint32_t s = 0; s < round.segment_count; ++s) {
    const DeviceSegment& segment = round.segments[s];
    const uint32_t count = kSieves ? segment.sieved_count : segment.dense_count;
    if (!kSieves && count <= kMaxScanQueries) continue;
    const uint32_t* queries =
        round.dense_queries + s * round.query_count + (kSieves ? round.query_count - count : 0);
    const uint32_t tiles_down = CeilDiv(count, Tile::kRows);
    const uint32_t tiles = tiles_down * CeilDiv(segment.rows, Tile::kRows);
    for (; item < tiles; item += gridDim.x) {
      const uint32_t top = item % tiles_down * Tile::kRows;
      const TileWork work = {round, segment, queries + top, count - top,
                             item / tiles_down * Tile::kRows};
      if (!kSieves || !work.Sieve(tile)) work.CompareAll<Count>(tile);
    }
    item -= tiles;
  }
}

template <bool kSieves>
void TileSegmentsAsync(const SearchRound& round, Queue queue) {
  const auto kernel = round.buckets > UINT16_MAX ? TileSegments<uint32_t, kSieves>
                                                 : TileSegments<uint16_t, kSieves>;
  kernel<<<queue.multiprocessors * Tile::kBlocksPerMultiprocessor, Tile::kThreads, 0,
           queue.stream>>>(round);
}

}  // namespace

void SearchDenseAsync(const SearchRound& round, Queue queue) {
  ScanSegments<<<queue.multiprocessors * kScanBlocksPerMultiprocessor, kScanThreads, 0,
                 queue.stream>>>(round);
  if (round.query_count > kMaxScanQueries) TileSegmentsAsync<false>(round, queue);
  if (round.query_count >= kMinQueriesToSieve) TileSegmentsAsync<true>(round, queue);
}

}  // namespace demilog::gpu
