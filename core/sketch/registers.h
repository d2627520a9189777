// A sketch is an array of 16-bit registers, one for each bucket. Zero means empty.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "demilog/core/sketch/pairwise_counts.h"

namespace demilog {

using Registers = std::vector<uint16_t>;
using RegistersView = std::span<const uint16_t>;

// Registers are little-endian on the wire and on disk, and are used there without a copy.
static_assert(std::endian::native == std::endian::little);

inline std::string_view AsBytes(RegistersView registers) {
  return {reinterpret_cast<const char*>(registers.data()), registers.size_bytes()};
}

// `bytes` must be aligned for uint16_t, as the contents of a std::string are.
inline RegistersView AsRegisters(std::string_view bytes) {
  return {reinterpret_cast<const uint16_t*>(bytes.data()), bytes.size() / sizeof(uint16_t)};
}

// Makes `into` the sketch of both inputs together. `from` has as many buckets, or a multiple.
void MergeInto(std::span<uint16_t> into, RegistersView from);

// The sketch that the same input gives with `buckets` buckets, a divisor of the present number.
Registers Fold(RegistersView registers, uint32_t buckets);

// Compares two sketches of one size, a bucket at a time. The engines must agree with this.
pairwise_counts CompareRegisters(RegistersView query, RegistersView reference);

}  // namespace demilog
