// Lists the twigs that could hold a query's hits, and puts the most promising of them in order.
#include <algorithm>
#include <cub/block/block_scan.cuh>

#include "demilog/core/engine/cuda/candidates.cuh"
#include "demilog/core/engine/cuda/forest_kernels.h"
#include "demilog/core/engine/cuda/warp_lists.cuh"
#include "demilog/core/engine/forest/bounds.h"

namespace demilog::gpu {
namespace {

constexpr uint32_t kThreads = 1024;
constexpr uint32_t kPruneThreads = 512;

static_assert(Lead::kPromises == kThreads, "a thread of RankLeads takes one level of promise");

// An Outlook as shared memory keeps it.
struct alignas(4) NodeOutlook {
  uint16_t most_equal;
  uint16_t likely_equal;
};

union SharedNode {
  forest::Link link;
  NodeOutlook outlook;
};

__global__ void UnpackQueries(SearchRound round) {
  const uint32_t bucket = blockIdx.x * blockDim.x + threadIdx.x;
  round.registers[size_t{blockIdx.y} * round.buckets + bucket] =
      Word::Load(round.queries[blockIdx.y].planes, bucket / kBucketsPerWord).Register(Lane());
}

// One block's work on one query and one grove.
class GroveBounds {
 public:
  __device__ GroveBounds(const forest::GroveView& grove, uint4* shared)
      : links_(grove.links),
        buckets_(grove.buckets),
        node_count_(grove.node_count),
        twig_count_(grove.twig_count),
        counters_(shared),
        nodes_(reinterpret_cast<SharedNode*>(shared + CeilDiv(node_count_ + twig_count_, kChunk))) {
  }

  __device__ void Start() {
    for (uint32_t at = threadIdx.x; at * kChunk < node_count_ + twig_count_; at += kThreads) {
      counters_[at] = {};
    }
#pragma unroll 4
    for (uint32_t node = threadIdx.x; node < node_count_; node += kThreads) {
      nodes_[node].link = links_[node];
    }
  }

  // Counts each column's matches, and adds the query's filled registers to `filled`.
  __device__ void CountMatches(const uint16_t* query, forest::GroveIndex index, uint32_t& filled) {
    for (uint32_t bucket = threadIdx.x; bucket < buckets_; bucket += kThreads) {
      const uint16_t value = bucket < UncountedBuckets(buckets_) ? 0 : __ldg(query + bucket);
      const uint32_t filled_lanes = LanesWhere(value != 0);
      if (Lane() == 0) atomicAdd(&filled, __popc(filled_lanes));
      WarpLists(index.postings, index.Find(bucket, value))
          .ForEach(value, [&](uint32_t posting, bool is_listed, uint32_t wanted) {
            IncrementIf(is_listed && index.Check(posting ^ wanted) == 0, counters_,
                        index.Column(posting));
          });
    }
  }

  // Replaces each node's link with what Outlook::Below would give from the root down. Threads walk
  // up from the last nodes first, so the links that they pass are still there.
  __device__ void BoundNodes(uint32_t filled) {
    per_filled_ = __frcp_rn(static_cast<float>(filled + 1));
    for (uint32_t step = CeilDiv(node_count_, kThreads); step-- > 0;) {
      const uint32_t node = step * kThreads + threadIdx.x;
      const NodeOutlook outlook = WalkUp(node < node_count_ ? node : forest::kRoot);
      __syncthreads();
      if (node < node_count_) nodes_[node].outlook = outlook;
    }
  }

  // A lane looks over eight columns at once, since most are no leads. The warp then writes out its
  // leads in order, which keeps those of a node together.
  __device__ void ListLeads(uint32_t fewest_equal, uint32_t& lead_count, Lead* leads) const {
    const uint32_t chunks = CeilDiv(node_count_ + twig_count_, kChunk);
    for (uint32_t first = node_count_ / kChunk + threadIdx.x - Lane(); first < chunks;
         first += kThreads) {
      const uint32_t own = first + Lane() < chunks ? FindLeads(first + Lane(), fewest_equal) : 0;
      const uint32_t total = WarpSum(__popc(own));
      if (total == 0) continue;
      Lead* next =
          leads + __shfl_sync(kAllLanes, Lane() == 0 ? atomicAdd(&lead_count, total) : 0, 0);
      for (uint32_t at = Lane(); at < kWarpSize * kChunk; at += kWarpSize) {
        const bool is_lead = (__shfl_sync(kAllLanes, own, at / kChunk) >> at % kChunk & 1) != 0;
        const uint32_t lanes = LanesWhere(is_lead);
        if (is_lead) next[__popc(lanes & LanesBefore())] = LeadOf(first * kChunk + at);
        next += __popc(lanes);
      }
    }
  }

