#include "demilog/core/sketch/labels.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_format.h"
#include "demilog/core/util/text.h"

namespace demilog {
namespace {

absl::Status ValidateText(std::string_view what, std::string_view text, size_t max_bytes) {
  if (text.size() > max_bytes) {
    return absl::InvalidArgumentError(absl::StrFormat("the %s %s has %d bytes; the limit is %d",
                                                      what, Quote(text), text.size(), max_bytes));
  }
  if (!IsPlainText(text)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the %s %s has a control character or is not UTF-8", what, Quote(text)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ValidateName(std::string_view name) {
  if (name.empty()) return absl::InvalidArgumentError("the name is empty");
  return ValidateText("name", name, kMaxNameBytes);
}

absl::Status ValidateLabels(const Labels& labels) {
  if (labels.size() > kMaxLabels) {
    return absl::InvalidArgumentError(
        absl::StrFormat("a sketch has %d labels; the limit is %d", labels.size(), kMaxLabels));
  }
  for (const auto& [key, value] : labels) {
    if (key.empty()) return absl::InvalidArgumentError("a label has an empty key");
    ABSL_RETURN_IF_ERROR(ValidateText("label key", key, kMaxLabelKeyBytes));
    ABSL_RETURN_IF_ERROR(ValidateText("label value", value, kMaxLabelValueBytes));
  }
  return absl::OkStatus();
}

}  // namespace demilog
