#pragma once

#include <cstdint>
#include <vector>

#include "demilog/core/sketch/scoring.h"

namespace demilog {

// The canonical k-mer of each window of `codes` whose hash is at most `max_hash`, in no fixed
// order. This is the inner loop of sketching: once a sketch has filled, few k-mers pass.
std::vector<uint64_t> FilterKmers(std::vector<uint8_t> codes, const Scoring& scoring,
                                  uint64_t max_hash);

}  // namespace demilog