 private:
  __device__ NodeOutlook WalkUp(uint32_t node) const {
    uint32_t gains = 0;
    uint32_t cap = UINT16_MAX;
    float share = 1;
    float likely = 0;
    while (node != forest::kRoot) {
      const forest::Link link = nodes_[node].link;
      gains += Matches(node);
      cap = min(cap, gains + link.kept);
      likely += share * static_cast<float>(Matches(node));
      share *= forest::Outlook::KeptShare(link, per_filled_);
      node = link.parent;
    }
    const uint32_t most = min(gains, cap);
    return {static_cast<uint16_t>(most),
            static_cast<uint16_t>(min(most, static_cast<uint32_t>(likely)))};
  }

  __device__ uint32_t Matches(uint32_t column) const {
    return reinterpret_cast<const uint16_t*>(counters_)[column];
  }

  // A bit for each column of the chunk that is a twig with enough matches.
  __device__ uint32_t FindLeads(uint32_t chunk, uint32_t fewest_equal) const {
    const uint32_t first = chunk * kChunk;
    const auto* links = reinterpret_cast<const uint4*>(links_ + first);
    const uint4 halves[] = {__ldg(links), __ldg(links + 1)};
    const uint4 gains = counters_[chunk];
    const uint32_t needed = forest::Excess(fewest_equal, UncountedBuckets(buckets_));
    uint32_t leads = 0;
#pragma unroll
    for (uint32_t i = 0; i < kChunk; ++i) {
      const uint32_t parent = Unpack(halves[i / 4], i % 4 * 2);
      const uint32_t kept = Unpack(halves[i / 4], i % 4 * 2 + 1);
      if (min(nodes_[parent].outlook.most_equal, kept) + Unpack(gains, i) >= needed)
        leads |= 1U << i;
    }
    return leads & (1U << min(node_count_ + twig_count_ - first, kChunk)) -
                       (1U << forest::Excess(node_count_, first));
  }

  __device__ Lead LeadOf(uint32_t column) const {
    const uint32_t assumed = UncountedBuckets(buckets_);
    const uint32_t grain_bits = LowestBit(Lead::Grain(buckets_));
    const auto grains = [&](uint32_t count) {
      return (count + (1 << grain_bits) - 1) >> grain_bits;
    };
    const forest::Link link = links_[column];
    const NodeOutlook node = nodes_[link.parent].outlook;
    const forest::Outlook outlook =
        forest::Outlook{node.most_equal, static_cast<float>(node.likely_equal)}.Below(
            link, Matches(column), per_filled_);
    const float promise = outlook.likely_equal * per_filled_ * Lead::kPromises;
    return {.grove = blockIdx.y,
            .twig = column - node_count_,
            .gains = min(grains(Matches(column) + assumed), Lead::kManyGains),
            .node_gains = min(grains(Matches(link.parent) + assumed), Lead::kManyGains),
            .most_equal = grains(min(outlook.most_equal + assumed, buckets_)),
            .promise = min(static_cast<uint32_t>(promise), Lead::kPromises - 1)};
  }

