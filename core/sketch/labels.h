// What a sketch is called, and the labels that describe it.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace demilog {

using Labels = std::map<std::string, std::string, std::less<>>;

inline constexpr size_t kMaxNameBytes = 4096;
inline constexpr size_t kMaxLabels = 64;
inline constexpr size_t kMaxLabelKeyBytes = 256;
inline constexpr size_t kMaxLabelValueBytes = 4096;

// Names and keys are plain text (see IsPlainText) and not empty. Values are plain text.
absl::Status ValidateName(std::string_view name);
absl::Status ValidateLabels(const Labels& labels);

}  // namespace demilog
