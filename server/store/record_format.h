// How a sketch's fields are stored, in any database.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "demilog/core/sketch/labels.h"

namespace demilog::server {

// A JSON object. The labels must be valid.
std::string EncodeLabels(const Labels& labels);
std::optional<Labels> DecodeLabels(std::string_view json);

uint32_t Checksum(std::string_view name, std::string_view encoded_labels,
                  std::string_view registers);

}  // namespace demilog::server
