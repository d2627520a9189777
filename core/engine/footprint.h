#pragma once

#include <cstdint>

namespace demilog {

// Rows that are about to be appended, and the labels that they have between them.
struct Growth {
  uint64_t rows = 0;
  uint64_t tags = 0;
};

// Upper bounds on the engine's memory that a table takes.
struct Footprint {
  uint64_t held = 0;     // With every row indexed.
  uint64_t rebuild = 0;  // More, while Maintain copies a segment.
};

}  // namespace demilog
