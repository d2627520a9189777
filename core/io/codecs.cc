#include "demilog/core/io/codecs.h"

#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <cstring>

namespace demilog {
namespace {

using State = Decoder::State;

State StateOf(bool is_finished, bool is_sound) {
  if (is_finished) return State::kFinished;
  return is_sound ? State::kUnfinished : State::kCorrupt;
}

// Calls `step` on a stream that has zlib's four fields, as three of these libraries' streams do.
template <class Stream>
int Advance(Stream& stream, std::string_view& input, std::span<char>& output, auto step) {
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(input.data()));
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(output.data());
  stream.avail_out = output.size();
  const int result = step(&stream);
  // After an error, ISA-L may hand back more than it was given.
  input.remove_prefix(input.size() - std::min<size_t>(stream.avail_in, input.size()));
  output = output.last(stream.avail_out);
  return result;
}

class GzipDecoder final : public Decoder {
 public:
  GzipDecoder() {
    isal_inflate_init(&stream_);
    stream_.crc_flag = ISAL_GZIP;
  }

  State Decode(std::string_view& input, std::span<char>& output) override {
    const bool is_sound = Advance(stream_, input, output, isal_inflate) == ISAL_DECOMP_OK;
    return StateOf(is_sound && stream_.block_state == ISAL_BLOCK_FINISH, is_sound);
  }

 private:
  inflate_state stream_ = {};
};

class Bzip2Decoder final : public Decoder {
 public:
  Bzip2Decoder() { BZ2_bzDecompressInit(&stream_, 0, 0); }
  ~Bzip2Decoder() override { BZ2_bzDecompressEnd(&stream_); }

  State Decode(std::string_view& input, std::span<char>& output) override {
    const int result = Advance(stream_, input, output, BZ2_bzDecompress);
    return StateOf(result == BZ_STREAM_END, result == BZ_OK);
  }

 private:
  bz_stream stream_ = {};
};

class XzDecoder final : public Decoder {
 public:
  XzDecoder() : is_ready_(lzma_stream_decoder(&stream_, UINT64_MAX, 0) == LZMA_OK) {}
  ~XzDecoder() override { lzma_end(&stream_); }

  void LimitWindow(int bits) override {
    constexpr uint64_t kOverhead = 1 << 20;
    lzma_memlimit_set(&stream_, (uint64_t{1} << bits) + kOverhead);
  }

  State Decode(std::string_view& input, std::span<char>& output) override {
    if (!is_ready_) return State::kCorrupt;
    const int result =
        Advance(stream_, input, output, [](lzma_stream* s) { return lzma_code(s, LZMA_RUN); });
    if (result == LZMA_MEMLIMIT_ERROR) return State::kWindowTooLarge;
    return StateOf(result == LZMA_STREAM_END, result == LZMA_OK || result == LZMA_BUF_ERROR);
  }

 private:
  lzma_stream stream_ = {};
  bool is_ready_;
};

class ZstdDecoder final : public Decoder {
 public:
  ~ZstdDecoder() override { ZSTD_freeDCtx(context_); }

  void LimitWindow(int bits) override {
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, bits);
  }

  State Decode(std::string_view& input, std::span<char>& output) override {
    ZSTD_inBuffer in = {.src = input.data(), .size = input.size(), .pos = 0};
    ZSTD_outBuffer out = {.dst = output.data(), .size = output.size(), .pos = 0};
    const size_t result = ZSTD_decompressStream(context_, &out, &in);
    input.remove_prefix(in.pos);
    output = output.subspan(out.pos);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge) {
      return State::kWindowTooLarge;
    }
    return StateOf(result == 0, ZSTD_isError(result) == 0);
  }

 private:
  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

template <class T>
std::unique_ptr<Decoder> Make() {
  return std::make_unique<T>();
}

bool IsZstd(std::string_view bytes) {
  uint32_t magic = 0;
  if (bytes.size() >= sizeof(magic)) std::memcpy(&magic, bytes.data(), sizeof(magic));
  return magic == ZSTD_MAGICNUMBER ||
         (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

bool IsBzip2(std::string_view bytes) {
  // The magic is plain letters, so also ask for the start of a block or of the stream's end.
  return bytes.starts_with("BZh") && bytes.size() > 4 && (bytes[4] == '1' || bytes[4] == '\x17');
}

}  // namespace

const Codec* FindCodec(std::string_view bytes) {
  static constexpr Codec kGzip = {"gzip", Make<GzipDecoder>};
  static constexpr Codec kBzip2 = {"bzip2", Make<Bzip2Decoder>};
  static constexpr Codec kXz = {"xz", Make<XzDecoder>};
  static constexpr Codec kZstd = {"zstd", Make<ZstdDecoder>};
  if (bytes.starts_with("\x1f\x8b")) return &kGzip;
  if (bytes.starts_with("\3757zXZ")) return &kXz;
  if (IsBzip2(bytes)) return &kBzip2;
  return IsZstd(bytes) ? &kZstd : nullptr;
}

}  // namespace demilog
