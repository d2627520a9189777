// Arithmetic on CUDA's float, int and uint vectors of 2, 3 and 4.
#pragma once

#include <vector_types.h>

#include <cuda/std/cmath>
#include <cuda/std/concepts>
#include <cuda/std/tuple>
#include <cuda/std/type_traits>

#include "demilog/core/numeric/host_device.h"
#include "demilog/core/numeric/tuple.h"

namespace demilog::numeric {
namespace internal {

template <class T, class... Candidates>
concept one_of = (cuda::std::same_as<T, Candidates> || ...);

}  // namespace internal

template <class V>
concept float_vector = internal::one_of<V, float2, float3, float4>;

template <class V>
concept any_vector = float_vector<V> || internal::one_of<V, int2, int3, int4, uint2, uint3, uint4>;

template <any_vector V>
using element_t = decltype(V::x);

template <any_vector V>
inline constexpr size_t vector_width = sizeof(V) / sizeof(element_t<V>);

// What can stand beside a V: another V, or a scalar for all its elements. A fraction cannot stand
// beside integers, where it would be cut short without a word.
template <class T, class V>
concept operand_of = any_vector<V> && (cuda::std::same_as<T, V> || cuda::std::integral<T> ||
                                       (cuda::std::floating_point<T> && float_vector<V>));

// The vector type of an operation on A and B.
template <class A, class B>
  requires operand_of<A, B> || operand_of<B, A>
using common_vector_t = cuda::std::conditional_t<any_vector<A>, A, B>;

// Element kIndex of a vector, 0 past its end. A scalar is each of its own elements.
template <size_t kIndex, class T>
DEMILOG_HOST_DEVICE constexpr auto element(const T& value) {
  if constexpr (!any_vector<T>) {
    return value;
  } else if constexpr (kIndex >= vector_width<T>) {
    return element_t<T>{};
  } else if constexpr (kIndex < 2) {
    return kIndex == 0 ? value.x : value.y;
  } else if constexpr (kIndex == 2) {
    return value.z;
  } else {
    return value.w;
  }
}

// The V whose element i is f of element i of each operand, taken as V's element type.
template <any_vector V, class F, class... Operands>
DEMILOG_HOST_DEVICE constexpr V elementwise(F f, const Operands&... operands) {
  const auto results = generate_tuple<vector_width<V>>([&]<size_t kIndex>(index_constant<kIndex>) {
    return f(static_cast<element_t<V>>(element<kIndex>(operands))...);
  });
  return cuda::std::apply([](auto... elements) { return V{elements...}; }, results);
}

// A V from a scalar, which is repeated, or from any vector, which is cut or padded with zeros.
template <any_vector V, class From>
  requires any_vector<From> || cuda::std::is_arithmetic_v<From>
DEMILOG_HOST_DEVICE constexpr V make_vector(const From& from) {
  return elementwise<V>([](auto value) { return value; }, from);
}

// A V from a vector that is one element narrower, and that element.
template <any_vector V, any_vector From, operand_of<V> Last>
  requires(vector_width<From> + 1 == vector_width<V> && !any_vector<Last>)
DEMILOG_HOST_DEVICE constexpr V make_vector(const From& from, Last last) {
  V result = make_vector<V>(from);
  if constexpr (vector_width<V> == 3) {
    result.z = static_cast<element_t<V>>(last);
  } else {
    result.w = static_cast<element_t<V>>(last);
  }
  return result;
}

}  // namespace demilog::numeric

// The operators are global, like the vectors, so that argument-dependent lookup finds them.

#define DEMILOG_VECTOR_OPERATOR(op)                                                       \
  template <class A, class B, class V = demilog::numeric::common_vector_t<A, B>>          \
  DEMILOG_HOST_DEVICE constexpr V operator op(const A& a, const B& b) {                   \
    return demilog::numeric::elementwise<V>([](auto x, auto y) { return x op y; }, a, b); \
  }                                                                                       \
  template <class V, demilog::numeric::operand_of<V> B>                                   \
  DEMILOG_HOST_DEVICE constexpr V& operator op## = (V & a, const B& b) {                  \
    return a = a op b;                                                                    \
  }

