// Builds the index of index_layout.h, a group of buckets at a time.
#include <cub/block/block_scan.cuh>

#include "demilog/core/engine/cuda/planes.cuh"

namespace demilog::gpu {
namespace {

constexpr uint32_t kSortThreads = 1024;
constexpr uint32_t kSlotsPerThread = kSlots / kSortThreads;

// Writes the group's registers as [bucket][row]. A block takes 32 rows, and a warp one word of
// them.
__global__ void ToColumns(Row group, uint32_t count, size_t row_length, uint16_t* columns) {
  const uint32_t row = blockIdx.x * kWarpSize + Lane();
  const uint32_t word = threadIdx.x / kWarpSize;
  if (row >= count) return;
  const Word planes = Word::Load(group + row * row_length, word);
  for (uint32_t i = 0; i < kBucketsPerWord; ++i) {
    columns[(word * kBucketsPerWord + i) * IndexView::StrideFor(count) + row] = planes.Register(i);
  }
}

// A block takes a bucket, and sorts its rows by counting. Each cursor finishes at its list's end.
__global__ __launch_bounds__(kSortThreads) void SortColumns(const uint16_t* columns, uint32_t count,
                                                            uint16_t* ends, uint16_t* postings) {
  using BlockScan = cub::BlockScan<uint32_t, kSortThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ BlockScan::TempStorage scan;
  __shared__ uint32_t cursors[kSortThreads][kSlotsPerThread];
  const auto cursor = [&](uint32_t value) {
    return &cursors[value % kSlots / kSlotsPerThread][value % kSlotsPerThread];
  };
  const uint32_t stride = IndexView::StrideFor(count);
  const uint16_t* column = columns + blockIdx.x * stride;
  uint16_t* sorted = postings + blockIdx.x * stride;

  for (uint32_t& own : cursors[threadIdx.x]) own = 0;
  __syncthreads();
  for (uint32_t row = threadIdx.x; row < count; row += kSortThreads) {
    if (column[row] != 0) atomicAdd(cursor(column[row]), 1);
  }
  __syncthreads();
  BlockScan(scan).ExclusiveSum(cursors[threadIdx.x], cursors[threadIdx.x]);
  __syncthreads();
  for (uint32_t row = threadIdx.x; row < count; row += kSortThreads) {
    if (column[row] != 0) sorted[atomicAdd(cursor(column[row]), 1)] = row;
  }
  __syncthreads();
  for (uint32_t slot = threadIdx.x; slot < kSlots; slot += kSortThreads) {
    ends[blockIdx.x * kSlots + slot] = *cursor(slot);
  }
}

}  // namespace

void BuildIndexAsync(Row rows, uint32_t count, uint32_t buckets, uint16_t* ends, uint16_t* postings,
                     uint16_t* columns, Queue queue) {
  for (size_t first = 0; first < buckets; first += kBucketsPerGroup) {
    ToColumns<<<CeilDiv(count, kWarpSize), kWordsPerGroup * kWarpSize, 0, queue.stream>>>(
        rows + RowLength(first), count, RowLength(buckets), columns);
    SortColumns<<<kBucketsPerGroup, kSortThreads, 0, queue.stream>>>(
        columns, count, ends + first * kSlots, postings + first * IndexView::StrideFor(count));
  }
}

}  // namespace demilog::gpu
