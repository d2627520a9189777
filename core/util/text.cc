#include "demilog/core/util/text.h"

#include <bit>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace demilog {
namespace {

// The length of the character that starts `bytes`, or 0 if it is malformed or a control.
size_t PlainCharacterLength(std::string_view bytes) {
  const auto lead = static_cast<uint8_t>(bytes[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7f ? 1 : 0;
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > bytes.size()) return 0;
  uint32_t point = lead & (0x7f >> length);
  for (const char next : bytes.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    point = point << 6 | (next & 0x3f);
  }
  // Below these lie the overlong forms and, for two bytes, the C1 controls.
  constexpr uint32_t kLowest[] = {0xa0, 0x800, 0x10000};
  const bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
  return point >= kLowest[length - 2] && point <= 0x10ffff && !is_surrogate ? length : 0;
}

}  // namespace

bool IsPlainText(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t length = PlainCharacterLength(bytes);
    if (length == 0) return false;
    bytes.remove_prefix(length);
  }
  return true;
}

std::string ToPlainText(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const size_t length = PlainCharacterLength(bytes);
    if (length > 0) {
      text += bytes.substr(0, length);
    } else if (bytes[0] == '\t') {
      text += ' ';
    } else {
      absl::StrAppendFormat(&text, "\\x%02X", static_cast<uint8_t>(bytes[0]));
    }
    bytes.remove_prefix(length > 0 ? length : 1);
  }
  return text;
}

std::string Quote(std::string_view bytes) {
  constexpr size_t kLongest = 200;
  return absl::StrCat("\"", ToPlainText(bytes.substr(0, kLongest)),
                      bytes.size() > kLongest ? "...\"" : "\"");
}

absl::Status About(std::string_view subject, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(ToPlainText(subject), ": ", status.message())};
}

}  // namespace demilog
