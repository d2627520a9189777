#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace demilog {

// Canonical k-mers that are left out of sketches. Immutable.
class Blacklist {
 public:
  // So that a list fits in one message. BBTools' own has 5,944.
  static constexpr size_t kMaxKmers = 400'000;

  Blacklist() = default;
  static absl::StatusOr<Blacklist> FromKmers(std::vector<uint64_t> kmers);
  static absl::StatusOr<Blacklist> FromBytes(std::string_view bytes);

  bool Contains(uint64_t kmer) const;

  // The k-mers in rising order, as little-endian 64-bit words.
  std::string_view bytes() const;

  // The SHA-256 of bytes(), in hexadecimal. Empty for an empty list.
  std::string digest() const;

 private:
  std::vector<uint64_t> kmers_;
};

}  // namespace demilog
