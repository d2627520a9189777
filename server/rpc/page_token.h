#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "demilog/core/engine/visibility.h"
#include "demilog/core/util/text.h"

namespace demilog::server {

inline constexpr uint32_t kDefaultPageSize = 1000;
inline constexpr uint32_t kMaxPageSize = 10'000;

// Where a listing of sketches goes on. It means the same to every replica and shard.
struct PageToken {
  uint64_t collection_id = 0;
  Revision revision = 0;
  uint64_t next_ordinal = 0;

  std::string Encode() const {
    return absl::StrCat(collection_id, ".", revision, ".", next_ordinal);
  }

  static absl::StatusOr<PageToken> Decode(std::string_view text) {
    const std::vector<std::string_view> parts = absl::StrSplit(text, absl::MaxSplits('.', 2));
    PageToken token;
    if (parts.size() == 3 && absl::SimpleAtoi(parts[0], &token.collection_id) &&
        absl::SimpleAtoi(parts[1], &token.revision) &&
        absl::SimpleAtoi(parts[2], &token.next_ordinal)) {
      return token;
    }
    return absl::InvalidArgumentError(absl::StrCat(Quote(text), " is not a page token"));
  }
};

}  // namespace demilog::server
