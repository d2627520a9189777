#include "tests/bench/bench.h"

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "demilog/core/io/sketch_file.h"

namespace demilog::bench {
namespace {

constexpr size_t kQueries = 16384;
constexpr size_t kRowsPerTask = 256;

struct Target {
  std::string_view name;
  bool is_floor;
  double value;
  std::string_view times;  // An earlier figure that `value` is a multiple of.
};

// For an H100, at the default size.
constexpr Target kTargets[] = {
    {"scan_gb_per_s", true, 0.9, "copy_gb_per_s"},
    {"dense_gpairs_per_s", true, 0.85, "logic_ceiling_gpairs_per_s"},
    {"sketch_gpu_gbp_per_s", true, 250},
    {"search_even_qps", true, 200'000},
    {"search_skewed_qps", true, 40'000},
    {"rpc_even_qps", true, 150'000},
    {"rpc_skewed_qps", true, 30'000},
    {"rpc_live_qps", true, 0.8, "rpc_even_qps"},
    {"rpc_single_qps", true, 50'000},
    {"rpc_p50_ms", false, 0.6},
    {"rpc_p99_ms", false, 1.0},
    {"rpc_p99_during_all_pairs_ms", false, 10},
    {"rpc_compare_mpairs_per_s", true, 200},
    {"all_pairs_s", false, 10},
    {"add_s", false, 40},
    {"start_s", false, 12},
    {"device_kb_per_sketch", false, 10},
    {"host_kb_per_sketch", false, 1},
};

void ForEachRow(ThreadPool& pool, size_t rows, absl::FunctionRef<void(size_t)> body) {
  pool.ParallelFor((rows + kRowsPerTask - 1) / kRowsPerTask, [&](size_t task) {
    for (size_t row = task * kRowsPerTask; row < std::min(rows, (task + 1) * kRowsPerTask); ++row)
      body(row);
  });
}

}  // namespace

Workload::Workload(const Settings& settings, bool is_skewed)
    : population{.buckets = settings.buckets, .is_skewed = is_skewed},
      shape(is_skewed ? "skewed" : "even"),
      criteria{.top_k = 10, .min_matches = settings.min_matches},
      references(settings.references),
      queries(kQueries),
      pool_(AvailableCores() - 1) {
  ForEachRow(pool_, references.size(), [&](size_t i) { references[i] = population.Genome(i); });
  ForEachRow(pool_, queries.size(),
             [&](size_t i) { queries[i] = population.Genome(references.size() + i); });
}

Hits Workload::CompareWithAll(RegistersView query) const {
  Hits rows(references.size());
  ForEachRow(pool_, rows.size(), [&](size_t i) {
    rows[i] = {static_cast<Position>(i), CompareRegisters(query, references[i])};
  });
  return rows;
}

void Workload::WriteTsv(const std::string& path) const {
  const Parameters parameters = {.buckets = population.buckets};
  std::ofstream file(path, std::ios::binary);
  std::string header;
  AppendSketchFileHeader({parameters}, header);
  file << header;
  constexpr size_t kRowsAtOnce = 16384;
  for (size_t first = 0; first < references.size(); first += kRowsAtOnce) {
    std::vector<std::string> records(std::min(kRowsAtOnce, references.size() - first));
    ForEachRow(pool_, records.size(), [&](size_t i) {
      AppendSketchRecord({absl::StrCat("g", first + i), {}, references[first + i]}, first + i,
                         parameters, records[i]);
    });
    for (const std::string& record : records) file << record;
  }
  ABSL_QCHECK(file.flush()) << "cannot write " << path;
}

void Report(std::string_view name, double value) {
  static absl::NoDestructor<std::map<std::string, double, std::less<>>> figures;
  figures->emplace(name, value);
  absl::PrintF("%s\t%.*f\n", name, value < 1000 ? 3 : 0, value);
  std::fflush(stdout);
  const auto* target = std::ranges::find(kTargets, name, &Target::name);
  if (target == std::end(kTargets)) return;
  const auto base = figures->find(target->times);
  if (!target->times.empty() && base == figures->end()) return;
  const double bound = target->value * (target->times.empty() ? 1 : base->second);
  const bool is_met = target->is_floor ? value >= bound : value <= bound;
  absl::FPrintF(stderr, "  %s the H100 target of %g\n", is_met ? "meets" : "MISSES", bound);
}

void Verify(bool is_right, std::string_view what) {
  ABSL_QCHECK(is_right) << what << " differs from a scalar comparison";
}

double Quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  return values.at(static_cast<size_t>(fraction * static_cast<double>(values.size() - 1)));
}

}  // namespace demilog::bench
