// Known values for core/numeric, as functions that run on the host and in a kernel alike.
#pragma once

#include <cuda_fp4.h>

#include "demilog/core/numeric/minifloat.h"
#include "demilog/core/numeric/tuple.h"
#include "demilog/core/numeric/vector_math.h"
#include "demilog/core/sketch/pairwise_counts.h"

namespace demilog::testing {

// Each case returns the line of its first failed check, or 0. It gets the number 1, which a
// compiler cannot know, so that the code under test really runs.
#define DEMILOG_CASE_CHECK(...) \
  if (const bool holds = (__VA_ARGS__); !holds) return __LINE__

struct Fp4Constants {
  DEMILOG_HOST_DEVICE static int Run(int one) {
    using F = numeric::fp4_e2m1;
    static_assert(cuda::std::is_same_v<F::bitwise_type, uint8_t> && !F::has_inf);
    static_assert(F::exp == 2 && F::mant == 1 && F::bias == 1 && F::sr_shift == 10);
    static_assert(F::unbiased_exp_min == 0 && F::unbiased_exp_max == 2);
    static_assert(F::biased_exp_min == 1 && F::biased_exp_max == 3);
    static_assert(F::positive_zero_mask == 0b0000 && F::negative_zero_mask == 0b1000);
    static_assert(F::one_mask == 0b0010 && F::set_sign_mask == 0b0111);
    static_assert(F::data_max_positive_normal_mask == 0b0111 &&
                  F::data_max_negative_normal_mask == 0b1111);
    static_assert(F::data_max_positive_subnormal_mask == 0b0001 &&
                  F::data_max_negative_subnormal_mask == 0b1001);
    static_assert(F::encode(F::decode(0b1101)) == 0b1101);

    const float values[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};
    for (int code = 0; code < 16; code += one) {
      DEMILOG_CASE_CHECK(F::decode(code) == (code < 8 ? values[code] : -values[code - 8]));
      DEMILOG_CASE_CHECK(F::encode(F::decode(code)) == code);
    }
    return 0;
  }
};

struct RegisterFormats {
  DEMILOG_HOST_DEVICE static int Run(int one) {
    using E5 = numeric::register_e5m11;
    using E6 = numeric::register_e6m10;
    static_assert(E5::mantissa_mask == 0x07ff && E5::exponent_mask == 0xf800);
    static_assert(E6::mantissa_mask == 0x03ff && E6::exponent_mask == 0xfc00);
    DEMILOG_CASE_CHECK(E5::exponent_field(0x1482 * one) == 2 &&
                       E5::mantissa_field(0x1482 * one) == 0x482);
    DEMILOG_CASE_CHECK(E6::exponent_field(0xd404 * one) == 53 &&
                       E6::mantissa_field(0xd404 * one) == 4);
    DEMILOG_CASE_CHECK(E5::decode(0x1400 * one) == 6 &&
                       E5::encode(-3.0F * static_cast<float>(one)) == 0);
    return 0;
  }
};

struct Fp4AgreesWithCuda {
  DEMILOG_HOST_DEVICE static bool EncodesAlike(uint32_t bits) {
    const auto value = cuda::std::bit_cast<float>(bits);
    return numeric::fp4_e2m1::encode(value) ==
           __nv_cvt_float_to_fp4(value, __NV_E2M1, cudaRoundNearest);
  }

