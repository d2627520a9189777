#pragma once

#include <span>

#include "demilog/core/engine/cuda/lane.h"
#include "demilog/core/sketch/tally.h"

namespace demilog::gpu {

// Engine::Sketch, on one lane.
absl::Status SketchBatch(std::span<const uint8_t> codes, const Scoring& scoring,
                         const Blacklist& blacklist, Lane& lane, Tally& tally);

}  // namespace demilog::gpu
