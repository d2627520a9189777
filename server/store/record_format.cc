#include "demilog/server/store/record_format.h"

#include <isa-l/crc.h>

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
  // ISA-L, because conda-forge's Abseil computes this without the processor's help.
  uint32_t crc = UINT32_MAX;
  for (const std::string_view bytes : {name, encoded_labels, registers}) {
    crc = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())),
                      static_cast<int>(bytes.size()), crc);
  }
  return ~crc;
}

}  // namespace demilog::server
