#include "demilog/core/engine/cuda/search_batch.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "demilog/core/engine/cuda/cuda_segment.h"

namespace demilog::gpu {
namespace {

constexpr size_t kMaxRoundSegments = 256;

// From this many queries on, one segment fills the device. Searching it in a round of its own gives
// every query a cutoff, with which the later rounds skip most comparisons.
constexpr size_t kQueriesThatFillDevice = 64;

struct Batch {
  std::span<const Query> queries;
  uint32_t max_top_k = 0;
  size_t hits = 0;
};

// The scratch that a query needs beside its list.
constexpr size_t kDenseListBytes = kMaxRoundSegments * sizeof(uint32_t);

Batch TakeBatch(const Snapshot& snapshot, std::span<const Query> queries, Lane& lane) {
  const size_t largest_part = std::ranges::max(snapshot.parts, {}, &Snapshot::Part::rows).rows;
  size_t input = snapshot.parts.size() * sizeof(DeviceSegment) + 2 * Lane::kAlignment;
  Batch batch;
  for (const Query& query : queries) {
    const Batch larger = {queries.first(batch.queries.size() + 1),
                          std::max(batch.max_top_k, query.criteria.top_k),
                          batch.hits + query.criteria.top_k};
    const size_t count = larger.queries.size();
    input += snapshot.buckets * sizeof(uint16_t) + sizeof(DeviceQuery) +
             query.filter.size * sizeof(uint64_t) + Lane::kAlignment;
    const size_t output = larger.hits * sizeof(uint4) + count * sizeof(uint32_t);
    const size_t scratch =
        count * ((largest_part + larger.max_top_k) * sizeof(Candidate) + kDenseListBytes);
    const bool fits =
        std::max(input, output) <= lane.staging_bytes() && scratch <= lane.scratch().size();
    if (!fits && count > 1) break;
    batch = larger;
  }
  return batch;
}

DeviceQuery* StageQueries(const Snapshot& snapshot, std::span<const Query> queries, Lane& lane) {
  std::vector<Row> rows;
  rows.reserve(queries.size());
  for (const Query& query : queries) rows.push_back(StageOperand(query.sketch, snapshot, lane));

  const Lane::Staged<DeviceQuery> staged = lane.Stage<DeviceQuery>(queries.size());
  FilterView filter;
  uint32_t first_hit = 0;
  for (size_t i = 0; i < queries.size(); ++i) {
    const Query& query = queries[i];
    // The queries of a request share one filter.
    if (i == 0 || query.filter.words != queries[i - 1].filter.words) {
      const Lane::Staged<uint64_t> words = lane.Stage<uint64_t>(query.filter.size);
      std::copy_n(query.filter.words, query.filter.size, words.host.begin());
      filter = {words.device, query.filter.size};
    }
    staged.host[i] = {rows[i], query.criteria, query.revision, filter, first_hit};
    first_hit += query.criteria.top_k;
  }
  return staged.device;
}

void LaunchRounds(const Snapshot& snapshot, const SearchRound& all, uint32_t max_top_k,
                  Queue queue) {
  for (size_t next = 0; next < snapshot.parts.size();) {
    const bool goes_alone = next == 0 && all.query_count >= kQueriesThatFillDevice;
    SearchRound round = all;
    round.segments += next;
    round.segment_count = 0;
    size_t room = all.list_capacity - max_top_k;
    uint32_t max_indexed_rows = 0;
    do {
      const Snapshot::Part& part = snapshot.parts[next++];
      room -= part.rows;
      if (part.segment->has_index()) max_indexed_rows = std::max(max_indexed_rows, part.rows);
      ++round.segment_count;
    } while (!goes_alone && next < snapshot.parts.size() && snapshot.parts[next].rows <= room &&
             round.segment_count < kMaxRoundSegments);
    SearchIndexesAsync(round, max_indexed_rows, queue);
    SearchDenseAsync(round, queue);
    SelectBestAsync(round, queue);
  }
}

}  // namespace

absl::Status SearchBatch(const Snapshot& snapshot, std::span<const Query> queries, Lane& lane,
                         std::vector<Hits>& results) {
  const Batch batch = TakeBatch(snapshot, queries, lane);
  const size_t count = batch.queries.size();
  DeviceQuery* device_queries = StageQueries(snapshot, batch.queries, lane);
  const Lane::Staged<DeviceSegment> segments = lane.Stage<DeviceSegment>(snapshot.parts.size());
  std::ranges::transform(snapshot.parts, segments.host.begin(), CudaSegment::View);
  const std::span<std::byte> lists = lane.scratch().subspan(count * kDenseListBytes);
  const SearchRound all = {.buckets = snapshot.buckets,
                           .queries = device_queries,
                           .query_count = static_cast<uint32_t>(count),
                           .segments = segments.device,
                           .segment_count = static_cast<uint32_t>(snapshot.parts.size()),
                           .dense_queries = reinterpret_cast<uint32_t*>(lane.scratch().data()),
                           .lists = reinterpret_cast<Candidate*>(lists.data()),
                           .list_capacity = lists.size() / sizeof(Candidate) / count};
  auto* found = reinterpret_cast<uint4*>(lane.output());
  auto* found_counts = reinterpret_cast<uint32_t*>(found + batch.hits);

  ABSL_RETURN_IF_ERROR(lane.Upload());
  LaunchRounds(snapshot, all, batch.max_top_k, lane.queue());
  ReportHitsAsync(all, batch.max_top_k, found_counts, found, lane.queue());
  ABSL_RETURN_IF_ERROR(lane.Wait());

  for (size_t i = 0; i < count; found += queries[i++].criteria.top_k) {
    Hits& hits = results.emplace_back();
    hits.reserve(found_counts[i]);
    for (const auto [position, lower, equal, higher] : std::span(found, found_counts[i])) {
      hits.push_back({position, {lower, equal, higher, snapshot.buckets - lower - equal - higher}});
    }
    std::ranges::sort(hits, HitOrder{queries[i].criteria});
  }
  return absl::OkStatus();
}

}  // namespace demilog::gpu
