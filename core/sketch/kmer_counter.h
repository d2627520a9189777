#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "demilog/core/sketch/parameters.h"
#include "demilog/core/sketch/tally.h"

namespace demilog {

// Sketches only the k-mers that are seen often enough, exactly and in one pass. Thread-compatible.
//
// It counts the k-mers that could still win a bucket. If those outgrow its capacity, it gives up
// the lowest tier of scores. That changes no register that ends above the tier, and Finish fails if
// any does not.
class KmerCounter {
 public:
  // Without `min_count`, Finish chooses one. `blacklist` must outlive the counter.
  KmerCounter(const Parameters& parameters, const Blacklist& blacklist,
              std::optional<uint32_t> min_count, size_t capacity);

  // About 110 MB of counts, or up to four times that for the largest sketches.
  static size_t DefaultCapacity(uint32_t buckets);

  void Count(std::span<const uint64_t> kmers);

  // No k-mer with a larger hash needs counting.
  uint64_t LargestUsefulHash() const;

  // The one that was given, or the one that suits what has been counted.
  uint32_t MinCount() const;

  absl::StatusOr<Tally> Finish() const;

 private:
  bool CanWin(uint64_t hash) const;
  void MakeRoom();

  Scoring scoring_;
  const Blacklist& blacklist_;
  std::optional<uint32_t> min_count_;
  size_t capacity_;
  Registers proven_;          // Of the k-mers that have reached min_count_.
  uint32_t floor_ = 0;        // Lower scores have been given up.
  size_t next_sweep_ = 4096;  // The size at which k-mers that have lost are next erased.
  absl::flat_hash_map<uint64_t, uint16_t> counts_;  // By hash, which no two k-mers share.
};

}  // namespace demilog
