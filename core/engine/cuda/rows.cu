// Kernels that convert and move rows.
#include "demilog/core/engine/cuda/planes.cuh"

namespace demilog::gpu {
namespace {

constexpr uint32_t kThreads = 256;

// A warp takes a group: a lane reads one bucket of each word, and writes one quarter of one word.
__global__ void ToPlanes(uint4* rows, size_t groups) {
  if (GridWarp() >= groups) return;
  uint4* group = rows + GridWarp() * kWarpSize;
  uint32_t planes[4] = {};
#pragma unroll
  for (uint32_t word = 0; word < kWordsPerGroup; ++word) {
    const uint32_t value =
        reinterpret_cast<const uint16_t*>(group)[word * kBucketsPerWord + Lane()];
#pragma unroll
    for (uint32_t plane = 0; plane < 16; ++plane) {
      const uint32_t bits = __ballot_sync(kAllLanes, (value >> plane & 1) != 0);
      if (Lane() == plane / 4 * kWordsPerGroup + word) planes[plane % 4] = bits;
    }
  }
  __syncwarp();
  group[Lane()] = {planes[0], planes[1], planes[2], planes[3]};
}

__global__ void ToRegisters(Row row, uint16_t* registers) {
  const uint32_t bucket = blockIdx.x * blockDim.x + threadIdx.x;
  registers[bucket] = Word::Load(row, bucket / kBucketsPerWord).Register(Lane());
}

// A block copies a row.
__global__ void GatherRows(Row from, const uint32_t* rows, size_t length, uint4* to) {
  for (size_t i = threadIdx.x; i < length; i += blockDim.x) {
    to[blockIdx.x * length + i] = from[rows[blockIdx.x] * length + i];
  }
}

}  // namespace

void ToPlanesAsync(uint4* rows, size_t count, Queue queue) {
  const size_t groups = count / kBucketsPerGroup;
  ToPlanes<<<CeilDiv(groups, kThreads / kWarpSize), kThreads, 0, queue.stream>>>(rows, groups);
}

void ToRegistersAsync(Row row, uint32_t buckets, uint16_t* registers, Queue queue) {
  ToRegisters<<<buckets / kThreads, kThreads, 0, queue.stream>>>(row, registers);
}

void GatherRowsAsync(Row from, const uint32_t* rows, uint32_t count, uint32_t buckets, uint4* to,
                     Queue queue) {
  GatherRows<<<count, kThreads, 0, queue.stream>>>(from, rows, RowLength(buckets), to);
}

}  // namespace demilog::gpu
