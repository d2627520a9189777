#pragma once

#include <cstdint>

#include "demilog/core/numeric/host_device.h"

namespace demilog {

// How the buckets of a query compare with those of a reference. Each bucket is in one class, so
// the four counts sum to the number of buckets. Every estimate is derived from them.
struct pairwise_counts {
  uint32_t lower = 0;       // The query's register is lower, or it alone is empty.
  uint32_t equal = 0;       // The registers are the same, and not empty.
  uint32_t higher = 0;      // The query's register is higher, or the reference's alone is empty.
  uint32_t both_empty = 0;  // No k-mer of either fell in the bucket.

  DEMILOG_HOST_DEVICE constexpr pairwise_counts& operator+=(const pairwise_counts& other) noexcept {
    lower += other.lower;
    equal += other.equal;
    higher += other.higher;
    both_empty += other.both_empty;
    return *this;
  }

  DEMILOG_HOST_DEVICE friend constexpr pairwise_counts operator+(
      pairwise_counts a, const pairwise_counts& b) noexcept {
    return a += b;
  }

  friend constexpr bool operator==(const pairwise_counts&,
                                   const pairwise_counts&) noexcept = default;

  // The same comparison, seen from the reference's side.
  DEMILOG_HOST_DEVICE constexpr pairwise_counts mirrored() const noexcept {
    return {.lower = higher, .equal = equal, .higher = lower, .both_empty = both_empty};
  }
};

// The denominator of wkid: the buckets that the smaller genome won or shared. BBTools' floor of 6
// keeps a handful of buckets from reading as identity.
DEMILOG_HOST_DEVICE constexpr uint32_t WkidDivisor(const pairwise_counts& counts) noexcept {
  const uint32_t divisor =
      counts.equal + (counts.lower < counts.higher ? counts.lower : counts.higher);
  return divisor < 6 ? 6 : divisor;
}

}  // namespace demilog
