#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace demilog::server {

enum class Access : uint8_t { kNone, kReadOnly, kReadWrite };

// The bearer tokens of a file, each on a line after "read-only" or "read-write". Only their digests
// are kept, and no message quotes the file. Thread-safe.
class Tokens {
 public:
  explicit Tokens(std::string path) : path_(std::move(path)) {}

  // Reads the file, and returns how many tokens it has. After an error the old ones still hold.
  absl::StatusOr<size_t> Reload();

  // Takes the same time whichever token it is, and however much of one is right.
  Access AccessOf(std::string_view token) const;

 private:
  struct Entry {
    std::array<unsigned char, 32> digest;
    Access access;
  };

  const std::string path_;
  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace demilog::server
