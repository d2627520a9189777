// The launchers of the kernels that read forests. kernels.h says how launchers behave.
//
// A search takes a snapshot's groves in passes. A pass lists as leads the twigs that the groves'
// indexes cannot rule out. It then follows the most promising leads in a few short rounds, each of
// which raises the cutoff, and the rest in a last round.
#pragma once

#include "demilog/core/engine/cuda/kernels.h"
#include "demilog/core/engine/forest/grove.h"

namespace demilog::gpu {

inline constexpr uint32_t kMaxPassGroves = 64;

// So many of a query's leads are put in order of promise.
inline constexpr uint32_t kFrontLeads = 1024;

// Its counts are in grains, rounded up. A grain is one bucket unless there are more than 2,048.
struct Lead {
  static constexpr uint32_t kMovedToFront = 4095;  // As `most_equal`.
  static constexpr uint32_t kManyGains = 1023;     // This many or more.
  static constexpr uint32_t kPromises = 1024;

  DEMILOG_HOST_DEVICE static constexpr uint32_t Grain(uint32_t buckets) {
    return (buckets + 2047) / 2048;
  }

  uint64_t grove : 6;
  uint64_t twig : 16;
  uint64_t gains : 10;
  uint64_t node_gains : 10;
  uint64_t most_equal : 12;
  uint64_t promise : 10;
};

struct PassGrove {
  forest::GroveView view;
  FactsView facts;  // These three are its forest's.
  Position first;
  uint32_t rows;
};

struct ForestPass {
  const PassGrove* groves;
  uint32_t grove_count;
  uint32_t counter_bytes;  // The most that one of them needs.

  // Scratch.
  uint32_t* lead_counts;  // [query]
  Lead* fronts;           // [query][kFrontLeads]
  Lead* leads;            // [query][lead_capacity]
  uint32_t lead_capacity;
};

struct LeadRound {
  bool is_front;  // Otherwise it follows all the leads that were not moved to the front.
  uint32_t begin;
  uint32_t end;
  uint32_t leads_per_warp;  // From 1 to 32.
  uint32_t warps_per_twig;  // A power of two. More help where most of them must be counted.
};

// Lets ListLeadsAsync use this much shared memory, and says how much a grove's counters may take.
cudaError_t ConfigureForestSearch(size_t shared_bytes, uint32_t& max_counter_bytes);

// Fills round.registers.
void UnpackQueriesAsync(const SearchRound& round, Queue queue);

// The steps of a pass. SelectBestAsync must follow each call of FollowLeadsAsync, and
// PruneLeadsAsync must come before the last.
void ListLeadsAsync(const SearchRound& round, const ForestPass& pass, Queue queue);
void PruneLeadsAsync(const SearchRound& round, const ForestPass& pass, Queue queue);
void FollowLeadsAsync(const SearchRound& round, const ForestPass& pass, const LeadRound& leads,
                      Queue queue);

// Writes these rows out in full, end to end.
void ExpandRowsAsync(const ForestRow* rows, uint32_t count, uint32_t buckets, uint4* to,
                     Queue queue);

}  // namespace demilog::gpu
