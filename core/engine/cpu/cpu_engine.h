#pragma once

#include <memory>

#include "demilog/core/engine/engine.h"

namespace demilog {

// An engine that keeps sketches in main memory. A call uses up to `threads`, its own included.
std::unique_ptr<Engine> CreateCpuEngine(int threads, uint64_t memory_limit = UINT64_MAX);

}  // namespace demilog
