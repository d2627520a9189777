#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "demilog/core/sketch/scoring.h"

namespace demilog {

// Whose hash and score a sketch uses. Registers of different schemes cannot be compared.
enum class Scheme : uint8_t { kBbtools, kCuddl };

std::string_view SchemeName(Scheme scheme);
absl::StatusOr<Scheme> ParseScheme(std::string_view name);

inline constexpr int kMaxK = 31;
inline constexpr uint32_t kMinBuckets = 256;
inline constexpr uint32_t kMaxBuckets = 65536;

// Everything that decides a genome's registers. The defaults are BBTools'.
struct Parameters {
  Scheme scheme = Scheme::kBbtools;
  int k = 25;
  uint32_t buckets = 2048;
  int exponent = 5;  // Bits of a register that hold its tier: 5 or 6.
  int64_t seed = 12345;
  std::string blacklist_digest;  // Blacklist::digest(), or empty for none.

  static Parameters DefaultsOf(Scheme scheme);

  int mantissa_bits() const;
  Scoring scoring() const;

  bool operator==(const Parameters&) const = default;
};

// What each has where they differ, such as "k=21" and "k=25".
std::pair<std::string, std::string> DescribeDifference(const Parameters& a, const Parameters& b);

// InvalidArgument names the first value that is out of range.
absl::Status Validate(const Parameters& parameters);

// OK if a sketch made with `actual` can be compared with those made with `wanted`, as it is or
// folded. The error calls them `subject` and `target`, and gives both values.
absl::Status CheckFoldable(std::string_view subject, const Parameters& actual,
                           std::string_view target, const Parameters& wanted);

}  // namespace demilog
