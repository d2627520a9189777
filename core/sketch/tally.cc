#include "demilog/core/sketch/tally.h"

namespace demilog {

void Tally::ObserveKmers(std::span<const uint64_t> kmers, const Scoring& scoring,
                         const Blacklist& blacklist) {
  for (const uint64_t kmer : kmers) {
    const uint64_t hash = scoring.Hash(kmer);
    const uint16_t score = scoring.Score(hash);
    const uint32_t bucket = BucketOf(hash);
    if (score >= registers[bucket] && !blacklist.Contains(kmer)) Observe(bucket, score, 1);
  }
}

std::optional<double> MedianDepth(RegistersView query, std::span<const uint16_t> observations,
                                  RegistersView reference) {
  Tally folded(reference.size());
  for (size_t i = 0; i < query.size(); ++i) {
    folded.Observe(folded.BucketOf(i), query[i], observations[i]);
  }
  Observations shared;
  for (size_t i = 0; i < reference.size(); ++i) {
    if (reference[i] != 0 && reference[i] == folded.registers[i]) {
      shared.push_back(folded.observations[i]);
    }
  }
  if (shared.empty()) return std::nullopt;
  std::ranges::sort(shared);
  return (shared[(shared.size() - 1) / 2] + shared[shared.size() / 2]) / 2.0;
}

}  // namespace demilog
