#include "demilog/core/engine/cuda/forest_passes.h"

#include <algorithm>

#include "demilog/core/engine/cuda/cuda_forest.h"

namespace demilog::gpu {
namespace {

// Every twig of a pass may be a lead of every query, so this bounds a query's scratch.
constexpr uint32_t kMaxPassTwigs = 1 << 18;

// A few twigs give a cutoff that spares most of the next ones. Later rounds rule out nearly every
// lead, so their warps take more.
constexpr LeadRound kRounds[] = {{true, 0, 4, 1, 2},
                                 {true, 4, 64, 2, 1},
                                 {true, 64, kFrontLeads, 16, 1},
                                 {false, 0, UINT32_MAX, 32, 1}};

// A small batch leaves most of the device idle, so it is sooner done in fewer and wider rounds.
constexpr uint32_t kFewQueries = 64;
constexpr LeadRound kRoundsForFew[] = {
    {true, 0, 8, 1, 16}, {true, 8, kFrontLeads, 1, 2}, {false, 0, UINT32_MAX, 4, 1}};

std::span<const LeadRound> RoundsFor(uint32_t queries) {
  if (queries < kFewQueries) return kRoundsForFew;
  return kRounds;
}

template <class T>
T* Carve(std::span<std::byte>& scratch, size_t count) {
  T* part = reinterpret_cast<T*>(scratch.data());
  scratch = scratch.subspan(count * sizeof(T));
  return part;
}

}  // namespace

ForestPasses::ForestPasses(const Snapshot& snapshot) : buckets_(snapshot.buckets) {
  for (const Snapshot::Part& part : snapshot.parts) {
    if (!part.segment->is_forest()) continue;
    const CudaForest& forest = CudaForest::Of(*part.segment);
    for (const forest::GroveView& grove : forest.groves()) {
      if (passes_.empty() || passes_.back().grove_count == kMaxPassGroves ||
          passes_.back().twig_count + grove.twig_count > kMaxPassTwigs) {
        passes_.push_back({.first_grove = static_cast<uint32_t>(groves_.size())});
      }
      Pass& pass = passes_.back();
      ++pass.grove_count;
      pass.twig_count += grove.twig_count;
      pass.counter_bytes =
          std::max(pass.counter_bytes, forest::CounterBytes(grove.node_count, grove.twig_count));
      common_.lead_capacity = std::max(common_.lead_capacity, pass.twig_count);
      groves_.push_back({grove, forest.device_facts(), part.first, part.rows});
    }
  }
}

// The count of leads takes a lead's room, which keeps what follows it aligned.
size_t ForestPasses::scratch_bytes_per_query() const {
  if (empty()) return 0;
  return buckets_ * sizeof(uint16_t) + (kFrontLeads + common_.lead_capacity + 1) * sizeof(Lead);
}

void ForestPasses::Prepare(Lane& lane, std::span<std::byte>& scratch, SearchRound& round) {
  if (empty()) return;
  const Lane::Staged<PassGrove> staged = lane.Stage<PassGrove>(groves_.size());
  std::ranges::copy(groves_, staged.host.begin());
  common_.groves = staged.device;
  const size_t queries = round.query_count;
  round.registers = Carve<uint16_t>(scratch, queries * buckets_);
  common_.fronts = Carve<Lead>(scratch, queries * kFrontLeads);
  common_.leads = Carve<Lead>(scratch, queries * common_.lead_capacity);
  common_.lead_counts = reinterpret_cast<uint32_t*>(Carve<Lead>(scratch, queries));
}

void ForestPasses::Launch(const SearchRound& round, Queue queue) const {
  if (empty()) return;
  UnpackQueriesAsync(round, queue);
  for (const Pass& own : passes_) {
    ForestPass pass = common_;
    pass.groves += own.first_grove;
    pass.grove_count = own.grove_count;
    pass.counter_bytes = own.counter_bytes;
    ListLeadsAsync(round, pass, queue);
    for (LeadRound leads : RoundsFor(round.query_count)) {
      leads.end = std::min(leads.end, own.twig_count);
      if (leads.end <= (leads.is_front ? leads.begin : kFrontLeads)) break;
      if (!leads.is_front) PruneLeadsAsync(round, pass, queue);
      FollowLeadsAsync(round, pass, leads, queue);
      SelectBestAsync(round, queue);
    }
  }
}

}  // namespace demilog::gpu
