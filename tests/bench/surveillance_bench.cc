#include "tests/bench/surveillance_bench.h"

#include <future>
#include <thread>

#include "absl/strings/str_cat.h"
#include "demilog/client/client.h"
#include "tests/bench/load.h"

namespace demilog::bench {
namespace {

void PutGenomes(const client::Client& client, std::string_view prefix,
                std::span<const Registers> genomes, size_t first) {
  v1::PutSketchesRequest request;
  request.set_collection(kCollection);
  for (const Registers& genome : genomes) {
    v1::NewSketch& item = *request.add_sketches();
    item.set_name(absl::StrCat(prefix, first++));
    FillSketch(genome, item.mutable_sketch());
  }
  OrDie(client.PutSketches(request));
}

struct CodeRun {
  double seconds = 0;
  double first_row_seconds = 0;
  std::vector<std::string> nearest;  // The name of each sketch's nearest.
};

CodeRun TimeCodes(const client::Client& client) {
  v1::CodeRequest request;
  request.set_collection(kCollection);
  CodeRun run;
  const Stopwatch watch;
  ABSL_QCHECK_OK(client.Code(request, [&](const v1::CodeResponse& response) {
    if (run.nearest.empty()) run.first_row_seconds = watch.Seconds();
    for (const v1::CodeRow& row : response.rows()) run.nearest.push_back(row.nearest());
    return absl::OkStatus();
  }));
  run.seconds = watch.Seconds();
  return run;
}

// The name of the nearest of the first `rows` references that has a comparable size.
std::string ScanForNearest(const Workload& workload, RegistersView genome, size_t rows) {
  const Criteria criteria = {.ranking = Ranking::kAni,
                             .min_matches = DefaultMinMatches({.buckets = workload.buckets})};
  Candidate best = Candidate::Last();
  for (const auto& [row, counts] : workload.CompareWithAll(genome)) {
    const auto [fewer, more] = std::minmax(counts.lower, counts.higher);
    if (row < rows && 5 * (counts.equal + fewer) >= 2 * (counts.equal + more) &&
        criteria.Admits(counts, row, best))
      best = criteria.Rate(counts, row);
  }
  return best.position == kNoPosition ? "" : absl::StrCat("g", uint64_t{best.position});
}

}  // namespace

void MeasureCodes(const std::string& address, const Workload& workload) {
  constexpr size_t kDay = 1000;
  constexpr size_t kPerPut = 25;
  const client::Client client({address});
  const size_t rows = workload.references.size();
  const auto [seconds, first_row_seconds, nearest] = TimeCodes(client);
  Verify(nearest.size() == rows, "the number of codes");
  for (size_t row = rows / 8; row < rows; row += rows / 8) {
    Verify(nearest[row] == ScanForNearest(workload, workload.references[row], row),
           "a coded sketch's nearest");
  }
  Report("code_archive_s", seconds);
  Report("code_archive_first_row_s", first_row_seconds);

  // A day later, the forest has long since settled.
  while (!OrDie(client.GetStatus()).forest_settled())
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  for (size_t first = 0; first < kDay; first += kPerPut) {
    PutGenomes(client, "day", std::span(workload.queries).subspan(first, kPerPut), first);
  }
  const CodeRun day = TimeCodes(client);
  Verify(day.nearest.size() == kDay &&
             day.nearest[0] == ScanForNearest(workload, workload.queries[0], rows),
         "a day's codes");
  Report("code_day_s", day.seconds);
}

// Every 10 ms, ten puts are due. The first of them is a copy of a standing query, so it must match.
void MeasureWatch(const std::string& address, const Settings& settings, const Workload& workload) {
  constexpr size_t kPerPut = 10;
  constexpr double kMinAni = 0.9999;
  const size_t standing = std::min<size_t>(1000, 2'048'000 / workload.buckets);
  const auto puts = static_cast<size_t>(100 * settings.seconds);
  std::vector<Registers> genomes(puts * kPerPut);
  for (size_t i = 0; i < genomes.size(); ++i) {
    genomes[i] =
        workload.queries[i % kPerPut == 0 ? i / kPerPut % standing
                                          : standing + i % (workload.queries.size() - standing)];
  }
  v1::WatchRequest request;
  request.set_collection(kCollection);
  request.set_min_ani(kMinAni);
  for (const Registers& query : std::span(workload.queries).first(standing))
    request.add_queries()->set_registers(AsBytes(query));

  const Stopwatch watch;
  std::vector<double> heard;  // When each put's first match came.
  std::promise<void> watching;
  std::jthread watcher([&, has_begun = false]() mutable {
    const auto take = [&](const v1::WatchResponse& response) {
      if (!std::exchange(has_begun, true)) watching.set_value();
      for (const v1::WatchRow& row : response.rows()) {
        const size_t number = std::stoul(row.reference().name().substr(std::size("watched") - 1));
        if (number != heard.size() * kPerPut) continue;
        heard.push_back(watch.Seconds());
        Verify(FromProto(row.counts()) ==
                   CompareRegisters(workload.queries[row.query_index()], genomes[number]),
               "a match");
      }
      return heard.size() < puts ? absl::OkStatus() : absl::CancelledError();
    };
    const absl::Status status = client::Client({address}).Watch(request, take);
    ABSL_QCHECK(absl::IsCancelled(status)) << status;
  });
  watching.get_future().wait();

  const client::Client client({address});
  std::vector<double> acknowledged;
  const double start = watch.Seconds();
  while (acknowledged.size() < puts) {
    // A writer that is late sends all that is due at once.
    const size_t done = acknowledged.size();
    const size_t due =
        std::min({puts, done + 8, static_cast<size_t>(100 * (watch.Seconds() - start))});
    if (due == done) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      continue;
    }
    PutGenomes(client, "watched",
               std::span(genomes).subspan(done * kPerPut, (due - done) * kPerPut), done * kPerPut);
    acknowledged.resize(due, watch.Seconds());
  }
  watcher.join();
  std::vector<double> delays(puts);
  for (size_t i = 0; i < puts; ++i) delays[i] = heard[i] - acknowledged[i];
  Report("watch_puts_per_s", static_cast<double>(genomes.size()) / (acknowledged.back() - start));
  Report("watch_p50_ms", 1e3 * Quantile(delays, 0.5));
  Report("watch_max_ms", 1e3 * Quantile(delays, 1));
}

}  // namespace demilog::bench
