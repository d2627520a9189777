// The register tile: a block compares 64 queries with 64 references, and a thread 4 with 4.
// Bound by logic instructions: one for each plane of a word, in each direction.
#pragma once

#include "demilog/core/engine/cuda/planes.cuh"
#include "demilog/core/numeric/vector_math.h"

namespace demilog::gpu {

// A pair's `lower` and `higher` so far. In one register they leave the compiler room to hide the
// latency of shared memory, which is worth several percent.
struct NarrowTally {
  __device__ void Add(uint2 counts) { packed += counts.x + counts.y * 65536; }
  __device__ uint2 Get() const { return {packed % 65536, packed / 65536}; }
  uint32_t packed = 0;
};

// For 65,536 buckets, where a count may need 17 bits.
struct WideTally {
  __device__ void Add(uint2 counts) { sums += counts; }
  __device__ uint2 Get() const { return sums; }
  uint2 sums = {};
};

// `Count` can hold the number of buckets.
template <class Count>
using Tally = cuda::std::conditional_t<sizeof(Count) == 2, NarrowTally, WideTally>;

class Tile {
 public:
  static constexpr uint32_t kRows = 64;
  static constexpr uint32_t kThreads = 256;
  static constexpr int kBlocksPerMultiprocessor = 2;

  // Which of the tile's queries, and which of its references, this thread fetches.
  __device__ static uint32_t FetchedRow() { return threadIdx.x / kWordsPerStep; }

  // The whole block calls this, with the rows of FetchedRow(). Calls emit(query, reference, counts)
  // once for each pair of the tile.
  template <class Count, class Emit>
  __device__ void Compare(Row query, Row reference, uint32_t buckets, Emit emit) {
    Tally<Count> unequal[kPerThread][kPerThread];
    uint32_t query_empty = 0;
    uint32_t reference_empty = 0;
    for (uint32_t word = 0; word < buckets / kBucketsPerWord; word += kWordsPerStep) {
      query_empty |= ~Fetch(query, word, queries_);
      reference_empty |= ~Fetch(reference, word, references_);
      __syncthreads();
#pragma unroll 1
      for (uint32_t i = 0; i < kWordsPerStep; ++i) CountUnequal(i, unequal);
      __syncthreads();
    }

    // Whole genomes fill every bucket, so most tiles can skip this second pass.
    uint32_t both_empty[kPerThread][kPerThread] = {};
    if (__syncthreads_or(query_empty != 0) && __syncthreads_or(reference_empty != 0)) {
      CountBothEmpty(query, reference, buckets, both_empty);
    }
    ForEachPair([&](int i, int j) {
      const auto [lower, higher] = unequal[i][j].Get();
      const uint32_t equal = buckets - lower - higher - both_empty[i][j];
      emit(OwnQuery(i), OwnReference(j), pairwise_counts{lower, equal, higher, both_empty[i][j]});
    });
  }

  // Like Compare, but calls emit(query, reference, most_equal) with the number of buckets that
  // agree in their four lowest planes. That takes an eighth of the logic instructions.
  template <class Emit>
  __device__ void BoundEqual(Row query, Row reference, uint32_t buckets, Emit emit) {
    constexpr uint32_t kFetches = kWordsPerGroup / kWordsPerStep;
    uint32_t unequal[kPerThread][kPerThread] = {};
    for (uint32_t group = 0; group < buckets / kBucketsPerGroup; ++group) {
#pragma unroll
      for (uint32_t i = 0; i < kFetches; ++i) {
        const uint32_t at = group * kWordsPerGroup * kQuarters + i * kWordsPerStep + FetchedWord();
        queries_[i][FetchedWord()][FetchedRow()] = __ldg(query + at);
        references_[i][FetchedWord()][FetchedRow()] = __ldg(reference + at);
      }
      __syncthreads();
#pragma unroll
      for (uint32_t word = 0; word < kWordsPerGroup; ++word) {
        ForEachPair([&](int i, int j) {
          const uint4 a = queries_[word / kWordsPerStep][word % kWordsPerStep][OwnQuery(i)];
          const uint4 b = references_[word / kWordsPerStep][word % kWordsPerStep][OwnReference(j)];
          unequal[i][j] += __popc((a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z) | (a.w ^ b.w));
        });
      }
      __syncthreads();
    }
    ForEachPair([&](int i, int j) { emit(OwnQuery(i), OwnReference(j), buckets - unequal[i][j]); });
  }

