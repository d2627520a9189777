// Kernels that convert and move rows.
#include "demilog/core/engine/cuda/leaves.cuh"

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
      const uint32_t bits = LanesWhere((value >> plane & 1) != 0);
      if (Lane() == plane / 4 * kWordsPerGroup + word) planes[plane % 4] = bits;
    }
  }
  __syncwarp();
  group[Lane()] = {planes[0], planes[1], planes[2], planes[3]};
}

__global__ void ToRegisters(Row from, const uint32_t* rows, uint32_t buckets, uint16_t* registers) {
  const Row row = from + (rows == nullptr ? blockIdx.x : rows[blockIdx.x]) * RowLength(buckets);
  const uint32_t bucket = blockIdx.y * blockDim.x + threadIdx.x;
  registers[size_t{blockIdx.x} * buckets + bucket] =
      Word::Load(row, bucket / kBucketsPerWord).Register(Lane());
}

// A warp takes one group of one row. A lane takes one quarter of one word of the node, and puts the
// row's own bits into it.
__global__ void ExpandRows(const ForestRow* rows, uint32_t count, uint32_t buckets, uint4* to) {
  const uint32_t groups = buckets / kBucketsPerGroup;
  if (GridWarp() >= size_t{count} * groups) return;
  const ForestRow row = rows[GridWarp() / groups];
  const uint32_t group = GridWarp() % groups;
  const forest::Place place = row.forest.places[row.row];
  const forest::GroveView& grove = row.forest.groves[place.grove];
  const forest::Leaf& leaf = grove.leaves[place.leaf];
  const auto* mask = reinterpret_cast<const uint32_t*>(grove.LeafMask(place.leaf));

  const uint32_t first_word = group * kWordsPerGroup;
  const uint32_t word = Lane() % kWordsPerGroup;
  uint32_t bits = mask[first_word + word];
  uint32_t earlier = 0;
  for (uint32_t i = Lane(); i < first_word; i += kWarpSize) earlier += __popc(mask[i]);
  const uint16_t* value = grove.values + leaf.first_value + WarpSum(earlier) +
                          __shfl_sync(kAllLanes, WarpRunningSum(__popc(bits)), word) - __popc(bits);

  uint4 planes = __ldg(NodePlanes(grove, leaf.node) + group * kWarpSize + Lane());
  planes = {planes.x & ~bits, planes.y & ~bits, planes.z & ~bits, planes.w & ~bits};
  for (; bits != 0; bits &= bits - 1) {
    const uint32_t own = __ldg(value++) >> Lane() / kWordsPerGroup * 4;
    const uint32_t bucket = LowestBit(bits);
    planes.x |= (own & 1) << bucket;
    planes.y |= (own >> 1 & 1) << bucket;
    planes.z |= (own >> 2 & 1) << bucket;
    planes.w |= (own >> 3 & 1) << bucket;
  }
  to[GridWarp() * kWarpSize + Lane()] = planes;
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
  GatherRegistersAsync(row, nullptr, 1, buckets, registers, queue);
}

void GatherRegistersAsync(Row from, const uint32_t* rows, uint32_t count, uint32_t buckets,
                          uint16_t* registers, Queue queue) {
  const dim3 blocks(count, buckets / kThreads);
  ToRegisters<<<blocks, kThreads, 0, queue.stream>>>(from, rows, buckets, registers);
}

void ExpandRowsAsync(const ForestRow* rows, uint32_t count, uint32_t buckets, uint4* to,
                     Queue queue) {
  const uint32_t blocks = CeilDiv(size_t{count} * buckets / kBucketsPerGroup, kThreads / kWarpSize);
  ExpandRows<<<blocks, kThreads, 0, queue.stream>>>(rows, count, buckets, to);
}

void GatherRowsAsync(Row from, const uint32_t* rows, uint32_t count, uint32_t buckets, uint4* to,
                     Queue queue) {
  GatherRows<<<count, kThreads, 0, queue.stream>>>(from, rows, RowLength(buckets), to);
}

}  // namespace demilog::gpu
