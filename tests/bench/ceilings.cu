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
  using Reduce = cub::BlockReduce<pairwise_counts, kThreads>;
  __shared__ Reduce::TempStorage storage;
  pairwise_counts counts;
  for (uint32_t bucket = threadIdx.x; bucket < buckets; bucket += kThreads) {
    const uint16_t query = queries[size_t{blockIdx.x} * buckets + bucket];
    const uint16_t reference = references[size_t{blockIdx.y} * buckets + bucket];
    counts += {query < reference, query == reference && query != 0, query > reference,
               (query | reference) == 0};
  }
  counts = Reduce(storage).Sum(counts);
  if (threadIdx.x == 0) results[size_t{blockIdx.x} * gridDim.y + blockIdx.y] = counts;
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