  const forest::Link* __restrict__ links_;
  uint32_t buckets_;
  uint32_t node_count_;
  uint32_t twig_count_;
  uint4* counters_;
  SharedNode* nodes_;
  float per_filled_ = 0;
};

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
constexpr int kBlocksPerMultiprocessor = 2;
#else
constexpr int kBlocksPerMultiprocessor = 1;
#endif

// A block takes a query and a grove. Bound by the latency of random reads of the index.
__global__ __launch_bounds__(kThreads, kBlocksPerMultiprocessor) void BoundTwigs(SearchRound round,
                                                                                 ForestPass pass) {
  extern __shared__ uint4 counters[];
  __shared__ uint32_t filled;
  __shared__ uint32_t fewest_equal;
  const DeviceQuery& query = round.queries[blockIdx.x];
  const PassGrove& grove = pass.groves[blockIdx.y];
  const forest::Gate gate = {query.criteria, query.cutoff, round.buckets, grove.first};
  GroveBounds bounds(grove.view, counters);
  bounds.Start();
  if (threadIdx.x < kWarpSize) {
    const uint32_t fewest = WarpFewestEqual(gate, grove.rows - 1);
    if (Lane() == 0) {
      filled = 0;
      fewest_equal = fewest;
    }
  }
  __syncthreads();
  if (fewest_equal > round.buckets) return;
  bounds.CountMatches(round.registers + size_t{blockIdx.x} * round.buckets, grove.view.index,
                      filled);
  __syncthreads();
  bounds.BoundNodes(filled);
  __syncthreads();
  bounds.ListLeads(fewest_equal, pass.lead_counts[blockIdx.x],
                   pass.leads + size_t{blockIdx.x} * pass.lead_capacity);
}

// A block takes a query, and moves its most promising leads to the front by a counting sort.
__global__ __launch_bounds__(kThreads) void RankLeads(ForestPass pass) {
  using BlockScan = cub::BlockScan<uint32_t, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ BlockScan::TempStorage scan;
  __shared__ uint32_t cursors[Lead::kPromises];
  __shared__ bool reaches_front[Lead::kPromises];
  const uint32_t count = pass.lead_counts[blockIdx.x];
  if (count == 0) return;
  Lead* leads = pass.leads + size_t{blockIdx.x} * pass.lead_capacity;
  const uint32_t own = Lead::kPromises - 1 - threadIdx.x;

  cursors[own] = 0;
  __syncthreads();
#pragma unroll 4
  for (uint32_t i = threadIdx.x; i < count; i += kThreads) atomicAdd(&cursors[leads[i].promise], 1);
  __syncthreads();
  BlockScan(scan).ExclusiveSum(cursors[own], cursors[own]);
  reaches_front[own] = cursors[own] < kFrontLeads;
  __syncthreads();
  for (uint32_t i = threadIdx.x; i < count; i += kThreads) {
    Lead lead = leads[i];
    if (!reaches_front[lead.promise]) continue;
    const uint32_t place = atomicAdd(&cursors[lead.promise], 1);
    if (place >= kFrontLeads) continue;
    pass.fronts[size_t{blockIdx.x} * kFrontLeads + place] = lead;
    lead.most_equal = Lead::kMovedToFront;
    leads[i] = lead;
  }
}

// A block takes a query, and keeps, in order, the leads that are still worth following.
__global__ __launch_bounds__(kPruneThreads) void PruneLeads(SearchRound round, ForestPass pass) {
  constexpr uint32_t kPerThread = 8;
  using BlockScan = cub::BlockScan<uint32_t, kPruneThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ BlockScan::TempStorage scan;
  const DeviceQuery& query = round.queries[blockIdx.x];
  const uint32_t count = pass.lead_counts[blockIdx.x];
  Lead* leads = pass.leads + size_t{blockIdx.x} * pass.lead_capacity;
  const uint32_t fewest_grains =
      CeilDiv(WarpFewestEqualAnywhere(query, round.buckets), Lead::Grain(round.buckets));
  uint32_t kept = 0;
  for (uint32_t first = 0; first < count && count > kFrontLeads;
       first += kPruneThreads * kPerThread) {
    const uint32_t own_first = first + (threadIdx.x - Lane()) * kPerThread + Lane();
    Lead own[kPerThread];
    uint32_t lanes[kPerThread];
    uint32_t warp_total = 0;
#pragma unroll
    for (uint32_t i = 0; i < kPerThread; ++i)
      own[i] = leads[min(own_first + i * kWarpSize, count - 1)];
#pragma unroll
    for (uint32_t i = 0; i < kPerThread; ++i) {
      lanes[i] = LanesWhere(own_first + i * kWarpSize < count &&
                            own[i].most_equal != Lead::kMovedToFront &&
                            own[i].most_equal >= fewest_grains);
      warp_total += __popc(lanes[i]);
    }
    uint32_t place = 0;
    uint32_t total = 0;
    BlockScan(scan).ExclusiveSum(Lane() == kWarpSize - 1 ? warp_total : 0, place, total);
#pragma unroll
    for (uint32_t i = 0; i < kPerThread; ++i) {
      if ((lanes[i] >> Lane() & 1) != 0)
        leads[kept + place + __popc(lanes[i] & LanesBefore())] = own[i];
      place += __popc(lanes[i]);
    }
    kept += total;
    __syncthreads();
  }
  __syncthreads();
  if (threadIdx.x == 0) pass.lead_counts[blockIdx.x] = kept;
}

}  // namespace

cudaError_t ConfigureForestSearch(size_t shared_bytes, uint32_t& max_counter_bytes) {
  constexpr size_t kStaticBytes = 64;
  constexpr size_t kRoomForTwoBlocks = 112 << 10;  // On an H100.
  max_counter_bytes = std::min(shared_bytes - kStaticBytes, kRoomForTwoBlocks);
  return cudaFuncSetAttribute(BoundTwigs, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              static_cast<int>(max_counter_bytes));
}

void UnpackQueriesAsync(const SearchRound& round, Queue queue) {
  const dim3 blocks(round.buckets / kBucketsPerGroup, round.query_count);
  UnpackQueries<<<blocks, kBucketsPerGroup, 0, queue.stream>>>(round);
}

void ListLeadsAsync(const SearchRound& round, const ForestPass& pass, Queue queue) {
  cudaMemsetAsync(pass.lead_counts, 0, round.query_count * sizeof(uint32_t), queue.stream);
  const dim3 blocks(round.query_count, pass.grove_count);
  BoundTwigs<<<blocks, kThreads, pass.counter_bytes, queue.stream>>>(round, pass);
  RankLeads<<<round.query_count, kThreads, 0, queue.stream>>>(pass);
}

void PruneLeadsAsync(const SearchRound& round, const ForestPass& pass, Queue queue) {
  PruneLeads<<<round.query_count, kPruneThreads, 0, queue.stream>>>(round, pass);
}

}  // namespace demilog::gpu
