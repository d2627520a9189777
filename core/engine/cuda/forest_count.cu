// Follows leads: rules twigs and leaves out by ever closer bounds, and counts those that are left.
// A warp takes up to 32 leads, a lead to a lane, and then each open twig, a leaf to a lane. Bound
// by the latency of its reads.
#include <algorithm>

#include "demilog/core/engine/cuda/candidates.cuh"
#include "demilog/core/engine/cuda/leaves.cuh"

namespace demilog::gpu {
namespace {

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
constexpr int kBlocksPerMultiprocessor = 24;
#else
constexpr int kBlocksPerMultiprocessor = 16;
#endif
constexpr uint32_t kMasksAtOnce = 8;

template <class T>
__device__ T FromLane(T value, uint32_t lane) {
  return __shfl_sync(kAllLanes, value, static_cast<int>(lane));
}

// Leaves are counted one after another, so each would otherwise wait for its own values.
__device__ void PrefetchValues(const uint16_t* values, const forest::Leaf& leaf) {
  constexpr uint32_t kPerLine = 64;
  const uint32_t count = min(leaf.change.raised + leaf.change.lowered, 8 * kPerLine);
  for (uint32_t at = 0; at < count; at += kPerLine) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(values + leaf.first_value + at));
  }
}

// How the query compares with the node that the warp looked at last. A lane only ever touches its
// own words of the shared memory.
class NodeClasses {
 public:
  __device__ NodeClasses(Row query, uint32_t buckets, uint64_t* shared)
      : query_(query), buckets_(buckets), shared_(shared) {}

  static constexpr size_t SharedBytes(uint32_t buckets) { return size_t{3} * buckets / 8; }

  __device__ bool Holds(Row node) const { return node == node_; }
  __device__ const pairwise_counts& counts() const { return counts_; }

  __device__ MaskClasses operator()(uint32_t word) const {
    return {shared_[word], shared_[words() + word], shared_[2 * words() + word]};
  }

  __device__ void Compare(Row node) {
    if (Holds(node)) return;
    pairwise_counts own;
    for (uint32_t word = Lane(); word < words(); word += kWarpSize) {
      const MaskClasses classes = MaskClasses::Of(query_, node, word);
      shared_[word] = classes.lower;
      shared_[words() + word] = classes.equal;
      shared_[2 * words() + word] = classes.higher;
      own += classes.CountOutside(0);
    }
    node_ = node;
    counts_ = WarpTotal(own, buckets_);
  }

  // Each lane that `is_open` gets the counts outside the mask with its `index`. Neighbours with the
  // same index share the work.
  __device__ forest::KeptCounts CountKept(const uint64_t* masks, uint32_t index,
                                          bool is_open) const {
    alignas(16) __shared__ uint32_t listed[kWarpSize];
    const uint32_t before = __shfl_up_sync(kAllLanes, is_open ? index : UINT32_MAX, 1);
    const bool is_first = is_open && (Lane() == 0 || index != before);
    const uint32_t firsts = LanesWhere(is_first);
    if (firsts == 0) return {};
    const uint32_t count = __popc(firsts);
    const uint32_t place = __popc(firsts & LanesBefore()) - (is_first ? 0 : 1);
    const uint32_t filler = FromLane(index, LowestBit(firsts));
    __syncwarp();
    if (is_first) listed[place] = index;
    if (Lane() >= count) listed[Lane()] = filler;
    __syncwarp();

    forest::KeptCounts kept;
    for (uint32_t first = 0; first < count; first += kMasksAtOnce) {
      uint32_t sums[kMasksAtOnce] = {};
      SumOutside(masks, listed + first, sums);
      TakeTotal(sums, place - first, kept);
    }
    return kept;
  }

 private:
  __device__ uint32_t words() const { return buckets_ / forest::kBucketsPerMaskWord; }

  // Counts this lane's words outside some masks. Each sum has `lower`, and `higher` above it.
  __device__ void SumOutside(const uint64_t* masks, const uint32_t* indexes,
                             uint32_t (&sums)[kMasksAtOnce]) const {
#pragma unroll 1
    for (uint32_t word = Lane(); word < words(); word += kWarpSize) {
      uint64_t bits[kMasksAtOnce];
#pragma unroll
      for (uint32_t i = 0; i < kMasksAtOnce; ++i) {
        bits[i] = __ldg(masks + word + size_t{indexes[i]} * words());
      }
      const MaskClasses classes = (*this)(word);
#pragma unroll
      for (uint32_t i = 0; i < kMasksAtOnce; ++i) {
        const pairwise_counts counts = classes.CountOutside(bits[i]);
        sums[i] += counts.lower + (counts.higher << 16);
      }
    }
  }

