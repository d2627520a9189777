#include "demilog/server/access/tokens.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "demilog/core/io/input_stream.h"
#include "demilog/proto/channel.h"

namespace demilog::server {
namespace {

constexpr size_t kMinTokenBytes = 16;
constexpr size_t kMaxLineBytes = 8192;

std::array<unsigned char, SHA256_DIGEST_LENGTH> Digest(std::string_view token) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest = {};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

}  // namespace

absl::StatusOr<size_t> Tokens::Reload() {
  ABSL_ASSIGN_OR_RETURN(InputStream file, InputStream::FromFile(path_));
  std::vector<Entry> entries;
  while (true) {
    ABSL_ASSIGN_OR_RETURN(const auto line, file.ReadLine(kMaxLineBytes));
    if (!line.has_value()) break;
    const std::vector<std::string_view> words =
        absl::StrSplit(*line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    if (words.empty() || words[0].starts_with('#')) continue;
    if (words.size() != 2 || (words[0] != "read-only" && words[0] != "read-write") ||
        words[1].size() < kMinTokenBytes || !IsWellFormedToken(words[1])) {
      return absl::InvalidArgumentError(
          absl::StrCat("line ", file.line_number(),
                       " must be read-only or read-write, and then a token of at least ",
                       kMinTokenBytes, " printable ASCII characters"));
    }
    entries.push_back(
        {Digest(words[1]), words[0] == "read-only" ? Access::kReadOnly : Access::kReadWrite});
  }
  const std::lock_guard lock(mutex_);
  entries_ = std::move(entries);
  return entries_.size();
}

Access Tokens::AccessOf(std::string_view token) const {
  const auto digest = Digest(token);
  const std::lock_guard lock(mutex_);
  int access = 0;
  for (const Entry& entry : entries_) {
    const int is_same = CRYPTO_memcmp(entry.digest.data(), digest.data(), digest.size()) == 0;
    access = std::max(access, is_same * static_cast<int>(entry.access));
  }
  return static_cast<Access>(access);
}

}  // namespace demilog::server
