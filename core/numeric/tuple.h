// Compile-time algorithms over cuda::std::tuple.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cuda/std/tuple>
#include <cuda/std/type_traits>
#include <cuda/std/utility>

#include "demilog/core/numeric/host_device.h"

namespace demilog::numeric {

// What generators are called with: an index that is usable as a template argument.
template <size_t kIndex>
using index_constant = cuda::std::integral_constant<size_t, kIndex>;

namespace internal {

template <class T>
inline constexpr int depth = 0;
template <class... Ts>
inline constexpr int depth<cuda::std::tuple<Ts...>> =
    1 + std::max({0, depth<cuda::std::remove_cvref_t<Ts>>...});

template <class Tuple>
inline constexpr size_t size = cuda::std::tuple_size_v<cuda::std::remove_cvref_t<Tuple>>;

}  // namespace internal

// How deeply tuples nest in T: 0 for anything else, 1 for a flat tuple.
template <class T>
inline constexpr int tuple_depth = internal::depth<cuda::std::remove_cvref_t<T>>;

template <class T>
concept is_tuple = tuple_depth<T> >= 1;

template <class T>
concept is_nested_tuple = tuple_depth<T> >= 2;

// The tuple of f(i) for each index of the sequence, evaluated in order.
template <class F, size_t... kIndices>
DEMILOG_HOST_DEVICE constexpr auto generate_tuple_for(
    [[maybe_unused]] F&& f, cuda::std::index_sequence<kIndices...> /*indices*/) {
  using Result = cuda::std::tuple<cuda::std::decay_t<decltype(f(index_constant<kIndices>{}))>...>;
  return Result{f(index_constant<kIndices>{})...};
}

// The tuple of f(0) to f(kCount - 1).
template <size_t kCount, class F>
DEMILOG_HOST_DEVICE constexpr auto generate_tuple(F&& f) {
  return generate_tuple_for(f, cuda::std::make_index_sequence<kCount>{});
}

// The tuple of the references that f(0) to f(kCount - 1) return.
template <size_t kCount, class F>
DEMILOG_HOST_DEVICE constexpr auto generate_tie(F&& f) {
  return [&]<size_t... kIndices>(cuda::std::index_sequence<kIndices...>) {
    return cuda::std::tie(f(index_constant<kIndices>{})...);
  }(cuda::std::make_index_sequence<kCount>{});
}

// References to the elements of all the tuples, in order.
template <is_tuple... Tuples>
DEMILOG_HOST_DEVICE constexpr auto concat_tuple_of_reference(Tuples&... tuples) {
  [[maybe_unused]] const auto tie = [](auto&... elements) { return cuda::std::tie(elements...); };
  return cuda::std::tuple_cat(cuda::std::apply(tie, tuples)...);
}

// The tuple of f(a[i]), f(a[i], b[i]) and so on, over tuples of one size.
template <class F, is_tuple First, is_tuple... Others>
  requires((internal::size<First> == internal::size<Others>) && ...)
DEMILOG_HOST_DEVICE constexpr auto transform_tuples(F&& f, const First& first,
                                                    const Others&... others) {
  return generate_tuple<internal::size<First>>([&]<size_t kIndex>(index_constant<kIndex>) {
    return f(cuda::std::get<kIndex>(first), cuda::std::get<kIndex>(others)...);
  });
}

// Copies of the elements from kBegin up to, but not including, kEnd.
template <size_t kBegin, size_t kEnd, is_tuple Tuple>
  requires(kBegin <= kEnd && kEnd <= internal::size<Tuple>)
DEMILOG_HOST_DEVICE constexpr auto tuple_slice(const Tuple& tuple) {
  return generate_tuple<kEnd - kBegin>([&]<size_t kIndex>(index_constant<kIndex>) {
    return cuda::std::get<kBegin + kIndex>(tuple);
  });
}

// Copies of the elements of all the tuples, in order.
template <is_tuple... Tuples>
DEMILOG_HOST_DEVICE constexpr auto concat_tuple(const Tuples&... tuples) {
  return cuda::std::tuple_cat(tuple_slice<0, internal::size<Tuples>>(tuples)...);
}

template <is_tuple Tuple>
DEMILOG_HOST_DEVICE constexpr auto tuple_reverse(const Tuple& tuple) {
  return generate_tuple<internal::size<Tuple>>([&]<size_t kIndex>(index_constant<kIndex>) {
    return cuda::std::get<internal::size<Tuple> - 1 - kIndex>(tuple);
  });
}

// Folds the elements from kBegin up to kEnd, from the left: f(f(a, b), c).
template <size_t kBegin, size_t kEnd, class F, is_tuple Tuple>
  requires(kBegin < kEnd && kEnd <= internal::size<Tuple>)
DEMILOG_HOST_DEVICE constexpr auto tuple_reduce([[maybe_unused]] F&& f, const Tuple& tuple) {
  if constexpr (kBegin + 1 == kEnd) {
    return cuda::std::get<kBegin>(tuple);
  } else {
    return f(tuple_reduce<kBegin, kEnd - 1>(f, tuple), cuda::std::get<kEnd - 1>(tuple));
  }
}

// Replaces inner tuples by their elements, kDepth levels down. A negative depth flattens fully.
template <int kDepth = -1, is_tuple Tuple>
DEMILOG_HOST_DEVICE constexpr auto unroll_nested_tuple(const Tuple& tuple) {
  const auto unroll = []<class Element>(const Element& element) {
    if constexpr (is_tuple<Element> && kDepth != 0) {
      return unroll_nested_tuple<kDepth - 1>(element);
    } else {
      return cuda::std::tuple<Element>(element);
    }
  };
  return cuda::std::apply([](const auto&... parts) { return concat_tuple(parts...); },
                          transform_tuples(unroll, tuple));
}

}  // namespace demilog::numeric
