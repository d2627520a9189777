#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "demilog/cli/commands.h"
#include "demilog/cli/read_sets.h"
#include "demilog/cli/references.h"
#include "demilog/core/util/text.h"

namespace demilog::cli {
namespace {

// A representative this many times the size of its median member may hold more than one genome.
constexpr double kSuspectSizeRatio = 1.5;

// Indexes of the genomes, best first: by their last label if `key` is given, and then by size.
absl::StatusOr<std::vector<size_t>> ByPreference(std::span<const Genome> genomes,
                                                 const std::string& key) {
  std::vector<double> merits(genomes.size(), -INFINITY);
  for (size_t i = 0; i < genomes.size() && !key.empty(); ++i) {
    const std::string& value = genomes[i].labels.back();
    if (value.empty() || value == kNoNumber) continue;
    if (absl::SimpleAtod(value, &merits[i]) && std::isfinite(merits[i])) continue;
    return absl::InvalidArgumentError(absl::StrCat("--prefer needs numbers such as 98.5, but ",
                                                   Quote(genomes[i].name), " has ", key, "=",
                                                   Quote(value)));
  }
  if (!key.empty() && !genomes.empty() && std::isinf(std::ranges::max(merits))) {
    return absl::InvalidArgumentError(
        absl::StrCat("no sketch has the label ", Quote(key), " that --prefer names"));
  }
  std::vector<size_t> order(genomes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](size_t a, size_t b) {
    return std::tie(merits[b], genomes[b].size, genomes[a].name) <
           std::tie(merits[a], genomes[a].size, genomes[b].name);
  });
  return order;
}

// In order of preference, each genome that is still free becomes a representative, and takes every
// free genome that can join it. Only the pairs of representatives are needed, and none is kept.
class Dereplicator {
 public:
  struct Assignment {
    size_t representative = SIZE_MAX;
    double ani = 1;
  };

  Dereplicator(const client::Client& client, const RemoteCollection& collection,
               const References& references, const Options& options)
      : client_(client),
        collection_(collection),
        references_(references),
        options_(options),
        estimate_(collection.EstimatorFor(options)),
        assignments_(references.genomes().size()) {}

