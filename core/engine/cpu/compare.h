#pragma once

#include <cstdint>

#include "demilog/core/sketch/pairwise_counts.h"

namespace demilog::cpu {

// Compares `buckets` registers, a multiple of 256.
using CompareFunction = pairwise_counts (*)(const uint16_t* query, const uint16_t* reference,
                                            uint32_t buckets);

// The fastest function for this processor. It is faster still for a query with no empty register,
// since then no bucket is empty on both sides.
CompareFunction ChooseCompare(bool query_has_empty);

}  // namespace demilog::cpu
