#include "demilog/core/sketch/blacklist.h"

#include <openssl/sha.h>

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace demilog {

absl::StatusOr<Blacklist> Blacklist::FromKmers(std::vector<uint64_t> kmers) {
  std::ranges::sort(kmers);
  kmers.erase(std::ranges::unique(kmers).begin(), kmers.end());
  if (kmers.size() > kMaxKmers) {
    return absl::InvalidArgumentError(
        absl::StrCat("the blacklist has more than ", kMaxKmers, " k-mers, which is the limit"));
  }
  Blacklist blacklist;
  blacklist.kmers_ = std::move(kmers);
  return blacklist;
}

absl::StatusOr<Blacklist> Blacklist::FromBytes(std::string_view bytes) {
  if (bytes.size() % sizeof(uint64_t) != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("a blacklist has 8 bytes for each k-mer, but this one has ", bytes.size()));
  }
  std::vector<uint64_t> kmers(bytes.size() / sizeof(uint64_t));
  std::ranges::copy(bytes, reinterpret_cast<char*>(kmers.data()));
  return FromKmers(std::move(kmers));
}

bool Blacklist::Contains(uint64_t kmer) const { return std::ranges::binary_search(kmers_, kmer); }

std::string_view Blacklist::bytes() const {
  return {reinterpret_cast<const char*>(kmers_.data()), kmers_.size() * sizeof(uint64_t)};
}

std::string Blacklist::digest() const {
  if (kmers_.empty()) return "";
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(kmers_.data()), bytes().size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

}  // namespace demilog
