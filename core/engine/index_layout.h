// The inverted index of a segment, which is laid out alike on both engines.
//
// For each bucket it lists the rows whose register is not empty, grouped by slot: the register's
// low 13 bits. Counting the lists that a query's registers name gives, for every row, an upper
// bound on `equal`.
#pragma once

#include <cstddef>
#include <cstdint>

#include "demilog/core/numeric/host_device.h"

namespace demilog {

inline constexpr int kSlotBits = 13;
inline constexpr uint32_t kSlots = 1 << kSlotBits;

// Row numbers and list ends are 16 bits wide. This is the most rows that also fill whole tiles.
inline constexpr uint32_t kMaxSegmentRows = 65536 - 64;

struct PostingRange {
  uint32_t begin = 0;
  uint32_t end = 0;
};

struct IndexView {
  const uint16_t* ends = nullptr;      // [bucket][slot]: where that slot's list ends. Null if none.
  const uint16_t* postings = nullptr;  // [bucket][stride]: row numbers.
  uint32_t stride = 0;

  // A multiple of 8, so that postings can be loaded 16 bytes at a time.
  DEMILOG_HOST_DEVICE static constexpr uint32_t StrideFor(uint32_t rows) {
    return (rows + 7) / 8 * 8;
  }

  DEMILOG_HOST_DEVICE const uint16_t* End(uint32_t bucket, uint16_t value) const {
    return ends + size_t{bucket} * kSlots + value % kSlots;
  }

  DEMILOG_HOST_DEVICE const uint16_t* Postings(uint32_t bucket) const {
    return postings + size_t{bucket} * stride;
  }

  // Which of Postings(bucket) may have this register.
  DEMILOG_HOST_DEVICE PostingRange Find(uint32_t bucket, uint16_t value) const {
    if (value == 0) return {};
    const uint16_t* end = End(bucket, value);
    return {.begin = value % kSlots == 0 ? 0U : end[-1], .end = end[0]};
  }
};

// Matches are counted in 16 bits, which 65,536 buckets would overflow. So this many of the first
// buckets are not looked up, and are assumed to match.
DEMILOG_HOST_DEVICE constexpr uint32_t UncountedBuckets(uint32_t buckets) { return buckets >> 16; }

}  // namespace demilog
