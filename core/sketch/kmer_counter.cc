#include "demilog/core/sketch/kmer_counter.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "absl/strings/str_cat.h"

namespace demilog {

KmerCounter::KmerCounter(const Parameters& parameters, const Blacklist& blacklist,
                         std::optional<uint32_t> min_count, size_t capacity)
    : scoring_(parameters.scoring()),
      blacklist_(blacklist),
      min_count_(min_count),
      capacity_(capacity),
      proven_(parameters.buckets) {}

size_t KmerCounter::DefaultCapacity(uint32_t buckets) {
  return std::max<size_t>(3'500'000, size_t{buckets} * 200);
}

void KmerCounter::Count(std::span<const uint64_t> kmers) {
  for (const uint64_t kmer : kmers) {
    const uint64_t hash = scoring_.Hash(kmer);
    if (!CanWin(hash) || blacklist_.Contains(kmer)) continue;
    uint16_t& count = counts_[hash];
    if (count < kMaxObservations) ++count;
    if (count == min_count_) proven_[hash & (proven_.size() - 1)] = scoring_.Score(hash);
    if (counts_.size() > std::min(next_sweep_, capacity_)) MakeRoom();
  }
}

uint64_t KmerCounter::LargestUsefulHash() const {
  return scoring_.LargestHashReaching(std::max<uint32_t>(floor_, std::ranges::min(proven_)));
}

// Errors recur in proportion to the depth, and true k-mers are seen about that often, so the square
// root lies between them at any depth.
uint32_t KmerCounter::MinCount() const {
  if (min_count_.has_value()) return *min_count_;
  std::vector<uint64_t> windows(kMaxObservations + 1);  // Those whose k-mers have each count.
  for (const auto& [hash, count] : counts_) windows[count] += count;
  std::partial_sum(windows.begin(), windows.end(), windows.begin());
  const auto depth = std::ranges::lower_bound(windows, (windows.back() + 1) / 2) - windows.begin();
  return std::max(1, static_cast<int>(std::ceil(std::sqrt(depth) / 2)));
}

absl::StatusOr<Tally> KmerCounter::Finish() const {
  const uint32_t min_count = MinCount();
  Tally tally(proven_.size());
  for (const auto& [hash, count] : counts_) {
    if (count >= min_count) tally.Observe(tally.BucketOf(hash), scoring_.Score(hash), count);
  }
  if (std::ranges::min(tally.registers) >= floor_) return tally;
  return absl::ResourceExhaustedError(
      absl::StrCat("too few k-mers are seen ", min_count, " times to find them by counting ",
                   capacity_, " at once, which is the limit; use a lower minimum count"));
}

bool KmerCounter::CanWin(uint64_t hash) const {
  return scoring_.Score(hash) >= std::max<uint32_t>(floor_, proven_[hash & (proven_.size() - 1)]);
}

void KmerCounter::MakeRoom() {
  const auto sweep = [this] {
    absl::erase_if(counts_, [this](const auto& entry) { return !CanWin(entry.first); });
  };
  sweep();
  // Sweeping again for only a little room would take quadratic time.
  const size_t most = min_count_.has_value() ? capacity_ / 4 * 3 : capacity_;
  while (counts_.size() > most) {
    floor_ += 1 << scoring_.mantissa_bits;
    sweep();
  }
  next_sweep_ = std::max(next_sweep_, 2 * counts_.size());
}

}  // namespace demilog
