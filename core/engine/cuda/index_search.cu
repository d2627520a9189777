// Searches a segment through its index, or leaves the query to the dense kernels where they are
// cheaper. A block takes one query and one segment. Bound by random reads of the index or, where
// many rows are related to the query, by shared-memory atomics.
#include <algorithm>

#include "demilog/core/engine/cuda/candidates.cuh"

namespace demilog::gpu {
namespace {

constexpr uint32_t kThreads = 1024;
constexpr uint32_t kWarps = kThreads / kWarpSize;

// Sixteen bytes of postings or of counters.
constexpr uint32_t kChunk = 8;

// The dense kernels win once one row in 16 is on each list, or one in 8 is a candidate.
constexpr uint32_t kRowsPerPosting = 16;
constexpr uint32_t kRowsPerCandidate = 8;

// Shared memory holds a 16-bit counter for each row, and then the candidates' row numbers.
__host__ __device__ constexpr uint32_t CounterChunks(uint32_t rows) {
  return CeilDiv(rows, kChunk);
}
__host__ __device__ constexpr uint32_t MaxCandidates(uint32_t rows) {
  return CeilDiv(rows, kRowsPerCandidate);
}
constexpr size_t SharedBytes(uint32_t rows) {
  return CounterChunks(rows) * sizeof(uint4) + MaxCandidates(rows) * sizeof(uint16_t);
}

__device__ uint32_t Unpack(uint4 chunk, uint32_t i) {
  const uint32_t pairs[] = {chunk.x, chunk.y, chunk.z, chunk.w};
  return pairs[i / 2] >> i % 2 * 16 & 0xffff;
}

// The lists of one word's buckets, a list to a lane, seen as one run of aligned chunks. That way
// every lane has a 16-byte load to make, however unequal the lists are.
class WarpLists {
 public:
  struct Chunk {
    uint4 postings = {};
    uint32_t wanted = 0;  // A bit for each posting that is on the list.
  };

  __device__ explicit WarpLists(PostingRange own) : range_(own.begin | own.end << 16) {
    chunks_through_ = own.begin == own.end ? 0 : CeilDiv(own.end, kChunk) - own.begin / kChunk;
#pragma unroll
    for (uint32_t step = 1; step < kWarpSize; step *= 2) {
      const uint32_t earlier = __shfl_up_sync(kAllLanes, chunks_through_, step);
      if (Lane() >= step) chunks_through_ += earlier;
    }
    chunks_ = __shfl_sync(kAllLanes, chunks_through_, kWarpSize - 1);
  }

  __device__ uint32_t chunks() const { return chunks_; }

  // The whole warp calls this. An index past the end gives nothing.
  __device__ Chunk Load(IndexView index, uint32_t first_bucket, uint32_t chunk) const {
    uint32_t owner = 0;
#pragma unroll
    for (uint32_t step = kWarpSize / 2; step > 0; step /= 2) {
      if (__shfl_sync(kAllLanes, chunks_through_, owner + step - 1) <= chunk) owner += step;
    }
    const uint32_t range = __shfl_sync(kAllLanes, range_, owner);
    const uint32_t from_end = __shfl_sync(kAllLanes, chunks_through_, owner) - chunk;
    if (chunk >= chunks_) return {};
    const uint32_t begin = range & 0xffff;
    const uint32_t end = range >> 16;
    const uint32_t at = (CeilDiv(end, kChunk) - from_end) * kChunk;
    return {__ldg(reinterpret_cast<const uint4*>(index.Postings(first_bucket + owner) + at)),
            (1U << min(end - at, kChunk)) - (1U << (max(begin, at) - at))};
  }

