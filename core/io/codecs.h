// One interface over the decompression libraries.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace demilog {

// Decodes one member (or frame, or stream) of a compressed file, and verifies its checksums.
class Decoder {
 public:
  enum class State : uint8_t { kUnfinished, kFinished, kCorrupt, kWindowTooLarge };

  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  // Refuses data that needs a window of more than 2^bits bytes. Call it before Decode.
  virtual void LimitWindow(int /*bits*/) {}

  // Advances both arguments past what it read and wrote.
  virtual State Decode(std::string_view& input, std::span<char>& output) = 0;
};

struct Codec {
  std::string_view name;
  std::unique_ptr<Decoder> (*make_decoder)();
};

// The codec whose signature starts `bytes`, or null.
const Codec* FindCodec(std::string_view bytes);

}  // namespace demilog
