#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace demilog {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Fills some of `buffer` and says how much: 0 only at the end.
  virtual absl::StatusOr<size_t> Read(std::span<char> buffer) = 0;
};

// Buffers a ByteSource. A view that it returns lasts until the next Peek or ReadLine.
class InputStream {
 public:
  explicit InputStream(std::unique_ptr<ByteSource> source);

  // The bytes as they are. "-" is standard input.
  static absl::StatusOr<InputStream> FromFile(const std::string& path);
  static InputStream FromString(std::string bytes);

  // Calls `meter` with the size of each later read from the source. Its error becomes the read's.
  void Meter(std::function<absl::Status(size_t)> meter) { meter_ = std::move(meter); }

  // The unread bytes at hand: at least `count`, unless the stream ends first.
  absl::StatusOr<std::string_view> Peek(size_t count = 1);
  void Skip(size_t count) { begin_ += count; }

  // The next line, less its LF, CR LF or CR and any byte order mark. Nothing at the end.
  absl::StatusOr<std::optional<std::string_view>> ReadLine(size_t max_bytes);

  // The number, from 1, of the line that ReadLine last read or refused.
  uint64_t line_number() const { return line_number_; }

 private:
  std::unique_ptr<ByteSource> source_;
  std::function<absl::Status(size_t)> meter_;
  std::vector<char> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool exhausted_ = false;
  uint64_t line_number_ = 0;
};

}  // namespace demilog
