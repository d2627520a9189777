#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "demilog/core/sketch/pairwise_counts.h"

namespace demilog {

// The counts of many pairs as they go on the wire: an array of little-endian numbers for each
// class.
struct PackedCounts {
  static constexpr size_t kClasses = 4;

  uint32_t width = 2;                        // Bytes in a number.
  std::array<std::string, kClasses> arrays;  // lower, equal, higher and both_empty.

  static uint32_t WidthFor(uint32_t buckets) { return buckets > UINT16_MAX ? 4 : 2; }

  // Room for `pairs` comparisons of sketches with this many buckets.
  static PackedCounts For(size_t pairs, uint32_t buckets) {
    PackedCounts packed = {.width = WidthFor(buckets)};
    for (std::string& array : packed.arrays) array.resize(pairs * packed.width);
    return packed;
  }

  size_t size() const { return arrays[0].size() / width; }

  pairwise_counts Get(size_t pair) const {
    std::array<uint32_t, kClasses> values = {};
    for (size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&values[i], &arrays[i][pair * width], width);
    }
    return {values[0], values[1], values[2], values[3]};
  }

  void Set(size_t pair, const pairwise_counts& counts) {
    const std::array values = {counts.lower, counts.equal, counts.higher, counts.both_empty};
    for (size_t i = 0; i < values.size(); ++i) {
      // Constant sizes, so that these compile to plain stores.
      if (width == 2) std::memcpy(&arrays[i][pair * 2], &values[i], 2);
      if (width == 4) std::memcpy(&arrays[i][pair * 4], &values[i], 4);
    }
  }
};

}  // namespace demilog
