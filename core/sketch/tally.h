#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "demilog/core/sketch/blacklist.h"
#include "demilog/core/sketch/registers.h"
#include "demilog/core/sketch/scoring.h"

namespace demilog {

// For each bucket, how many windows had the score that its register holds.
using Observations = std::vector<uint16_t>;
inline constexpr uint32_t kMaxObservations = UINT16_MAX;  // Counts stop here.

// A sketch with its observations.
struct Tally {
  explicit Tally(uint32_t buckets) : registers(buckets), observations(buckets) {}

  uint32_t BucketOf(uint64_t hash) const { return hash & (registers.size() - 1); }

  void Observe(uint32_t bucket, uint16_t score, uint32_t times) {
    if (score < registers[bucket]) return;
    const uint32_t before = score == registers[bucket] ? observations[bucket] : 0;
    registers[bucket] = score;
    observations[bucket] = std::min(before + times, kMaxObservations);
  }

  // Observes each of these canonical k-mers once, unless it is on the blacklist.
  void ObserveKmers(std::span<const uint64_t> kmers, const Scoring& scoring,
                    const Blacklist& blacklist);

  // No k-mer with a larger hash can change the tally.
  uint64_t LargestUsefulHash(const Scoring& scoring) const {
    return scoring.LargestHashReaching(std::ranges::min(registers));
  }

  bool operator==(const Tally&) const = default;

  Registers registers;
  Observations observations;
};

// How deeply a read set covers a reference: the median of the query's observations over the equal
// registers. The query has the reference's buckets, or a multiple. Nothing if none is equal.
std::optional<double> MedianDepth(RegistersView query, std::span<const uint16_t> observations,
                                  RegistersView reference);

}  // namespace demilog
