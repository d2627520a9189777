// From a k-mer to its bucket and score, in both schemes. docs/sketches.md has the formulas.
#pragma once

#include <cstdint>
#include <cuda/std/bit>

#include "demilog/core/numeric/host_device.h"

namespace demilog {

// Sequence reaches a sketcher as codes, one byte each: A=0, C=1, T=2, G=3, so that a complement is
// `code ^ 2`. No k-mer spans a kBreak.
inline constexpr uint8_t kBreak = 4;

// The part of Parameters that a kernel needs.
struct Scoring {
  bool is_cuddl = false;
  int k = 0;
  int mantissa_bits = 0;
  uint64_t seed = 0;

  DEMILOG_HOST_DEVICE constexpr uint64_t Hash(uint64_t canonical_kmer) const {
    uint64_t x = canonical_kmer ^ seed;
    if (is_cuddl) {  // The SplitMix64 finaliser.
      x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
      x = (x ^ x >> 27) * 0x94d049bb133111eb;
      return x ^ x >> 31;
    }
    x = x * ((1 << 21) - 1) - 1;  // Thomas Wang's mixer.
    x = (x ^ x >> 24) * 265;
    x = (x ^ x >> 14) * 21;
    return (x ^ x >> 28) * ((uint64_t{1} << 31) + 1);
  }

  // The hash's leading zeros, then the bits after its leading one, inverted: a smaller hash scores
  // higher. A tier that does not fit wraps around in BBTools and is clamped in cuDDL.
  DEMILOG_HOST_DEVICE constexpr uint16_t Score(uint64_t hash) const {
    const int top_tier = (1 << (16 - mantissa_bits)) - 1;
    const int zeros = cuda::std::countl_zero(hash);
    const int clamp = top_tier < 63 - mantissa_bits ? top_tier : 63 - mantissa_bits;
    const int tier = is_cuddl ? (zeros < clamp ? zeros : clamp) : zeros & top_tier;
    const uint64_t mantissa = ~(hash >> ((63 - mantissa_bits - tier) & 63)) % (1U << mantissa_bits);
    const uint16_t score = tier << mantissa_bits | mantissa;
    return score == 0 ? 1 : score;
  }

  // No hash above this one scores `score` or more.
  DEMILOG_HOST_DEVICE constexpr uint64_t LargestHashReaching(uint16_t score) const {
    constexpr int kLastRegularTier = 30;  // Past it, scores wrap or clamp.
    const int tier = score >> mantissa_bits;
    if (score <= 1) return ~uint64_t{0};
    if (tier > kLastRegularTier) return ~uint64_t{0} >> kLastRegularTier;
    const uint64_t mantissa = score % (1U << mantissa_bits);
    return ~(mantissa << (63 - mantissa_bits)) >> tier;
  }
};

}  // namespace demilog
