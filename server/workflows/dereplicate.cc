#include "demilog/server/workflows/dereplicate.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "absl/status/status_macros.h"
#include "demilog/core/engine/engine.h"
#include "demilog/core/sketch/aligned_ani.h"

namespace demilog::server {
namespace {

// Indexes of the genomes, best first.
std::vector<size_t> ByPreference(std::span<const ClusteredGenome> genomes) {
  std::vector<size_t> order(genomes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](size_t a, size_t b) {
    return std::tie(genomes[b].merit, genomes[b].size, genomes[a].name) <
           std::tie(genomes[a].merit, genomes[a].size, genomes[b].name);
  });
  return order;
}

// Only the pairs of representatives are needed, and none is kept.
class Dereplicator {
 public:
  Dereplicator(const v1::ClusterRequest& request, const Reader& reader,
               std::span<ClusteredGenome> genomes)
      : request_(request), reader_(reader), genomes_(genomes), states_(genomes.size()) {
    ordinals_.reserve(genomes.size());
    for (const ClusteredGenome& genome : genomes) {
      ordinals_.push_back(genome.ordinal);
      least_completeness_ = std::min(least_completeness_, genome.completeness);
    }
  }

  absl::Status Run(Visit<const size_t> report) {
    const std::vector<size_t> order = ByPreference(genomes_);
    std::span<const size_t> left = order;
    for (size_t wanted = 1; !left.empty();) {
      std::vector<size_t> candidates;
      for (size_t i = 0, bytes = 0;
           i < left.size() && candidates.size() < wanted && bytes < kMaxNameBytes; ++i) {
        if (!IsFree(left[i])) continue;
        candidates.push_back(left[i]);
        bytes += genomes_[left[i]].name.size();
      }
      ABSL_ASSIGN_OR_RETURN(const bool is_finished, TryCandidates(candidates));
      wanted = std::clamp<size_t>(is_finished ? wanted * 2 : wanted / 2, 1, kMaxCandidates);
      while (!left.empty() && !IsFree(left.front())) left = left.subspan(1);
      ABSL_RETURN_IF_ERROR(report(assigned_));
    }
    return absl::OkStatus();
  }

 private:
  static constexpr size_t kMaxCandidates = 4096;
  static constexpr size_t kMaxNameBytes = 1 << 20;
  static constexpr uint64_t kMaxWastedPairs = 20'000;
  static constexpr uint8_t kRepeatsToSkip = 16;

  // Most pairs need only this, and it stays in the cache where the genomes do not.
  struct State {
    bool may_move : 1 = true;  // To another representative.
    uint8_t repeats : 7 = 0;
  };

  bool IsFree(size_t genome) const {
    return genomes_[genome].representative == ClusteredGenome::kNone;
  }
  bool IsRepresentative(size_t genome) const { return genomes_[genome].representative == genome; }

  // A query's pairs come by ordinal, so the search starts at the previous one. Ordinals differ by
  // at least as much as their indexes do, which bounds how far it can be.
  size_t IndexOf(uint64_t ordinal, size_t previous) const {
    const size_t first = ordinals_[previous] <= ordinal ? previous : 0;
    const size_t last = first + std::min(ordinal - ordinals_[first], ordinals_.size() - 1 - first);
    const size_t earliest = last - std::min(ordinals_[last] - ordinal, last - first);
    return std::lower_bound(&ordinals_[earliest], &ordinals_[last], ordinal) - ordinals_.data();
  }

  void Assign(size_t genome, size_t representative, double ani, double aligned_ani) {
    if (IsFree(genome)) ++assigned_;
    states_[genome].may_move = request_.assignment() == v1::ASSIGNMENT_NEAREST && ani < 1;
    genomes_[genome].representative = representative;
    genomes_[genome].ani = ani;
    genomes_[genome].aligned_ani = aligned_ani;
  }