  absl::StatusOr<std::vector<Assignment>> Run(std::span<const size_t> order) && {
    Progress progress("Clustering", order.size(), Progress::Unit::kSketches);
    const size_t most = kFullBatchBytes / (collection_.parameters.buckets * sizeof(uint16_t) + 128);
    for (size_t next = 0, wanted = 1; next < order.size(); progress.Set(assigned_)) {
      std::vector<size_t> candidates;
      for (; next < order.size() && candidates.size() < wanted; ++next) {
        if (IsFree(order[next])) candidates.push_back(order[next]);
      }
      if (!candidates.empty()) ABSL_RETURN_IF_ERROR(TryCandidates(candidates));
      // The pairs of a candidate that an earlier one of its batch took were fetched for nothing.
      wanted = std::clamp<size_t>(
          4 * wasted_pairs_ > used_pairs_ + 100'000 ? wanted / 2 : wanted * 2, 1, most);
      wasted_pairs_ = used_pairs_ = 0;
    }
    return std::move(assignments_);
  }

 private:
  bool IsFree(size_t genome) const { return assignments_[genome].representative == SIZE_MAX; }

  void Assign(size_t genome, const Assignment& assignment) {
    assignments_[genome] = assignment;
    ++assigned_;
  }

  absl::Status TryCandidates(std::span<const size_t> candidates) {
    ABSL_ASSIGN_OR_RETURN(const v1::AllPairsRequest request, RequestFor(candidates));
    size_t decided = 0;
    const auto decide_up_to = [&](size_t end) {
      for (; decided < end; ++decided) {
        if (IsFree(candidates[decided])) Assign(candidates[decided], {candidates[decided]});
      }
    };
    ABSL_RETURN_IF_ERROR(
        client_.AllPairs(request, [&](v1::AllPairsResponse& response) -> absl::Status {
          ABSL_ASSIGN_OR_RETURN(const std::vector<OrdinalPair> pairs,
                                FromProto(std::move(response)));
          for (const auto& [place, ordinal, counts] : pairs) {
            decide_up_to(place + 1);
            Offer(candidates[place], references_.IndexOf(ordinal), counts);
          }
          return absl::OkStatus();
        }));
    decide_up_to(candidates.size());
    return absl::OkStatus();
  }

  // ANI is the containment of the smaller genome, so by itself it would join a phage to its host.
  void Offer(size_t candidate, size_t other, const pairwise_counts& counts) {
    const bool represents = assignments_[candidate].representative == candidate;
    ++(represents ? used_pairs_ : wasted_pairs_);
    if (!represents || !IsFree(other)) return;
    const auto [smaller, larger] =
        std::minmax(references_.genomes()[candidate].size, references_.genomes()[other].size);
    if (smaller >= options_.min_size_ratio * larger)
      Assign(other, {candidate, estimate_(counts, smaller, larger).ani.value()});
  }

  absl::StatusOr<v1::AllPairsRequest> RequestFor(std::span<const size_t> candidates) {
    ABSL_ASSIGN_OR_RETURN(auto request, RequestWithThresholds<v1::AllPairsRequest>(options_));
    collection_.Pin(request);
    request.set_include_earlier(true);
    std::vector<absl::StatusOr<v1::GetSketchResponse>> stored(candidates.size());
    pool_.ParallelFor(candidates.size(), [&](size_t i) {
      v1::GetSketchRequest get;
      collection_.Pin(get);
      get.set_name(references_.genomes()[candidates[i]].name);
      stored[i] = client_.GetSketch(get);
    });
    for (size_t i = 0; i < stored.size(); ++i) {
      ABSL_RETURN_IF_ERROR(stored[i].status());
      v1::NumberedSketch& query = *request.add_queries();
      query.set_ordinal(i);
      *query.mutable_sketch() = stored[i]->sketch().sketch();
    }
    return request;
  }

  const client::Client& client_;
  const RemoteCollection& collection_;
  const References& references_;
  const Options& options_;
  const Estimator estimate_;
  std::vector<Assignment> assignments_;
  size_t assigned_ = 0;
  uint64_t used_pairs_ = 0;
  uint64_t wasted_pairs_ = 0;
  ThreadPool pool_{7};  // They wait for the server.
};

void Summarise(std::span<const Genome> genomes,
               std::span<const Dereplicator::Assignment> assignments) {
  std::map<size_t, std::vector<double>> member_sizes;
  for (size_t i = 0; i < genomes.size(); ++i) {
    std::vector<double>& sizes = member_sizes[assignments[i].representative];
    if (assignments[i].representative != i) sizes.push_back(genomes[i].size);
  }
  for (auto& [representative, sizes] : member_sizes) {
    if (sizes.empty()) continue;
    std::ranges::sort(sizes);
    const double ratio = genomes[representative].size / sizes[sizes.size() / 2];
    if (ratio < kSuspectSizeRatio) continue;
    Tell(
        absl::StrFormat("warning: %s is %.1f times the size of its median member; if it is "
                        "contaminated, it may join species",
                        Quote(genomes[representative].name), ratio));
  }
  Tell(absl::StrCat(CountSketches(genomes.size()), " in ",
                    Count(member_sizes.size(), "cluster", "clusters")));
}

}  // namespace

absl::Status Cluster(const Options& options) {
  const client::Client client(options.connection);
  ABSL_ASSIGN_OR_RETURN(const RemoteCollection collection, Describe(client, options));
  std::vector<std::string> keys = options.table.show;
  if (!options.prefer.empty()) keys.push_back(options.prefer);
  std::vector<Column> columns = {
      {"name"}, {"representative"}, Number("ani"), Number("size"), Number("representative_size")};
  AddLabelColumns(options.table.show, "", columns);

  return Table::Print(columns, options.table, [&](Table& table) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const References references,
                          References::Fetch(client, collection, options, keys));
    const std::vector<Genome>& genomes = references.genomes();
    ABSL_ASSIGN_OR_RETURN(const std::vector<size_t> order, ByPreference(genomes, options.prefer));
    UnfilteredReadsWarning().BeforePairing(client, options);
    ABSL_ASSIGN_OR_RETURN(const auto assignments,
                          Dereplicator(client, collection, references, options).Run(order));
    Summarise(genomes, assignments);
    for (size_t i = 0; i < genomes.size(); ++i) {
      const Genome& representative = genomes[assignments[i].representative];
      Cells row = {genomes[i].name, representative.name, FormatDecimal(assignments[i].ani),
                   FormatSize(genomes[i].size), FormatSize(representative.size)};
      std::copy_n(genomes[i].labels.begin(), options.table.show.size(), std::back_inserter(row));
      ABSL_RETURN_IF_ERROR(table.AddRow(std::move(row)));
    }
    return absl::OkStatus();
  });
}

}  // namespace demilog::cli
