#include "demilog/core/io/base_encoder.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "demilog/core/io/base_encoder.cc"
#include "hwy/foreach_target.h"  // Compiles this file once for each instruction set.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace demilog::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

EncodedRun Encode(std::string_view text, uint8_t* codes) {
  const hn::ScalableTag<uint8_t> d;
  const size_t lanes = hn::Lanes(d);
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  EncodedRun run;
  while (true) {
    const size_t left = text.size() - run.length;
    const auto letters = HWY_LIKELY(left >= lanes) ? hn::LoadU(d, bytes + run.length)
                                                   : hn::LoadN(d, bytes + run.length, left);
    const auto code = hn::ShiftRight<1>(letters) & hn::Set(d, 3);
    if (HWY_LIKELY(left >= lanes)) {
      hn::StoreU(code, d, codes + run.length);
    } else {
      hn::StoreN(code, d, codes + run.length, left);
    }
    const auto lower_case = letters | hn::Set(d, 0x20);
    const auto is = [&](char letter) HWY_ATTR { return lower_case == hn::Set(d, letter); };
    const auto is_gc = hn::Or(is('g'), is('c'));
    const auto is_other = hn::Not(hn::Or(hn::Or(is_gc, is('a')), hn::Or(is('t'), is('u'))));
    if (!hn::AllFalse(d, is_other)) {
      const size_t bases = hn::FindKnownFirstTrue(d, is_other);
      return {.length = run.length + bases,
              .gc = run.gc + hn::CountTrue(d, hn::And(is_gc, hn::FirstN(d, bases)))};
    }
    run.length += lanes;
    run.gc += hn::CountTrue(d, is_gc);
  }
}

}  // namespace
}  // namespace demilog::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace demilog {

HWY_EXPORT(Encode);

EncodedRun EncodeBases(std::string_view text, uint8_t* codes) {
  return HWY_DYNAMIC_DISPATCH(Encode)(text, codes);
}

}  // namespace demilog
#endif
