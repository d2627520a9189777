// Small floating-point formats, described by their field widths.
#pragma once

#include <cstdint>
#include <cuda/std/bit>
#include <cuda/std/limits>
#include <cuda/std/type_traits>

#include "demilog/core/numeric/host_device.h"

namespace demilog::numeric {

// A format with no infinity and no NaN: every code is a number. From the highest bit down, a code
// holds the sign (if `kSigned`), the biased exponent and the mantissa.
template <int kExp, int kMant, int kBias, bool kSigned = true>
  requires(kExp >= 1 && kExp <= 7 && kMant >= 1 && kSigned + kExp + kMant <= 16)
struct minifloat {
  using bitwise_type = cuda::std::conditional_t<kSigned + kExp + kMant <= 8, uint8_t, uint16_t>;

  static constexpr int exp = kExp;
  static constexpr int mant = kMant;
  static constexpr int bias = kBias;
  static constexpr bool is_signed = kSigned;
  static constexpr bool has_inf = false;

  // The bits of a float's mantissa that do not fit, and the shift that cuts a random word to them.
  static constexpr int dropped_bits = cuda::std::numeric_limits<float>::digits - 1 - mant;
  static constexpr int sr_shift = 32 - dropped_bits;

  // The exponents of normal numbers. A biased exponent of 0 marks a subnormal.
  static constexpr int biased_exp_min = 1;
  static constexpr int biased_exp_max = (1 << exp) - 1;
  static constexpr int unbiased_exp_min = biased_exp_min - bias;
  static constexpr int unbiased_exp_max = biased_exp_max - bias;

  static constexpr bitwise_type mantissa_mask = (1 << mant) - 1;
  static constexpr bitwise_type exponent_mask = biased_exp_max << mant;
  static constexpr bitwise_type positive_zero_mask = 0;
  static constexpr bitwise_type negative_zero_mask = is_signed ? 1 << (exp + mant) : 0;
  static constexpr bitwise_type one_mask = bias << mant;
  static constexpr bitwise_type set_sign_mask = exponent_mask | mantissa_mask;  // Clears the sign.
  static constexpr bitwise_type data_max_positive_normal_mask = set_sign_mask;
  static constexpr bitwise_type data_max_negative_normal_mask = negative_zero_mask | set_sign_mask;
  static constexpr bitwise_type data_max_positive_subnormal_mask = mantissa_mask;
  static constexpr bitwise_type data_max_negative_subnormal_mask =
      negative_zero_mask | mantissa_mask;

  DEMILOG_HOST_DEVICE static constexpr int exponent_field(bitwise_type code) {
    return (code & exponent_mask) >> mant;
  }
  DEMILOG_HOST_DEVICE static constexpr int mantissa_field(bitwise_type code) {
    return code & mantissa_mask;
  }

  DEMILOG_HOST_DEVICE static constexpr float decode(bitwise_type code) {
    const bool is_normal = exponent_field(code) != 0;
    const int significand = mantissa_field(code) + (is_normal ? 1 << mant : 0);
    const int exponent = is_normal ? exponent_field(code) - bias : unbiased_exp_min;
    const float magnitude = static_cast<float>(significand) * power_of_two(exponent - mant);
    return (code & negative_zero_mask) != 0 ? -magnitude : magnitude;
  }

  // Rounds to the nearest code, ties to the even one. Saturates; NaN gives the largest number.
  DEMILOG_HOST_DEVICE static constexpr bitwise_type encode(float value) {
    const uint64_t code = to_fixed_point(value);
    const uint64_t is_odd = code >> dropped_bits & 1;
    return truncate(value, code + (uint64_t{1} << (dropped_bits - 1)) - 1 + is_odd);
  }

  // Rounds to one of the two nearest codes, so that over uniform `random` the mean is `value`.
  // Saturates like `encode`.
  DEMILOG_HOST_DEVICE static constexpr bitwise_type encode_stochastic(float value,
                                                                      uint32_t random) {
    return truncate(value, to_fixed_point(value) + (random >> sr_shift));
  }

 private:
  static constexpr int kFloatMant = cuda::std::numeric_limits<float>::digits - 1;
  static constexpr int kFloatBias = cuda::std::numeric_limits<float>::max_exponent - 1;
  static constexpr uint32_t kFloatSign = 1U << 31;
  static constexpr uint32_t kFloatInfinity = 0xffU << kFloatMant;

  DEMILOG_HOST_DEVICE static constexpr float power_of_two(int exponent) {
    return cuda::std::bit_cast<float>((exponent + kFloatBias) << kFloatMant);
  }

  // The code of |value|, with `dropped_bits` more bits after the point.
  DEMILOG_HOST_DEVICE static constexpr uint64_t to_fixed_point(float value) {
    const uint32_t bits = cuda::std::bit_cast<uint32_t>(value) & ~kFloatSign;
    const int exponent = static_cast<int>(bits >> kFloatMant) - kFloatBias;
    const uint64_t significand = bits % (1U << kFloatMant) + (1U << kFloatMant);
    if (exponent >= unbiased_exp_min) {
      return (static_cast<uint64_t>(exponent - unbiased_exp_min) << kFloatMant) + significand;
    }
    const int shift = unbiased_exp_min - exponent;
    if (shift > kFloatMant) return 0;
    // A lost bit sets the lowest one, so that a value just above a tie is not taken for the tie.
    return significand >> shift | (significand % (1U << shift) != 0 ? 1 : 0);
  }

  DEMILOG_HOST_DEVICE static constexpr bitwise_type truncate(float value, uint64_t fixed_point) {
    const auto bits = cuda::std::bit_cast<uint32_t>(value);
    if ((bits & ~kFloatSign) > kFloatInfinity) return data_max_positive_normal_mask;
    const uint64_t code = fixed_point >> dropped_bits;
    const bitwise_type magnitude = code < set_sign_mask ? code : set_sign_mask;
    if ((bits & kFloatSign) == 0) return magnitude;
    return is_signed ? magnitude | negative_zero_mask : positive_zero_mask;
  }
};

// FP4: 0, 0.5, 1, 1.5, 2, 3, 4, 6 and their negatives.
using fp4_e2m1 = minifloat<2, 1, 1>;

// The formats of a sketch register, whose exponent is the hash's count of leading zeros.
using register_e5m11 = minifloat<5, 11, 0, false>;
using register_e6m10 = minifloat<6, 10, 0, false>;

}  // namespace demilog::numeric
