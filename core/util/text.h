#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace demilog {

// Whether `bytes` is valid UTF-8 with no control characters: safe in a table cell, on a terminal
// and in a log.
bool IsPlainText(std::string_view bytes);

// Makes any bytes plain text. A tab becomes a space, and each other offending byte \xNN.
std::string ToPlainText(std::string_view bytes);

// Plain text in double quotes, for a message. Long text is cut short.
std::string Quote(std::string_view bytes);

// `status`, with "subject: " before its message.
absl::Status About(std::string_view subject, const absl::Status& status);

}  // namespace demilog
