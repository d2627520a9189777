#pragma once

#include <algorithm>
#include <memory>
#include <random>
#include <string>
#include <utility>

#include "demilog/core/io/input_stream.h"

namespace demilog::testing {

// Gives its bytes a few at a time, as a pipe may.
class TrickleSource final : public ByteSource {
 public:
  TrickleSource(std::string bytes, size_t most)
      : bytes_(std::move(bytes)), most_(most), random_(most) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    const size_t count =
        bytes_.copy(buffer.data(), std::min(buffer.size(), 1 + random_() % most_), at_);
    at_ += count;
    return count;
  }

 private:
  std::string bytes_;
  size_t most_;
  std::minstd_rand random_;
  size_t at_ = 0;
};

inline InputStream Trickle(std::string bytes, size_t most_at_once) {
  return InputStream(std::make_unique<TrickleSource>(std::move(bytes), most_at_once));
}

}  // namespace demilog::testing
