// Kernels that give the counts of every pair they are asked for.
#include "demilog/core/engine/cuda/planes.cuh"
#include "demilog/core/engine/cuda/tile.cuh"

namespace demilog::gpu {
namespace {

constexpr uint32_t kThreads = 256;
constexpr uint32_t kWarps = kThreads / kWarpSize;

// A warp takes a pair.
__global__ void ComparePairs(const Row* pairs, uint32_t count, uint32_t buckets,
                             pairwise_counts* results) {
  const size_t pair = GridWarp();
  if (pair >= count) return;
  const pairwise_counts counts = WarpCompare(pairs[2 * pair], pairs[2 * pair + 1], buckets);
  if (Lane() == 0) results[pair] = counts;
}

template <class Count>
__device__ void Store(const Matrix& matrix, size_t query, size_t reference,
                      const pairwise_counts& counts) {
  if (query >= matrix.query_count || reference >= matrix.reference_count) return;
  const size_t pairs = size_t{matrix.query_count} * matrix.reference_count;
  Count* cell = static_cast<Count*>(matrix.counts) + query * matrix.reference_count + reference;
  cell[0] = counts.lower;
  cell[pairs] = counts.equal;
  cell[2 * pairs] = counts.higher;
  cell[3 * pairs] = counts.both_empty;
}

// A warp takes a reference. Bound by memory bandwidth.
template <class Count>
__global__ void ScanMatrix(Matrix matrix) {
  const size_t reference = GridWarp();
  if (reference >= matrix.reference_count) return;
  for (uint32_t query = 0; query < matrix.query_count; ++query) {
    const pairwise_counts counts =
        WarpCompare(matrix.queries[query], matrix.references[reference], matrix.buckets);
    if (Lane() == 0) Store<Count>(matrix, query, reference, counts);
  }
}

// Blocks that run together share references, which then come from the L2 cache. A tile that passes
// an edge repeats the last row there.
template <class Count>
__global__ __launch_bounds__(Tile::kThreads,
                             Tile::kBlocksPerMultiprocessor) void TileMatrix(Matrix matrix) {
  __shared__ Tile tile;
  const uint32_t top = blockIdx.x * Tile::kRows;
  const uint32_t left = blockIdx.y * Tile::kRows;
  tile.Compare<Count>(matrix.queries[min(top + Tile::FetchedRow(), matrix.query_count - 1)],
                      matrix.references[min(left + Tile::FetchedRow(), matrix.reference_count - 1)],
                      matrix.buckets, [&](uint32_t i, uint32_t j, const pairwise_counts& counts) {
                        Store<Count>(matrix, top + i, left + j, counts);
                      });
}

template <class Count>
void LaunchMatrix(const Matrix& matrix, cudaStream_t stream) {
  if (matrix.query_count <= kMaxScanQueries) {
    ScanMatrix<Count><<<CeilDiv(matrix.reference_count, kWarps), kThreads, 0, stream>>>(matrix);
  } else {
    const dim3 tiles(CeilDiv(matrix.query_count, Tile::kRows),
                     CeilDiv(matrix.reference_count, Tile::kRows));
    TileMatrix<Count><<<tiles, Tile::kThreads, 0, stream>>>(matrix);
  }
}

}  // namespace

void ComparePairsAsync(const Row* pairs, uint32_t count, uint32_t buckets, pairwise_counts* counts,
                       Queue queue) {
  ComparePairs<<<CeilDiv(count, kWarps), kThreads, 0, queue.stream>>>(pairs, count, buckets,
                                                                      counts);
}

void CompareMatrixAsync(const Matrix& matrix, Queue queue) {
  (matrix.width == 2 ? LaunchMatrix<uint16_t> : LaunchMatrix<uint32_t>)(matrix, queue.stream);
}

}  // namespace demilog::gpu
