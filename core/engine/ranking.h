// Which rows are hits, and in what order. Both engines run this code, and it is all integers.
#pragma once

#include <cstdint>

#include "demilog/core/numeric/host_device.h"
#include "demilog/core/sketch/pairwise_counts.h"

namespace demilog {

// A row's place in a snapshot, from 0. Positions rise with ordinals.
using Position = uint32_t;
inline constexpr Position kNoPosition = (1U << 30) - 1;

enum class Ranking : uint8_t {
  kScore,
  kAni,
  kEqual,
  kJaccard,
  kContainment,
  kRefContainment,
  kOrdinal,  // All hits tie, so the earliest rows win.
};

// All that ordering needs to know of a hit, in one word.
struct Candidate {
  uint64_t equal : 17;
  uint64_t divisor : 17;
  uint64_t position : 30;

  // Every real candidate precedes this one.
  DEMILOG_HOST_DEVICE static constexpr Candidate Last() { return {0, 1, kNoPosition}; }
};

// Thresholds on wkid are in units of 2^-kWkidBits.
inline constexpr int kWkidBits = 40;

// The threshold on wkid that keeps the pairs with an ANI of `min_ani` or more.
uint64_t WkidThreshold(double min_ani, int k);

struct Criteria {
  Ranking ranking = Ranking::kScore;
  uint32_t top_k = 10;
  uint32_t min_matches = 0;
  uint64_t min_wkid = 0;
  Position first = 0;               // Earlier rows are no hits,
  Position excluded = kNoPosition;  // and neither is this one.

  DEMILOG_HOST_DEVICE constexpr Candidate Rate(const pairwise_counts& counts,
                                               Position position) const {
    uint32_t divisor = 1;
    if (ranking == Ranking::kScore || ranking == Ranking::kAni) divisor = WkidDivisor(counts);
    if (ranking == Ranking::kJaccard) divisor = counts.lower + counts.equal + counts.higher;
    if (ranking == Ranking::kContainment) divisor = counts.equal + counts.higher;
    if (ranking == Ranking::kRefContainment) divisor = counts.equal + counts.lower;
    // The counts of a bound may sum past any real divisor. A smaller one keeps it a bound.
    divisor = divisor < 1 ? 1 : divisor > 65536 ? 65536 : divisor;
    return {ranking == Ranking::kOrdinal ? 0 : counts.equal, divisor, position};
  }

  // A strict total order: by equal / divisor (for kScore, equal^3 / divisor^2), then by equal, then
  // by position. Floating point would split some ties and make others.
  DEMILOG_HOST_DEVICE constexpr bool Precedes(Candidate a, Candidate b) const {
    const uint64_t a_cross = static_cast<uint64_t>(a.equal) * b.divisor;
    const uint64_t b_cross = static_cast<uint64_t>(b.equal) * a.divisor;
    __uint128_t a_rank = a_cross;
    __uint128_t b_rank = b_cross;
    if (ranking == Ranking::kScore) {
      a_rank *= a_cross * a.equal;
      b_rank *= b_cross * b.equal;
    }
    if (a_rank != b_rank) return a_rank > b_rank;
    return a.equal != b.equal ? a.equal > b.equal : a.position < b.position;
  }

  // Whether a row with these counts is a hit that precedes `cutoff`. More `equal`, or less `lower`
  // or `higher`, never turns yes into no, so a row may be dropped on bounds of its counts.
  DEMILOG_HOST_DEVICE constexpr bool Admits(const pairwise_counts& counts, Position position,
                                            Candidate cutoff) const {
    return counts.equal >= min_matches && position >= first && position != excluded &&
           uint64_t{counts.equal} << kWkidBits >= min_wkid * WkidDivisor(counts) &&
           Precedes(Rate(counts, position), cutoff);
  }

  // False if no row from `begin` up to `end` can be admitted, whatever its counts.
  DEMILOG_HOST_DEVICE constexpr bool MayAdmitRange(Position begin, Position end, uint32_t buckets,
                                                   Candidate cutoff) const {
    return end > first && min_matches <= buckets &&
           Precedes(Rate({.equal = buckets}, begin), cutoff);
  }
};

}  // namespace demilog
