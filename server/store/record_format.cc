#include "demilog/server/store/record_format.h"

#include "absl/crc/crc32c.h"
#include "nlohmann/json.hpp"

namespace demilog::server {

std::string EncodeLabels(const Labels& labels) { return nlohmann::json(labels).dump(); }

std::optional<Labels> DecodeLabels(std::string_view json) {
  const auto object = nlohmann::json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!object.is_object()) return std::nullopt;
  Labels labels;
  for (const auto& [key, value] : object.items()) {
    if (!value.is_string()) return std::nullopt;
    labels[key] = value;
  }
  return labels;
}

uint32_t Checksum(std::string_view name, std::string_view encoded_labels,
                  std::string_view registers) {
  const absl::crc32c_t text = absl::ExtendCrc32c(absl::ComputeCrc32c(name), encoded_labels);
  return static_cast<uint32_t>(absl::ExtendCrc32c(text, registers));
}

}  // namespace demilog::server
