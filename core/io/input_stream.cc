#include "demilog/core/io/input_stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace demilog {
namespace {

constexpr size_t kBufferBytes = 128 << 10;

class FileSource final : public ByteSource {
 public:
  explicit FileSource(int descriptor) : descriptor_(descriptor) {}
  FileSource(const FileSource&) = delete;
  FileSource& operator=(const FileSource&) = delete;
  ~FileSource() override { close(descriptor_); }

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor_, buffer.data(), buffer.size()));
    if (count < 0) return absl::ErrnoToStatus(errno, "cannot read the file");
    return count;
  }

 private:
  int descriptor_;
};

class StringSource final : public ByteSource {
 public:
  explicit StringSource(std::string bytes) : bytes_(std::move(bytes)) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    const size_t count = bytes_.copy(buffer.data(), buffer.size(), position_);
    position_ += count;
    return count;
  }

 private:
  std::string bytes_;
  size_t position_ = 0;
};

// Two memchr calls are far faster than find_first_of.
size_t FindLineEnd(std::string_view text, size_t from) {
  const size_t line_feed = text.find('\n', from);
  return std::min(line_feed, text.substr(0, line_feed).find('\r', from));
}

}  // namespace

InputStream::InputStream(std::unique_ptr<ByteSource> source)
    : source_(std::move(source)), buffer_(kBufferBytes) {}

absl::StatusOr<InputStream> InputStream::FromFile(const std::string& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot open the file");
  return InputStream(std::make_unique<FileSource>(descriptor));
}

InputStream InputStream::FromString(std::string bytes) {
  return InputStream(std::make_unique<StringSource>(std::move(bytes)));
}

absl::StatusOr<std::string_view> InputStream::Peek(size_t count) {
  while (end_ - begin_ < count && !exhausted_) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    if (buffer_.size() < 2 * count) buffer_.resize(4 * count);
    ABSL_ASSIGN_OR_RETURN(const size_t added, source_->Read(std::span(buffer_).subspan(end_)));
    if (meter_) ABSL_RETURN_IF_ERROR(meter_(added));
    end_ += added;
    exhausted_ = added == 0;
  }
  return std::string_view(buffer_.data() + begin_, end_ - begin_);
}

absl::StatusOr<std::optional<std::string_view>> InputStream::ReadLine(size_t max_bytes) {
  ABSL_ASSIGN_OR_RETURN(std::string_view text, Peek());
  if (text.empty()) return std::nullopt;
  ++line_number_;
  size_t length = std::min(FindLineEnd(text, 0), text.size());
  // Look one byte past the line's end, which may be the first half of CR LF.
  while (length + 1 >= text.size() && length <= max_bytes && !exhausted_) {
    ABSL_ASSIGN_OR_RETURN(text, Peek(text.size() + 1));
    length = std::min(FindLineEnd(text, length), text.size());
  }
  if (length > max_bytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("line ", line_number_, " is longer than the limit of ", max_bytes, " bytes"));
  }
  Skip(std::min(text.size(), length + (text.substr(length).starts_with("\r\n") ? 2 : 1)));
  return absl::StripPrefix(text.substr(0, length), kByteOrderMark);
}

}  // namespace demilog
