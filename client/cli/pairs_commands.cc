#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_format.h"
#include "demilog/cli/commands.h"
#include "demilog/cli/distance_matrix.h"
#include "demilog/cli/read_sets.h"
#include "demilog/cli/references.h"
#include "demilog/core/engine/cpu/compare.h"
#include "demilog/core/engine/ranking.h"
#include "demilog/core/util/text.h"

namespace demilog::cli {
namespace {

using VisitPair =
    std::function<absl::Status(size_t query, size_t reference, const pairwise_counts&)>;

// Goes through pairs of the genomes, by query and then by reference, each once.
using ForEachPair = std::function<absl::Status(const VisitPair&)>;

absl::Status PrintMatrix(std::span<const Genome> genomes, const Estimator& estimate,
                         const Options& options, const ForEachPair& for_each) {
  const bool is_phylip = options.table.format == "phylip";
  if (!options.table.columns.empty() || !options.table.show.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("--format ", options.table.format, " has no --columns or --show"));
  }
  if (const size_t limit = is_phylip ? kMaxPhylipGenomes : kMaxHeatMapGenomes;
      genomes.size() > limit) {
    return absl::InvalidArgumentError(
        absl::StrFormat("there are %d genomes, and --format %s takes up to %d; choose fewer",
                        genomes.size(), options.table.format, limit));
  }
  std::vector<std::string> names(genomes.size());
  std::ranges::transform(genomes, names.begin(), &Genome::name);
  const double lowest = std::max(
      options.min_ani, LowestVisibleAni(estimate.parameters, estimate.min_matches, INFINITY));
  DistanceMatrix matrix(std::move(names), 1 - lowest);
  ABSL_RETURN_IF_ERROR(for_each([&](size_t a, size_t b, const pairwise_counts& counts) {
    matrix.SetAni(a, b, estimate(counts, genomes[a].size, genomes[b].size).ani.value_or(0));
    return absl::OkStatus();
  }));
  if (const size_t capped = matrix.capped_pairs(); capped > 0) {
    Tell(absl::StrFormat(
        "%d of %d pairs have no ANI above %.3f, so their distance is capped at %.6f", capped,
        matrix.pairs(), lowest, matrix.cap()));
  }
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Output> output, Output::Open("-"));
  ABSL_RETURN_IF_ERROR(is_phylip ? WritePhylip(matrix, *output) : WriteHeatMap(matrix, *output));
  return output->Close();
}

absl::Status PrintPairs(std::span<const Genome> genomes, const Estimator& estimate,
                        const Options& options, const ForEachPair& for_each) {
  Progress progress("Pairing", genomes.size(), Progress::Unit::kSketches);
  const ForEachPair with_progress = [&](const VisitPair& visit) {
    return for_each([&](size_t a, size_t b, const pairwise_counts& counts) {
      progress.Set(a);
      return visit(a, b, counts);
    });
  };
  if (options.table.format == "phylip" || options.table.format == "html")
    return PrintMatrix(genomes, estimate, options, with_progress);
  return Table::Print(PairColumns(options.table, ShowOf::kBoth), options.table, [&](Table& table) {
    return with_progress([&](size_t a, size_t b, const pairwise_counts& counts) {
      return table.AddRow(PairRow(genomes[a], genomes[b], counts,
                                  estimate(counts, genomes[a].size, genomes[b].size)));
    });
  });
}

absl::Status CompareLocally(std::span<const Registers> sketches, const Criteria& criteria,
                            const VisitPair& visit) {
  constexpr size_t kPairsPerTask = 512;
  const cpu::CompareFunction compare = cpu::ChooseCompare(/*query_has_empty=*/true);
  ThreadPool pool(AvailableCores() - 1);
  std::vector<pairwise_counts> counts(sketches.size());
  for (size_t a = 0; a < sketches.size(); ++a) {
    pool.ParallelFor((sketches.size() - a) / kPairsPerTask + 1, [&](size_t task) {
      const size_t first = a + 1 + task * kPairsPerTask;
      for (size_t b = first; b < std::min(first + kPairsPerTask, sketches.size()); ++b) {
        counts[b] = compare(sketches[a].data(), sketches[b].data(), sketches[a].size());
      }
    });
    for (size_t b = a + 1; b < sketches.size(); ++b) {
      if (criteria.Admits(counts[b], 0, Candidate::Last()))
        ABSL_RETURN_IF_ERROR(visit(a, b, counts[b]));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Pairs(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(auto request, RequestWithThresholds<v1::AllPairsRequest>(options));
  const client::Client client(options.connection);
  ABSL_ASSIGN_OR_RETURN(const RemoteCollection collection, Describe(client, options));
  collection.Pin(request);
  ABSL_ASSIGN_OR_RETURN(const References stored,
                        References::Fetch(client, collection, options, options.table.show));
  UnfilteredReadsWarning().BeforePairing(client, options);
  return PrintPairs(
      stored.genomes(), collection.EstimatorFor(options), options, [&](const VisitPair& visit) {
        return client.AllPairs(request, [&](v1::AllPairsResponse& response) -> absl::Status {
          ABSL_ASSIGN_OR_RETURN(const std::vector<OrdinalPair> pairs,
                                FromProto(std::move(response)));
          for (const auto& [query, reference, counts] : pairs)
            ABSL_RETURN_IF_ERROR(visit(stored.IndexOf(query), stored.IndexOf(reference), counts));
          return absl::OkStatus();
        });
      });
}

absl::Status Dist(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Inputs> inputs, InputsForNew("the comparison", options));
  const Parameters parameters = inputs->target().sketching.parameters;
  std::vector<Genome> genomes;
  std::vector<Registers> sketches;
  std::vector<std::string> unfiltered;
  for (std::vector<InputSketch> batch; !(batch = inputs->NextBatch(1)).empty();) {
    InputSketch& sketch = batch.front();
    genomes.push_back({sketch.name, EstimateCardinality(sketch.registers, parameters),
                       LabelCells(options.table.show, sketch.labels)});
    sketches.push_back(std::move(sketch.registers));
    if (IsUnfilteredReadSet(sketch.labels)) unfiltered.push_back(sketch.name);
  }
  absl::Status status = inputs->Finish();
  if (inputs->has_stopped()) return status;
  inputs = nullptr;  // And its progress bar.
  if (unfiltered.size() > 1) WarnOfUnfilteredReads(unfiltered[0], unfiltered[1]);
  if (genomes.size() == 1)
    Tell("There is only one sketch, and so no pair; --per-record makes one of each record");

  const Estimator estimate = {
      parameters, options.min_matches.value_or(DefaultMinMatches(parameters)), genomes.size()};
  const Criteria criteria = {.min_matches = options.min_ani > 0 ? estimate.min_matches : 0,
                             .min_wkid = WkidThreshold(options.min_ani, parameters.k)};
  status.Update(PrintPairs(genomes, estimate, options, [&](const VisitPair& visit) {
    return CompareLocally(sketches, criteria, visit);
  }));
  return status;
}

}  // namespace demilog::cli