DEMILOG_VECTOR_OPERATOR(+)
DEMILOG_VECTOR_OPERATOR(-)
DEMILOG_VECTOR_OPERATOR(*)
DEMILOG_VECTOR_OPERATOR(/)
#undef DEMILOG_VECTOR_OPERATOR

template <demilog::numeric::any_vector V>
DEMILOG_HOST_DEVICE constexpr V operator-(const V& v) {
  return demilog::numeric::elementwise<V>([](auto x) { return -x; }, v);
}

namespace demilog::numeric {

// As with fminf and fmaxf, a NaN loses to a number.
template <class A, class B, class V = common_vector_t<A, B>>
DEMILOG_HOST_DEVICE constexpr V min(const A& a, const B& b) {
  return elementwise<V>([](auto x, auto y) { return y < x || cuda::std::isnan(x) ? y : x; }, a, b);
}

template <class A, class B, class V = common_vector_t<A, B>>
DEMILOG_HOST_DEVICE constexpr V max(const A& a, const B& b) {
  return elementwise<V>([](auto x, auto y) { return x < y || cuda::std::isnan(x) ? y : x; }, a, b);
}

template <any_vector V, operand_of<V> Low, operand_of<V> High>
DEMILOG_HOST_DEVICE constexpr V clamp(const V& v, const Low& low, const High& high) {
  return numeric::min(numeric::max(v, low), high);
}

template <any_vector V>
DEMILOG_HOST_DEVICE constexpr V abs(const V& v) {
  return elementwise<V>([](auto x) { return x > 0 ? x : 0 - x; }, v);
}

template <any_vector V>
DEMILOG_HOST_DEVICE constexpr V floor(const V& v) {
  if constexpr (float_vector<V>) {
    return elementwise<V>([](float x) { return cuda::std::floor(x); }, v);
  } else {
    return v;
  }
}

// v - floor(v), so never negative.
template <any_vector V>
DEMILOG_HOST_DEVICE constexpr V frac(const V& v) {
  return v - numeric::floor(v);
}

// The remainder of a / b, with the sign of a.
template <class A, class B, class V = common_vector_t<A, B>>
DEMILOG_HOST_DEVICE constexpr V fmod(const A& a, const B& b) {
  if constexpr (float_vector<V>) {
    return elementwise<V>([](float x, float y) { return cuda::std::fmod(x, y); }, a, b);
  } else {
    return elementwise<V>([](auto x, auto y) { return x % y; }, a, b);
  }
}

// `from` at t = 0 and `to` at t = 1.
template <float_vector V, operand_of<V> T>
DEMILOG_HOST_DEVICE constexpr V lerp(const V& from, const V& to, const T& t) {
  return from * (1 - t) + to * t;
}

// 0 up to `low`, 1 from `high`, and a smooth cubic between them.
template <float_vector V, operand_of<V> Low, operand_of<V> High>
DEMILOG_HOST_DEVICE constexpr V smoothstep(const Low& low, const High& high, const V& v) {
  const V t = numeric::clamp((v - low) / (high - low), 0, 1);
  return t * t * (3 - 2 * t);
}

template <any_vector V>
DEMILOG_HOST_DEVICE constexpr element_t<V> dot(const V& a, const V& b) {
  const V products = a * b;
  return products.x + products.y + element<2>(products) + element<3>(products);
}

template <any_vector V>
DEMILOG_HOST_DEVICE float length(const V& v) {
  const auto real = make_vector<float4>(v);  // The squares of integers might overflow.
  return cuda::std::sqrt(numeric::dot(real, real));
}

// `v` must not be zero.
template <float_vector V>
DEMILOG_HOST_DEVICE V normalize(const V& v) {
  return v / numeric::length(v);
}

DEMILOG_HOST_DEVICE constexpr float3 cross(const float3& a, const float3& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

// The direction of `incident` after it bounces off a surface. `normal` has length 1.
DEMILOG_HOST_DEVICE constexpr float3 reflect(const float3& incident, const float3& normal) {
  return incident - 2 * numeric::dot(normal, incident) * normal;
}

}  // namespace demilog::numeric