  // Sets `kept` to the warp's total of sums[wanted], unless `wanted` is past their end.
  __device__ void TakeTotal(const uint32_t (&sums)[kMasksAtOnce], uint32_t wanted,
                            forest::KeptCounts& kept) const {
    if (buckets_ > UINT16_MAX) {  // A total may then need 17 bits.
#pragma unroll
      for (uint32_t i = 0; i < kMasksAtOnce; ++i) {
        const forest::KeptCounts total = {WarpSum(sums[i] & 0xffff), WarpSum(sums[i] >> 16)};
        if (i == wanted) kept = total;
      }
      return;
    }
    uint32_t own = kept.lower + (kept.higher << 16);
#pragma unroll
    for (uint32_t i = 0; i < kMasksAtOnce; ++i) {
      const uint32_t total = WarpSum(sums[i]);
      if (i == wanted) own = total;
    }
    kept = {own & 0xffff, own >> 16};
  }

  Row query_;
  uint32_t buckets_;
  uint64_t* shared_;
  Row node_ = nullptr;
  pairwise_counts counts_;
};

// One warp's work on one query. The whole warp calls each method.
class LeadFollower {
 public:
  __device__ LeadFollower(const SearchRound& round, uint32_t query_index, uint64_t* shared)
      : round_(round),
        query_index_(query_index),
        query_(round.queries[query_index]),
        gate_{query_.criteria, query_.cutoff, round.buckets, 0},
        classes_(query_.planes, round.buckets, shared) {}

  __device__ void Follow(const PassGrove* groves, Lead lead, bool is_open) {
    while (const uint32_t lanes = LanesWhere(is_open)) {
      const uint32_t index = FromLane<uint32_t>(lead.grove, LowestBit(lanes));
      grove_ = groves + index;
      gate_.first = grove_->first;
      FollowInGrove(lead, is_open && lead.grove == index);
      is_open &= lead.grove != index;
    }
  }

 private:
  __device__ uint32_t Gains(uint32_t grains) const {
    return grains == Lead::kManyGains ? gate_.buckets : grains * Lead::Grain(gate_.buckets);
  }

  __device__ void FollowInGrove(Lead lead, bool is_open) {
    const pairwise_counts bound = {.equal = static_cast<uint32_t>(lead.most_equal) *
                                            Lead::Grain(gate_.buckets)};
    is_open = is_open && gate_.MayAdmit(bound, 0, kNoPosition);
    if (LanesWhere(is_open) == 0) return;
    const forest::Twig* twig = grove_->view.twigs + (is_open ? lead.twig : 0);
    is_open = is_open && gate_.MayAdmit(bound, *twig);
    is_open = PassesParent(lead, *twig, is_open);

    while (const uint32_t lanes = LanesWhere(is_open)) {
      const uint32_t node = FromLane(twig->node, LowestBit(lanes));
      classes_.Compare(NodePlanes(grove_->view, node));
      const uint32_t gains = Gains(lead.gains);
      uint32_t siblings = LanesWhere(
          is_open && twig->node == node &&
          gate_.MayAdmit(BoundByChange(classes_.counts(), twig->least, twig->most, gains), *twig));
      for (; siblings != 0; siblings &= siblings - 1) {
        const uint32_t lane = LowestBit(siblings);
        CountTwig(FromLane(twig->first_leaf, lane), FromLane(twig->leaf_count, lane),
                  FromLane(gains, lane));
      }
      is_open &= twig->node != node;
    }
  }

  // Bounds the twigs' nodes by their masks, which are a sixteenth of the size of their registers.
  // That needs the parent's registers, so it is done only where several nodes share a parent.
  __device__ bool PassesParent(Lead lead, const forest::Twig& twig, bool is_open) {
    if (__popc(LanesWhere(is_open)) < 2) return is_open;
    const forest::Node node = grove_->view.nodes[twig.node];
    const uint32_t node_gains = Gains(lead.node_gains);
    const auto passes = [&](const pairwise_counts& bound) {
      return gate_.MayAdmit(BoundBelow(bound, twig.most, Gains(lead.gains)), twig);
    };
    bool is_waiting = is_open && node.parent != forest::kRoot;
    while (const uint32_t lanes = LanesWhere(is_waiting)) {
      const uint32_t parent = FromLane(node.parent, LowestBit(lanes));
      const uint32_t first_node = FromLane(twig.node, LowestBit(lanes));
      const bool is_child = is_waiting && node.parent == parent;
      is_waiting &= !is_child;
      const Row planes = NodePlanes(grove_->view, parent);
      if (LanesWhere(is_child && twig.node != first_node) == 0 && !classes_.Holds(planes)) continue;
      classes_.Compare(planes);
      const bool may_pass = is_child && passes(BoundByChange(classes_.counts(), node.change,
                                                             node.change, node_gains));
      const forest::KeptCounts kept =
          classes_.CountKept(grove_->view.node_masks, twig.node, may_pass);
      if (is_child) {
        is_open = may_pass && passes(BoundByMask(classes_.counts(), kept, node.change, node_gains));
      }
    }
    return is_open;
  }

