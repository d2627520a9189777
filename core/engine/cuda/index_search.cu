// Searches a segment through its index, or leaves the query to the dense kernels where they are
// cheaper. A block takes one query and one segment. Bound by random reads of the index or, where
// many rows are related to the query, by shared-memory atomics.
#include <algorithm>

#include "demilog/core/engine/cuda/candidates.cuh"
#include "demilog/core/engine/cuda/warp_lists.cuh"

namespace demilog::gpu {
namespace {

constexpr uint32_t kThreads = 1024;
constexpr uint32_t kWarps = kThreads / kWarpSize;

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

// Counts, for each row, the lists that it is on. Returns false if they are too long to be worth it.
__device__ bool CountMatches(Row query, uint32_t buckets, IndexView index, uint32_t rows,
                             uint4* counters) {
  // Short lists straddle two chunks whatever the segment's size.
  const uint32_t max_chunks = kWarpSize * (rows / kRowsPerPosting / kChunk + 2);
  for (uint32_t bucket = threadIdx.x; bucket < buckets; bucket += kThreads) {
    const uint16_t value = Word::Load(query, bucket / kBucketsPerWord).Register(Lane());
    const auto [begin, end] = index.Find(bucket, bucket < UncountedBuckets(buckets) ? 0 : value);
    const uint32_t offset = Lane() * index.stride;
    const WarpLists lists(index.Postings(bucket - Lane()), {offset + begin, offset + end});
    if (lists.chunks() > max_chunks) return false;
    lists.ForEach(0, [&](uint32_t row, bool is_listed, uint32_t /*key*/) {
      IncrementIf(is_listed, counters, row);
    });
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
      const uint32_t row = at * kChunk + LowestBit(reached);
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

// A warp takes a query.
__global__ void SetFewestEqual(SearchRound round) {
  DeviceQuery& query = round.queries[blockIdx.x];
  const uint32_t fewest_equal = WarpFewestEqualAnywhere(query, round.buckets);
  if (Lane() == 0) query.fewest_equal = fewest_equal;
}

__device__ void LeaveToDenseKernels(const SearchRound& round) {
  if (threadIdx.x != 0) return;
  // A sixteenth of all buckets pass the sieve by chance, so a hit must need well over that.
  const bool is_sieved = round.queries[blockIdx.x].fewest_equal > round.buckets / 8;
  DeviceSegment& segment = round.segments[blockIdx.y];
  const uint32_t place = is_sieved ? round.query_count - 1 - atomicAdd(&segment.sieved_count, 1)
                                   : atomicAdd(&segment.dense_count, 1);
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
  const bool counted = CountMatches(query.planes, round.buckets, segment.index, rows, counters);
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
  if (round.query_count >= kMinQueriesToSieve) {
    SetFewestEqual<<<round.query_count, kWarpSize, 0, queue.stream>>>(round);
  }
  const dim3 blocks(round.query_count, round.segment_count);
  SearchIndexes<<<blocks, kThreads, SharedBytes(max_rows), queue.stream>>>(round);
}

}  // namespace demilog::gpu
