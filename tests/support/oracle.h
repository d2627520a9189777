// Plain answers to check the engines against. It shares no arithmetic with their ranking.
#pragma once

#include <vector>

#include "demilog/core/engine/engine.h"

namespace demilog::testing {

// The hits among `rows`, which are all the rows that a query can see, with their scalar counts.
Hits BestHits(Hits rows, const Criteria& criteria);

}  // namespace demilog::testing
