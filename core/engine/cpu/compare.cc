#include "demilog/core/engine/cpu/compare.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "demilog/core/engine/cpu/compare.cc"
#include "hwy/foreach_target.h"  // Compiles this file once for each instruction set.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace demilog::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <bool kCountEmpty>
pairwise_counts Compare(const uint16_t* query, const uint16_t* reference, uint32_t buckets) {
  const hn::ScalableTag<uint16_t> d;
  // A true mask is -1, so subtracting it counts. No lane sees enough buckets to overflow.
  auto same = hn::Zero(d);
  auto not_higher = hn::Zero(d);
  auto empty = hn::Zero(d);
  HWY_UNROLL(4)
  for (size_t at = 0; at < buckets; at += hn::Lanes(d)) {
    const auto q = hn::LoadU(d, query + at);
    const auto r = hn::LoadU(d, reference + at);
    const auto larger = hn::Max(q, r);
    same -= hn::VecFromMask(d, q == r);
    not_higher -= hn::VecFromMask(d, larger == r);
    if constexpr (kCountEmpty) empty -= hn::VecFromMask(d, larger == hn::Zero(d));
  }
  const auto sum = [](auto lanes) HWY_ATTR {
    return hn::ReduceSum(hn::ScalableTag<uint32_t>(), hn::SumsOf2(lanes));
  };
  const uint32_t same_count = sum(same);
  const uint32_t not_higher_count = sum(not_higher);
  const uint32_t both_empty = kCountEmpty ? sum(empty) : 0;
  return {.lower = not_higher_count - same_count,
          .equal = same_count - both_empty,
          .higher = buckets - not_higher_count,
          .both_empty = both_empty};
}

CompareFunction Choose(bool query_has_empty) {
  return query_has_empty ? Compare<true> : Compare<false>;
}

}  // namespace
}  // namespace demilog::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace demilog::cpu {

HWY_EXPORT(Choose);

CompareFunction ChooseCompare(bool query_has_empty) {
  return HWY_DYNAMIC_DISPATCH(Choose)(query_has_empty);
}

}  // namespace demilog::cpu
#endif
