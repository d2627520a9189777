#pragma once

#include <span>
#include <vector>

#include "demilog/core/engine/cuda/lane.h"
#include "demilog/core/engine/engine.h"

namespace demilog::gpu {

// Searches for as many of the first queries as fit in the lane, and at least one, in one set of
// launches. Appends their hits to `results`. The snapshot must have rows.
absl::Status SearchBatch(const Snapshot& snapshot, std::span<const Query> queries, Lane& lane,
                         std::vector<Hits>& results);

}  // namespace demilog::gpu