  DEMILOG_HOST_DEVICE static int Run(int one) {
    using F = numeric::fp4_e2m1;
    for (int code = 0; code < 16; code += one) {
      const float theirs = __half2float(__half(__nv_cvt_fp4_to_halfraw(code, __NV_E2M1)));
      DEMILOG_CASE_CHECK(cuda::std::bit_cast<uint32_t>(F::decode(code)) ==
                         cuda::std::bit_cast<uint32_t>(theirs));
    }
    // Every code and every midpoint is a multiple of a quarter. Try the floats around each.
    for (int quarters = 1; quarters <= 36; quarters += one) {
      const auto bits = cuda::std::bit_cast<uint32_t>(static_cast<float>(quarters) / 4);
      for (uint32_t near = bits - 3; near <= bits + 3; ++near) {
        DEMILOG_CASE_CHECK(EncodesAlike(near) && EncodesAlike(near | 1U << 31));
      }
    }
    // Every exponent, so zeros, subnormals, infinities and NaNs too.
    for (uint32_t top = 0; top < 1U << 12; top += one) {
      DEMILOG_CASE_CHECK(EncodesAlike(top << 20) && EncodesAlike(top << 20 | 1));
    }
    return 0;
  }
};

struct StochasticRoundingIsUnbiased {
  DEMILOG_HOST_DEVICE static int Run(int one) {
    using F = numeric::fp4_e2m1;
    constexpr uint32_t kDraws =
        4096;  // Evenly spaced, so the mean is right to 1 / kDraws of a step.
    const float values[] = {0.01F, 0.3F, -0.7F, 0.999F, 1.25F, -1.9F, 2, 2.2F, 3.7F, -5.5F};
    for (const float value : values) {
      float sum = 0;
      for (uint32_t i = 0; i < kDraws; i += one)
        sum += F::decode(F::encode_stochastic(value, i << 20));
      DEMILOG_CASE_CHECK(cuda::std::abs(sum / kDraws - value) <= 2.0F / kDraws);
    }
    const uint32_t most = -one;
    DEMILOG_CASE_CHECK(F::encode_stochastic(2.2F, 0) == 0b0100 &&
                       F::encode_stochastic(2.2F, most) == 0b0101);
    DEMILOG_CASE_CHECK(F::encode_stochastic(3, most) == 0b0101 &&
                       F::encode_stochastic(0, most) == 0);
    DEMILOG_CASE_CHECK(F::encode_stochastic(-7, most) == 0b1111);
    return 0;
  }
};

struct TupleGenerators {
  DEMILOG_HOST_DEVICE static constexpr int Run(int one) {
    using cuda::std::tuple;
    const auto square = [&](auto i) { return static_cast<int>(i * i) * one; };
    DEMILOG_CASE_CHECK(numeric::generate_tuple<3>(square) == tuple(0, 1, 4));
    DEMILOG_CASE_CHECK(numeric::generate_tuple<0>(square) == tuple<>());
    DEMILOG_CASE_CHECK(numeric::generate_tuple_for(square, cuda::std::index_sequence<5, 2>()) ==
                       tuple(25, 4));

    int array[2] = {};
    const auto tied = numeric::generate_tie<2>([&](auto i) -> int& { return array[1 - i]; });
    cuda::std::get<0>(tied) = one;
    array[0] = 7;
    DEMILOG_CASE_CHECK(array[1] == 1 && tied == tuple(1, 7));

    tuple<int, char> a = {1, 'a'};
    tuple<int> b = {2};
    const auto joined = numeric::concat_tuple_of_reference(a, b);
    cuda::std::get<2>(joined) = one + 8;
    cuda::std::get<1>(a) = 'z';
    DEMILOG_CASE_CHECK(b == tuple<int>(9) && joined == tuple(1, 'z', 9));
    return 0;
  }
};

struct TupleAlgorithms {
  DEMILOG_HOST_DEVICE static constexpr int Run(int one) {
    using cuda::std::tuple;
    const tuple t(one, 2.5, 'c', 10);
    const auto sum = [](auto... values) { return (values + ...); };
    const auto minus = [](auto x, auto y) { return x - y; };
    DEMILOG_CASE_CHECK(numeric::concat_tuple() == tuple<>());
    DEMILOG_CASE_CHECK(numeric::concat_tuple(tuple<int>(0), tuple<>(), t) ==
                       tuple(0, 1, 2.5, 'c', 10));
    DEMILOG_CASE_CHECK(numeric::transform_tuples([](auto x) { return x * 2; }, t) ==
                       tuple(2, 5.0, 198, 20));
    DEMILOG_CASE_CHECK(numeric::transform_tuples(minus, tuple(5, 7), tuple(one, 4)) == tuple(4, 3));
    DEMILOG_CASE_CHECK(numeric::transform_tuples(sum, tuple(one, 2), tuple(10, 20),
                                                 tuple(100, 200)) == tuple(111, 222));
    DEMILOG_CASE_CHECK(numeric::tuple_reverse(t) == tuple(10, 'c', 2.5, 1));
    DEMILOG_CASE_CHECK(numeric::tuple_slice<1, 3>(t) == tuple(2.5, 'c') &&
                       numeric::tuple_slice<4, 4>(t) == tuple<>());
    DEMILOG_CASE_CHECK(numeric::tuple_reduce<1, 4>(minus, tuple(0, 10, one, 3, 50)) == 6);
    DEMILOG_CASE_CHECK(numeric::tuple_reduce<3, 4>(minus, t) == 10);

    const tuple<int, tuple<int, tuple<int, int>>, tuple<>> nested = {one, {2, {3, 4}}, {}};
    DEMILOG_CASE_CHECK(numeric::unroll_nested_tuple(nested) == tuple(1, 2, 3, 4));
    DEMILOG_CASE_CHECK(numeric::unroll_nested_tuple<1>(nested) == tuple(1, 2, tuple(3, 4)));
    DEMILOG_CASE_CHECK(numeric::unroll_nested_tuple<0>(nested) == nested);
    static_assert(numeric::tuple_depth<int> == 0 && numeric::tuple_depth<tuple<>> == 1);
    static_assert(numeric::tuple_depth<decltype(nested)> == 3);
    static_assert(numeric::is_tuple<decltype(t)&> && !numeric::is_tuple<int>);
    static_assert(numeric::is_nested_tuple<decltype(nested)> &&
                  !numeric::is_nested_tuple<decltype(t)>);
    return 0;
  }
};

// Whether `v` has as many of these as it is wide.
template <numeric::any_vector V>
DEMILOG_HOST_DEVICE bool Is(const V& v, double x, double y, double z = 0, double w = 0) {
  const auto near = [](double a, double b) { return cuda::std::abs(a - b) < 1e-6; };
  constexpr size_t kWidth = numeric::vector_width<V>;
  bool is_right = near(v.x, x) && near(v.y, y);
  if constexpr (kWidth > 2) is_right = is_right && near(v.z, z);
  if constexpr (kWidth > 3) is_right = is_right && near(v.w, w);
  return is_right;
}

template <class V>
struct VectorArithmetic {
  DEMILOG_HOST_DEVICE static int Run(int one) {
    const V a = numeric::make_vector<V>(int4{6 * one, 8, 12, 24});
    const V b = numeric::make_vector<V>(float4{3, 2, 4, 6});
    DEMILOG_CASE_CHECK(Is(numeric::make_vector<V>(one), 1, 1, 1, 1) &&
                       Is(numeric::make_vector<V>(uint2{5, 6}), 5, 6, 0, 0));
    DEMILOG_CASE_CHECK(Is(a + b, 9, 10, 16, 30) && Is(a + 1, 7, 9, 13, 25) &&
                       Is(1 + a, 7, 9, 13, 25));
    DEMILOG_CASE_CHECK(Is(a - b, 3, 6, 8, 18) && Is(a - 1, 5, 7, 11, 23) &&
                       Is(30 - a, 24, 22, 18, 6));
    DEMILOG_CASE_CHECK(Is(a * b, 18, 16, 48, 144) && Is(a * 2, 12, 16, 24, 48) &&
                       Is(2 * b, 6, 4, 8, 12));
    DEMILOG_CASE_CHECK(Is(a / b, 2, 4, 3, 4) && Is(a / 2, 3, 4, 6, 12) && Is(24 / a, 4, 3, 2, 1));
    DEMILOG_CASE_CHECK(Is(-a + 30, 24, 22, 18, 6));
    V c = a;
    DEMILOG_CASE_CHECK(Is(c += b, 9, 10, 16, 30) && Is(c -= 1, 8, 9, 15, 29) &&
                       Is(c *= b, 24, 18, 60, 174));
    DEMILOG_CASE_CHECK(Is(c /= 6, 4, 3, 10, 29) && Is(c += 2, 6, 5, 12, 31) &&
                       Is(c -= b, 3, 3, 8, 25));
    DEMILOG_CASE_CHECK(Is(c *= 12, 36, 36, 96, 300) && Is(c /= b, 12, 18, 24, 50));
    DEMILOG_CASE_CHECK(Is(numeric::min(a, 3 * b), 6, 6, 12, 18) &&
                       Is(numeric::max(7, a), 7, 8, 12, 24));
    DEMILOG_CASE_CHECK(Is(numeric::clamp(a, 7, 20), 7, 8, 12, 20) &&
                       Is(numeric::clamp(a, b, b + 5), 6, 7, 9, 11));
    DEMILOG_CASE_CHECK(Is(numeric::abs(a), 6, 8, 12, 24) && Is(numeric::fmod(a, 5), 1, 3, 2, 4));
    DEMILOG_CASE_CHECK(Is(numeric::floor(a), 6, 8, 12, 24) && Is(numeric::frac(a), 0, 0, 0, 0));
    constexpr size_t kWidth = numeric::vector_width<V>;
    DEMILOG_CASE_CHECK(numeric::dot(a, b) == (kWidth == 2 ? 34 : kWidth == 3 ? 82 : 226));
    DEMILOG_CASE_CHECK(numeric::length(numeric::make_vector<V>(int4{3 * one, 4, 12, 84})) ==
                       (kWidth == 2   ? 5
                        : kWidth == 3 ? 13
                                      : 85));
    return 0;
  }
};

struct VectorFunctions {
  DEMILOG_HOST_DEVICE static int Run(int one) {
    const float4 v = float4{-1.25F, 2.75F, 0, -3} * one;
    DEMILOG_CASE_CHECK(Is(numeric::make_vector<float3>(int2{one, 2}, 0.5), 1, 2, 0.5));
    DEMILOG_CASE_CHECK(
        Is(numeric::make_vector<int4>(numeric::make_vector<float3>(v), 9), -1, 2, 0, 9));
    DEMILOG_CASE_CHECK(Is(-v, 1.25, -2.75, 0, 3) && Is(numeric::abs(v), 1.25, 2.75, 0, 3));
    DEMILOG_CASE_CHECK(Is(numeric::abs(int3{-one, 0, 5}), 1, 0, 5));
    DEMILOG_CASE_CHECK(Is(numeric::floor(v), -2, 2, 0, -3) &&
                       Is(numeric::frac(v), 0.75, 0.75, 0, 0));
    DEMILOG_CASE_CHECK(Is(numeric::fmod(v, float4{1, 2, 3, 2}), -0.25, 0.75, 0, -1));
    const float2 gaps = {cuda::std::numeric_limits<float>::quiet_NaN(), v.y};
    DEMILOG_CASE_CHECK(Is(numeric::min(gaps, 1), 1, 1) && Is(numeric::max(1, gaps), 1, 2.75));
    DEMILOG_CASE_CHECK(Is(numeric::lerp(v, v + 8, 0.25), 0.75, 4.75, 2, -1));
    DEMILOG_CASE_CHECK(Is(numeric::smoothstep(-1, 3, v + 1), 0.09228515625, 1, 0.5, 0));
    DEMILOG_CASE_CHECK(Is(numeric::normalize(float2{3, -4} * one), 0.6, -0.8));
    DEMILOG_CASE_CHECK(Is(numeric::cross(float3{1, 2, 3} * one, {4, 5, 6}), -3, 6, -3));
    DEMILOG_CASE_CHECK(Is(numeric::reflect(float3{1, -2, 3} * one, {0, 1, 0}), 1, 2, 3));
    static_assert(!numeric::operand_of<float, int2> && !numeric::operand_of<float3, float2>);
    return 0;
  }
};

struct PairwiseCountsAlgebra {
  DEMILOG_HOST_DEVICE static constexpr int Run(int one) {
    pairwise_counts counts;
    DEMILOG_CASE_CHECK(counts == pairwise_counts{0, 0, 0, 0});
    counts += {static_cast<uint32_t>(one), 2, 3, 4};
    DEMILOG_CASE_CHECK(counts + pairwise_counts{10, 20, 30, 40} == pairwise_counts{11, 22, 33, 44});
    DEMILOG_CASE_CHECK(counts.mirrored() == pairwise_counts{3, 2, 1, 4} &&
                       counts.mirrored() != counts);
    static_assert(noexcept(counts += counts) && noexcept(counts + counts));
    static_assert(noexcept(counts == counts.mirrored()));
    return 0;
  }
};

static_assert(TupleGenerators::Run(1) == 0 && TupleAlgorithms::Run(1) == 0 &&
              PairwiseCountsAlgebra::Run(1) == 0);

// Calls X(name, case) for each.
#define DEMILOG_FOR_EACH_CASE(X)                                \
  X(Fp4Constants, Fp4Constants)                                 \
  X(RegisterFormats, RegisterFormats)                           \
  X(Fp4AgreesWithCuda, Fp4AgreesWithCuda)                       \
  X(StochasticRoundingIsUnbiased, StochasticRoundingIsUnbiased) \
  X(TupleGenerators, TupleGenerators)                           \
  X(TupleAlgorithms, TupleAlgorithms)                           \
  X(Float2, VectorArithmetic<float2>)                           \
  X(Float3, VectorArithmetic<float3>)                           \
  X(Float4, VectorArithmetic<float4>)                           \
  X(Int2, VectorArithmetic<int2>)                               \
  X(Int3, VectorArithmetic<int3>)                               \
  X(Int4, VectorArithmetic<int4>)                               \
  X(Uint2, VectorArithmetic<uint2>)                             \
  X(Uint3, VectorArithmetic<uint3>)                             \
  X(Uint4, VectorArithmetic<uint4>)                             \
  X(VectorFunctions, VectorFunctions)                           \
  X(PairwiseCountsAlgebra, PairwiseCountsAlgebra)

}  // namespace demilog::testing
