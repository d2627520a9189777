#include "demilog/core/sketch/sketcher.h"

#include <algorithm>
#include <utility>

#include "demilog/core/sketch/kmer_filter.h"

namespace demilog {
namespace {

// Few enough to stay in cache, and to tighten the filter soon after the sketch has filled.
constexpr size_t kCodesPerFlush = 32768;

}  // namespace

Sketcher::Sketcher(const Parameters& parameters, const Blacklist& blacklist)
    : scoring_(parameters.scoring()), blacklist_(blacklist), registers_(parameters.buckets) {}

void Sketcher::Add(std::span<const uint8_t> codes) {
  while (!codes.empty()) {
    const auto part = codes.first(std::min(codes.size(), kCodesPerFlush - pending_.size()));
    pending_.insert(pending_.end(), part.begin(), part.end());
    codes = codes.subspan(part.size());
    if (pending_.size() == kCodesPerFlush) Flush();
  }
}

Registers Sketcher::Finish() && {
  Flush();
  return std::move(registers_);
}

void Sketcher::Flush() {
  if (std::ssize(pending_) < scoring_.k) return;
  std::vector<uint8_t> overlap(pending_.end() - (scoring_.k - 1), pending_.end());
  const uint64_t max_hash = scoring_.LargestHashReaching(std::ranges::min(registers_));
  for (const uint64_t kmer :
       FilterKmers(std::exchange(pending_, std::move(overlap)), scoring_, max_hash)) {
    const uint64_t hash = scoring_.Hash(kmer);
    const uint16_t score = scoring_.Score(hash);
    uint16_t& best = registers_[hash & (registers_.size() - 1)];
    if (score > best && !blacklist_.Contains(kmer)) best = score;
  }
}

}  // namespace demilog