 private:
  static constexpr int kPerThread = 4;
  static constexpr uint32_t kSide = kRows / kPerThread;
  static constexpr uint32_t kWordsPerStep = kThreads / kRows;

  // [quarter][word][row]. The padding spreads the four words of a row over the banks.
  using Stage = uint4[kQuarters][kWordsPerStep][kRows + 2];

  __device__ static uint32_t OwnQuery(int i) { return threadIdx.x / kSide + kSide * i; }
  __device__ static uint32_t OwnReference(int j) { return threadIdx.x % kSide + kSide * j; }
  __device__ static uint32_t FetchedWord() { return threadIdx.x % kWordsPerStep; }

  template <class F>
  __device__ __forceinline__ static void ForEachPair(F f) {
#pragma unroll
    for (int i = 0; i < kPerThread; ++i) {
#pragma unroll
      for (int j = 0; j < kPerThread; ++j) f(i, j);
    }
  }

  // Stages this thread's word of a step, and says which of its buckets are filled.
  __device__ static uint32_t Fetch(Row row, uint32_t first_word, Stage& stage) {
    const Word word = Word::Load(row, first_word + FetchedWord());
#pragma unroll
    for (int i = 0; i < kQuarters; ++i) stage[i][FetchedWord()][FetchedRow()] = word.quarters[i];
    return word.Filled();
  }

  template <class T>
  __device__ __forceinline__ void CountUnequal(uint32_t word,
                                               T (&unequal)[kPerThread][kPerThread]) const {
    uint32_t lower[kPerThread][kPerThread] = {};
    uint32_t higher[kPerThread][kPerThread] = {};
#pragma unroll
    for (int quarter = 0; quarter < kQuarters; ++quarter) {
      uint4 query[kPerThread];
      uint4 reference[kPerThread];
      for (int i = 0; i < kPerThread; ++i) query[i] = queries_[quarter][word][OwnQuery(i)];
      for (int j = 0; j < kPerThread; ++j)
        reference[j] = references_[quarter][word][OwnReference(j)];
      ForEachPair([&](int i, int j) {
        lower[i][j] = Less(query[i], reference[j], lower[i][j]);
        higher[i][j] = Less(reference[j], query[i], higher[i][j]);
      });
    }
    ForEachPair([&](int i, int j) {
      unequal[i][j].Add(
          numeric::make_vector<uint2>(int2{__popc(lower[i][j]), __popc(higher[i][j])}));
    });
  }

  __device__ void CountBothEmpty(Row query, Row reference, uint32_t buckets,
                                 uint32_t (&both_empty)[kPerThread][kPerThread]) {
    for (uint32_t first = 0; first < buckets / kBucketsPerWord; first += kWordsPerStep) {
      const uint32_t word = first + FetchedWord();
      queries_[0][FetchedWord()][FetchedRow()].x = ~Word::Load(query, word).Filled();
      references_[0][FetchedWord()][FetchedRow()].x = ~Word::Load(reference, word).Filled();
      __syncthreads();
#pragma unroll 1
      for (uint32_t w = 0; w < kWordsPerStep; ++w) {
        ForEachPair([&](int i, int j) {
          both_empty[i][j] +=
              __popc(queries_[0][w][OwnQuery(i)].x & references_[0][w][OwnReference(j)].x);
        });
      }
      __syncthreads();
    }
  }

  Stage queries_;
  Stage references_;
};

}  // namespace demilog::gpu
