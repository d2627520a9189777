// Compares every row of a segment with the queries that its index left over. Only the device knows
// how many those are, so both kernels have a fixed grid that walks through the round's work.
#include "demilog/core/engine/cuda/candidates.cuh"
#include "demilog/core/engine/cuda/tile.cuh"

namespace demilog::gpu {
namespace {

constexpr uint32_t kScanThreads = 256;
constexpr int kScanBlocksPerMultiprocessor = 4;

// Not inlined: few pairs get this far, and the tile has 16 places that call it.
__device__ __noinline__ void Offer(const SearchRound& round, uint32_t query,
                                   const DeviceSegment& segment, uint32_t row,
                                   pairwise_counts counts) {
  if (Wants(round.queries[query], segment, row, counts)) {
    AddToList(round, query, segment.first + row, counts);
  }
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

// For segments with many queries. A tile that passes an edge repeats the last row there.
template <class Count>
__global__ __launch_bounds__(Tile::kThreads, Tile::kBlocksPerMultiprocessor) void TileSegments(
    const __grid_constant__ SearchRound round) {
  __shared__ Tile tile;
  uint32_t item = blockIdx.x;
  for (uint32_t s = 0; s < round.segment_count; ++s) {
    const DeviceSegment& segment = round.segments[s];
    const uint32_t count = segment.dense_count;
    if (count <= kMaxScanQueries) continue;
    const uint32_t* queries = round.dense_queries + s * round.query_count;
    const uint32_t tiles_down = CeilDiv(count, Tile::kRows);
    const uint32_t tiles = tiles_down * CeilDiv(segment.rows, Tile::kRows);
    for (; item < tiles; item += gridDim.x) {
      const uint32_t top = item % tiles_down * Tile::kRows;
      const uint32_t left = item / tiles_down * Tile::kRows;
      tile.Compare<Count>(
          round.queries[queries[min(top + Tile::FetchedRow(), count - 1)]].planes,
          RowOf(segment, min(left + Tile::FetchedRow(), segment.rows - 1), round.buckets),
          round.buckets, [&](uint32_t i, uint32_t j, const pairwise_counts& counts) {
            if (top + i < count && left + j < segment.rows &&
                counts.equal >= round.queries[queries[top + i]].criteria.min_matches) {
              Offer(round, queries[top + i], segment, left + j, counts);
            }
          });
    }
    item -= tiles;
  }
}

}  // namespace

void SearchDenseAsync(const SearchRound& round, Queue queue) {
  ScanSegments<<<queue.multiprocessors * kScanBlocksPerMultiprocessor, kScanThreads, 0,
                 queue.stream>>>(round);
  if (round.query_count <= kMaxScanQueries) return;
  const auto kernel = round.buckets > UINT16_MAX ? TileSegments<uint32_t> : TileSegments<uint16_t>;
  kernel<<<queue.multiprocessors * Tile::kBlocksPerMultiprocessor, Tile::kThreads, 0,
           queue.stream>>>(round);
}

}  // namespace demilog::gpu
