#include <cub/block/block_reduce.cuh>

#include "tests/bench/ceilings.h"

namespace demilog::bench {
namespace {

constexpr int kThreads = 256;
constexpr int kChains = 8;  // Independent, so that no instruction waits for the last.
constexpr int kUnrolled = 256;
constexpr int kRepeats = 2048;

__global__ void RunLogic(uint32_t* sink) {
  uint32_t chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = threadIdx.x + i;
  const uint32_t a = threadIdx.x * threadIdx.x;
  const uint32_t b = threadIdx.x ^ blockIdx.x;
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
#pragma unroll
    for (int i = 0; i < kUnrolled; ++i) {
      asm volatile("lop3.b32 %0, %1, %2, %0, 0x8e;" : "+r"(chains[i % kChains]) : "r"(a), "r"(b));
    }
  }
  uint32_t total = 0;
  for (const uint32_t chain : chains) total += chain;
  *sink = total;
}

__global__ void CompareBlockPerPair(const uint16_t* queries, const uint16_t* references,
                                    uint32_t buckets, pairwise_counts* results) {
  using Reduce = cub::BlockReduce<uint64_t, kThreads>;
  __shared__ Reduce::TempStorage storage;
  const uint16_t* query = queries + size_t{blockIdx.x} * buckets;
  const uint16_t* reference = references + size_t{blockIdx.y} * buckets;
  uint32_t fields = 0;  // Ten bits for each of three counts, so that the baseline is a fair one.
#pragma unroll 8
  for (uint32_t i = threadIdx.x; i < buckets; i += kThreads) {
    fields += (query[i] < reference[i]) | (query[i] > reference[i]) << 10 |
              ((query[i] | reference[i]) == 0) << 20;
  }
  const uint64_t sums = Reduce(storage).Sum(
      uint64_t{fields & 1023} | uint64_t{fields >> 10 & 1023} << 20 | uint64_t{fields >> 20} << 40);
  if (threadIdx.x != 0) return;
  const uint32_t lower = sums % (1 << 20);
  const uint32_t higher = (sums >> 20) % (1 << 20);
  const uint32_t both_empty = sums >> 40;
  results[size_t{blockIdx.x} * gridDim.y + blockIdx.y] = {
      lower, buckets - lower - higher - both_empty, higher, both_empty};
}

}  // namespace

double RunLogicAsync(uint32_t* sink, gpu::Queue queue) {
  const int blocks = 8 * queue.multiprocessors;
  RunLogic<<<blocks, kThreads, 0, queue.stream>>>(sink);
  return 1.0 * blocks * kThreads * kRepeats * kUnrolled;
}

void CompareBlockPerPairAsync(const uint16_t* queries, uint32_t query_count,
                              const uint16_t* references, uint32_t reference_count,
                              uint32_t buckets, pairwise_counts* counts, gpu::Queue queue) {
  CompareBlockPerPair<<<dim3(query_count, reference_count), kThreads, 0, queue.stream>>>(
      queries, references, buckets, counts);
}

}  // namespace demilog::bench
