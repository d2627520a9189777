#pragma once

#include <ostream>
#include <source_location>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "demilog/core/sketch/pairwise_counts.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace demilog {

inline std::ostream& operator<<(std::ostream& out, const pairwise_counts& counts) {
  return out << counts.lower << "/" << counts.equal << "/" << counts.higher << "/"
             << counts.both_empty;
}

namespace testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using Code = absl::StatusCode;

// conda-forge's Abseil is built without its own matchers.
inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <class T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER_P(IsOkAndHolds, value, "") { return arg.ok() && *arg == value; }

// Matches an error with this code, whose message has this text.
MATCHER_P2(Fails, code, text, "") {
  const absl::Status status = StatusOf(arg);
  *result_listener << status;
  return status.code() == code && absl::StrContains(status.message(), text);
}

// Ends the test unless the status is OK. Unlike an ASSERT, it works in a helper that returns a
// value.
inline void Must(const absl::Status& status,
                 std::source_location at = std::source_location::current()) {
  if (status.ok()) return;
  throw std::runtime_error(absl::StrCat(at.file_name(), ":", at.line(), ": ", status.ToString()));
}

template <class T>
T Must(absl::StatusOr<T> result, std::source_location at = std::source_location::current()) {
  Must(result.status(), at);
  return *std::move(result);
}

}  // namespace testing
}  // namespace demilog
