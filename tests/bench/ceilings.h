// Kernels that measure what the GPU can do at best, and what the obvious design does.
#pragma once

#include <cstdint>

#include "demilog/core/engine/cuda/kernels.h"

namespace demilog::bench {

// Runs nothing but three-input logic instructions, and returns how many. `sink` takes one word.
double RunLogicAsync(uint32_t* sink, gpu::Queue queue);

// A block for each pair, a thread for each bucket in turn, and a block reduction.
void CompareBlockPerPairAsync(const uint16_t* queries, uint32_t query_count,
                              const uint16_t* references, uint32_t reference_count,
                              uint32_t buckets, pairwise_counts* counts, gpu::Queue queue);

}  // namespace demilog::bench
