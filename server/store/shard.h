#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace demilog::server {

// The CRC-32C of a sketch's name. It is stored, so it never changes.
uint32_t HashName(std::string_view name);

// The sketches whose names hash to `index`, modulo `count`.
struct Shard {
  uint32_t index = 0;
  uint32_t count = 1;

  std::string ToString() const { return absl::StrCat(index, "/", count); }
};

}  // namespace demilog::server