  // The pairs of a candidate that an earlier one took are fetched for nothing, and in a large
  // species they are many. Once too many have been, this leaves the rest and returns false.
  absl::StatusOr<bool> TryCandidates(std::span<const size_t> candidates) {
    size_t decided = 0;
    const auto decide_up_to = [&](size_t end) {
      for (; decided < end; ++decided) {
        if (IsFree(candidates[decided])) Assign(candidates[decided], candidates[decided], 1, 1);
      }
    };
    uint64_t wasted_pairs = 0;
    size_t other = 0;
    const absl::Status status =
        reader_.AllPairs(RequestFor(candidates), [&](const OrdinalPair& pair) {
          decide_up_to(pair.query + 1);
          const size_t candidate = candidates[pair.query];
          other = IndexOf(pair.reference, other);
          if (!states_[other].may_move) {
            NoteRepeat(other);
          } else if (IsRepresentative(candidate)) {
            Offer(candidate, other, pair.counts);
          }
          const bool gives_up = !IsRepresentative(candidate) && ++wasted_pairs == kMaxWastedPairs;
          return gives_up ? absl::CancelledError() : absl::OkStatus();
        });
    if (wasted_pairs == kMaxWastedPairs) return false;
    ABSL_RETURN_IF_ERROR(status);
    decide_up_to(candidates.size());
    return true;
  }

  // In a clonal species, thousands of representatives match the same genomes, long since taken. The
  // search is asked to skip those that keep coming back.
  void NoteRepeat(size_t genome) {
    if (states_[genome].repeats == kRepeatsToSkip || skipped_.size() == kMaxSkipped) return;
    if (++states_[genome].repeats == kRepeatsToSkip) skipped_.push_back(ordinals_[genome]);
  }

  // ANI is the containment of the smaller genome, so by itself it would join a phage to its host.
  void Offer(size_t representative, size_t other, const pairwise_counts& counts) {
    const auto [smaller, larger] = std::minmax(genomes_[representative].size, genomes_[other].size);
    if (smaller < request_.min_size_ratio() * larger) return;
    const std::optional<double> ani = estimate_(counts, smaller, larger).ani;
    if (!ani.has_value() || (!IsFree(other) && *ani <= genomes_[other].ani)) return;
    const double completeness =
        genomes_[genomes_[other].size == larger ? other : representative].completeness;
    const double aligned = AlignedAni({*ani}, estimate_.parameters.k, completeness).value;
    if (aligned >= request_.min_aligned_ani()) Assign(other, representative, *ani, aligned);
  }

  v1::AllPairsRequest RequestFor(std::span<const size_t> candidates) {
    v1::AllPairsRequest pairs;
    pairs.set_min_matches(estimate_.min_matches);
    pairs.set_min_ani(LeastKmerAni(request_.min_ani(), request_.min_aligned_ani(),
                                   estimate_.parameters.k, least_completeness_));
    *pairs.mutable_filter() = request_.filter();
    pairs.set_include_earlier(true);
    const auto added = std::ranges::is_sorted_until(skipped_);
    std::sort(added, skipped_.end());
    std::ranges::inplace_merge(skipped_, added);
    pairs.mutable_skipped_references()->Add(skipped_.begin(), skipped_.end());
    for (size_t i = 0; i < candidates.size(); ++i) {
      v1::NumberedSketch& query = *pairs.add_queries();
      query.set_ordinal(i);
      query.set_name(genomes_[candidates[i]].name);
    }
    return pairs;
  }

  const v1::ClusterRequest& request_;
  const Reader& reader_;
  const Estimator estimate_ = reader_.EstimatorFor(request_);
  std::span<ClusteredGenome> genomes_;
  double least_completeness_ = 1;
  size_t assigned_ = 0;
  std::vector<uint64_t> ordinals_;  // Apart from the genomes, so that a search reads little memory.
  std::vector<State> states_;
  std::vector<uint64_t> skipped_;
};

}  // namespace

absl::Status Dereplicate(const v1::ClusterRequest& request, const Reader& reader,
                         std::span<ClusteredGenome> genomes, Visit<const size_t> report) {
  return Dereplicator(request, reader, genomes).Run(report);
}

}  // namespace demilog::server