  __device__ void CountTwig(uint32_t first_leaf, uint32_t leaf_count, uint32_t gains) {
    const forest::GroveView& grove = grove_->view;
    const uint32_t index = first_leaf + min(Lane(), leaf_count - 1);
    const forest::Leaf leaf = grove.leaves[index];
    const pairwise_counts& node = classes_.counts();
    bool is_open = Lane() < leaf_count && (Lane() & (gridDim.z - 1)) == blockIdx.z &&
                   gate_.MayAdmit(BoundByChange(node, leaf.change, leaf.change, gains), leaf);
    if (is_open && query_.filter.may_hide_rows() && leaf.member_count == 1) {
      is_open = CanSee(leaf.first_row);
    }
    const forest::KeptCounts kept = classes_.CountKept(grove.leaf_masks, index, is_open);
    is_open = is_open && gate_.MayAdmit(BoundByMask(node, kept, leaf.change, gains), leaf) &&
              (leaf.member_count > 1 || !query_.Skips(gate_.first + leaf.first_row));
    if (LanesWhere(is_open) == 0) return;

    if (is_open) PrefetchValues(grove.values, leaf);
    pairwise_counts counts;
    for (uint32_t lanes = LanesWhere(is_open); lanes != 0; lanes &= lanes - 1) {
      const uint32_t lane = LowestBit(lanes);
      const pairwise_counts exact =
          CountLeaf(round_.registers + size_t{query_index_} * gate_.buckets, gate_.buckets,
                    grove.LeafMask(first_leaf + lane),
                    grove.values + FromLane(leaf.first_value, lane), classes_);
      if (Lane() == lane) counts = exact;
    }
    is_open = is_open && gate_.MayAdmit(counts, leaf);
    if (is_open && leaf.member_count == 1) Offer(leaf.first_row, counts);
    for (uint32_t lanes = LanesWhere(is_open && leaf.member_count > 1); lanes != 0;
         lanes &= lanes - 1) {
      const uint32_t lane = LowestBit(lanes);
      OfferMembers(grove.members + FromLane(leaf.first_member, lane),
                   FromLane(leaf.member_count, lane),
                   {FromLane(counts.lower, lane), FromLane(counts.equal, lane),
                    FromLane(counts.higher, lane)});
    }
  }

  // Members tie, so only the first top_k that the query can see matter.
  __device__ void OfferMembers(const uint32_t* members, uint32_t count,
                               const pairwise_counts& counts) {
    uint32_t offered = 0;
    for (uint32_t first = gate_.FirstMember(members, count);
         first < count && offered < gate_.criteria.top_k &&
         gate_.MayAdmit(counts, members[first], kNoPosition);
         first += kWarpSize) {
      const uint32_t row = members[min(first + Lane(), count - 1)];
      const bool is_wanted = first + Lane() < count && gate_.MayAdmit(counts, row, row);
      offered += __popc(LanesWhere(is_wanted && Offer(row, counts)));
    }
  }

  // These two are for one lane.
  __device__ bool CanSee(uint32_t row) const {
    return IsVisible(grove_->facts, row, query_.revision, query_.filter);
  }

  __device__ bool Offer(uint32_t row, const pairwise_counts& counts) const {
    if (!CanSee(row) || query_.Skips(gate_.first + row)) return false;
    AddToList(round_, query_index_, gate_.first + row, counts);
    return true;
  }

  const SearchRound& round_;
  const uint32_t query_index_;
  const DeviceQuery& query_;
  const PassGrove* grove_ = nullptr;
  forest::Gate gate_;
  NodeClasses classes_;
};

// A row of blocks shares a query's leads, since a few queries have most of them. A block is one
// warp, so that a warp with much to do keeps no idle ones on its multiprocessor.
__global__ __launch_bounds__(kWarpSize, kBlocksPerMultiprocessor) void FollowLeads(
    const __grid_constant__ SearchRound round, ForestPass pass, LeadRound range) {
  extern __shared__ uint64_t classes[];
  const uint32_t query = blockIdx.y;
  const uint32_t end = min(pass.lead_counts[query], range.end);
  uint32_t first = range.begin + blockIdx.x * range.leads_per_warp;
  if (first >= end) return;
  const Lead* leads = range.is_front ? pass.fronts + size_t{query} * kFrontLeads
                                     : pass.leads + size_t{query} * pass.lead_capacity;
  LeadFollower follower(round, query, classes);
  for (; first < end; first += gridDim.x * range.leads_per_warp) {
    follower.Follow(pass.groves, leads[min(first + Lane(), end - 1)],
                    Lane() < range.leads_per_warp && first + Lane() < end);
  }
}

}  // namespace

void FollowLeadsAsync(const SearchRound& round, const ForestPass& pass, const LeadRound& leads,
                      Queue queue) {
  constexpr size_t kBlocksToFillDevice = 512;  // For each multiprocessor.
  const uint32_t shares =
      std::min(CeilDiv(leads.end - leads.begin, leads.leads_per_warp),
               CeilDiv(kBlocksToFillDevice * queue.multiprocessors, round.query_count));
  FollowLeads<<<dim3(shares, round.query_count, leads.warps_per_twig), kWarpSize,
                NodeClasses::SharedBytes(round.buckets), queue.stream>>>(round, pass, leads);
}

}  // namespace demilog::gpu