 private:
  uint32_t range_;
  uint32_t chunks_through_;  // In this lane's list and those before it.
  uint32_t chunks_;
};

// Counts, for each row, the lists that it is on. Returns false if they are too long to be worth it.
__device__ bool CountMatches(Row query, uint32_t buckets, IndexView index, uint32_t rows,
                             uint32_t* counter_pairs) {
  // Short lists straddle two chunks whatever the segment's size.
  const uint32_t max_chunks = kWarpSize * (rows / kRowsPerPosting / kChunk + 2);
  for (uint32_t bucket = threadIdx.x; bucket < buckets; bucket += kThreads) {
    const uint16_t value = Word::Load(query, bucket / kBucketsPerWord).Register(Lane());
    const WarpLists lists(index.Find(bucket, bucket < UncountedBuckets(buckets) ? 0 : value));
    if (lists.chunks() > max_chunks) return false;
    WarpLists::Chunk next = lists.Load(index, bucket - Lane(), Lane());
    for (uint32_t first = 0; first < lists.chunks(); first += kWarpSize) {
      const WarpLists::Chunk chunk = next;
      if (first + kWarpSize < lists.chunks()) {
        next = lists.Load(index, bucket - Lane(), first + kWarpSize + Lane());
      }
#pragma unroll
      for (uint32_t i = 0; i < kChunk; ++i) {
        const uint32_t row = Unpack(chunk.postings, i);
        if ((chunk.wanted >> i & 1) != 0) atomicAdd(&counter_pairs[row / 2], 1U << row % 2 * 16);
      }
    }
  }
  return true;
}

// Lists the rows that could be hits with as many equal registers as they have matches. `count` goes
// on past MaxCandidates, where nothing is stored.
__device__ void ListCandidates(const DeviceQuery& query, const DeviceSegment& segment,
                               uint32_t assumed, const uint4* counters, uint16_t* candidates,
                               uint32_t& count) {
  for (uint32_t at = threadIdx.x; at < CounterChunks(segment.rows); at += kThreads) {
    const uint4 chunk = counters[at];
    const uint32_t bits = chunk.x | chunk.y | chunk.z | chunk.w;  // No counter exceeds its half.
    if (max(bits & 0xffff, bits >> 16) + assumed < query.criteria.min_matches) continue;
    uint32_t reached = 0;
#pragma unroll
    for (uint32_t i = 0; i < kChunk; ++i) {
      if (Unpack(chunk, i) + assumed >= query.criteria.min_matches) reached |= 1U << i;
    }
    for (; reached != 0; reached &= reached - 1) {
      const uint32_t row = at * kChunk + __ffs(static_cast<int>(reached)) - 1;
      const uint32_t most_equal = reinterpret_cast<const uint16_t*>(counters)[row] + assumed;
      if (row >= segment.rows || !Wants(query, segment, row, {.equal = most_equal})) continue;
      const uint32_t place = atomicAdd(&count, 1);
      if (place < MaxCandidates(segment.rows)) candidates[place] = row;
    }
  }
}

// A warp compares a candidate, and stops once the differences so far rule it out.
__device__ void Refine(const SearchRound& round, const DeviceQuery& query,
                       const DeviceSegment& segment, uint32_t row, uint32_t most_equal) {
  const uint32_t words = round.buckets / kBucketsPerWord;
  const Position position = segment.first + row;
  pairwise_counts counts;
  for (uint32_t word = 0; word < words; word += kWarpSize) {
    const uint32_t end = min(word + kWarpSize, words);
    counts += WarpCompare(query.planes, RowOf(segment, row, round.buckets), word, end);
    const uint32_t equal = end == words ? counts.equal : most_equal;
    if (!query.criteria.Admits({counts.lower, equal, counts.higher}, position, query.cutoff))
      return;
  }
  if (Lane() == 0) AddToList(round, blockIdx.x, position, counts);
}

__device__ void LeaveToDenseKernels(const SearchRound& round) {
  if (threadIdx.x != 0) return;
  const uint32_t place = atomicAdd(&round.segments[blockIdx.y].dense_count, 1);
  round.dense_queries[blockIdx.y * round.query_count + place] = blockIdx.x;
}

__global__ __launch_bounds__(kThreads) void SearchIndexes(SearchRound round) {
  extern __shared__ uint4 counters[];
  __shared__ uint32_t candidate_count;
  const DeviceQuery& query = round.queries[blockIdx.x];
  const DeviceSegment& segment = round.segments[blockIdx.y];
  const uint32_t rows = segment.rows;
  if (!query.criteria.MayAdmitRange(segment.first, segment.first + rows, round.buckets,
                                    query.cutoff)) {
    return;
  }
  if (segment.index.ends == nullptr || query.criteria.min_matches == 0) {
    return LeaveToDenseKernels(round);
  }

  for (uint32_t at = threadIdx.x; at < CounterChunks(rows); at += kThreads) counters[at] = {};
  if (threadIdx.x == 0) candidate_count = 0;
  __syncthreads();
  const bool counted = CountMatches(query.planes, round.buckets, segment.index, rows,
                                    reinterpret_cast<uint32_t*>(counters));
  if (!__syncthreads_and(counted)) return LeaveToDenseKernels(round);

  const uint32_t assumed = UncountedBuckets(round.buckets);
  auto* candidates = reinterpret_cast<uint16_t*>(counters + CounterChunks(rows));
  ListCandidates(query, segment, assumed, counters, candidates, candidate_count);
  __syncthreads();
  if (candidate_count > MaxCandidates(rows)) return LeaveToDenseKernels(round);

  for (uint32_t i = threadIdx.x / kWarpSize; i < candidate_count; i += kWarps) {
    const uint32_t row = candidates[i];
    Refine(round, query, segment, row, reinterpret_cast<const uint16_t*>(counters)[row] + assumed);
  }
}

}  // namespace

cudaError_t ConfigureIndexSearch(size_t shared_bytes, uint32_t& max_rows) {
  constexpr size_t kStaticBytes = 64;
  max_rows = kMaxSegmentRows;
  while (SharedBytes(max_rows) + kStaticBytes > shared_bytes) max_rows -= 64;
  return cudaFuncSetAttribute(SearchIndexes, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              static_cast<int>(SharedBytes(max_rows)));
}

void SearchIndexesAsync(const SearchRound& round, uint32_t max_rows, Queue queue) {
  const dim3 blocks(round.query_count, round.segment_count);
  SearchIndexes<<<blocks, kThreads, SharedBytes(max_rows), queue.stream>>>(round);
}

}  // namespace demilog::gpu
