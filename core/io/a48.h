// Lines of tab-separated A48 numbers: base 64, highest digit first, with the digits '0' to 'o'.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "demilog/core/sketch/registers.h"

namespace demilog {

size_t CountA48Fields(std::string_view line);

// Adds `offset` to each number but 0, which is an empty register whatever the offset.
absl::StatusOr<Registers> DecodeA48Line(std::string_view line, uint16_t offset);

// Takes `offset` from each register, and ends the line.
void AppendA48Line(RegistersView registers, uint16_t offset, std::string& text);

}  // namespace demilog
