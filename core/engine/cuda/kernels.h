// The kernels' launchers. Each enqueues work and returns; errors show in cudaGetLastError.
//
// On the device a row is 16 bit-planes. A word is 32 buckets: bit i of its plane p is bit p of its
// bucket i. One logic instruction then handles a plane of 32 buckets. A word's planes fill four
// uint4 quarters, low planes first, and eight words make a group, stored [quarter][word] so that
// threads with neighbouring words load neighbouring memory. A group takes the 512 bytes that its
// registers did.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "demilog/core/engine/index_layout.h"
#include "demilog/core/engine/ranking.h"
#include "demilog/core/engine/visibility.h"
#include "demilog/core/sketch/scoring.h"

namespace demilog::forest {
struct GroveView;
struct Place;
}  // namespace demilog::forest

namespace demilog::gpu {

inline constexpr uint32_t kBucketsPerWord = 32;
inline constexpr uint32_t kWordsPerGroup = 8;
inline constexpr uint32_t kBucketsPerGroup = kBucketsPerWord * kWordsPerGroup;

using Row = const uint4*;

// The uint4s in a row.
DEMILOG_HOST_DEVICE constexpr size_t RowLength(uint32_t buckets) { return buckets / 8; }

// Up to this many queries, rereading a row from cache for each beats a mostly empty tile.
inline constexpr uint32_t kMaxScanQueries = 16;

// A search needs this many queries for sieving some of them to pay.
inline constexpr uint32_t kMinQueriesToSieve = 64;

struct Queue {
  cudaStream_t stream = nullptr;
  int multiprocessors = 0;
};

// Rows.

struct DeviceForest {
  const forest::GroveView* groves = nullptr;
  const forest::Place* places = nullptr;
};

struct ForestRow {
  DeviceForest forest;
  uint32_t row;
};

// Turns `count` registers, a whole number of rows, into planes where they lie.
void ToPlanesAsync(uint4* rows, size_t count, Queue queue);
void ToRegistersAsync(Row row, uint32_t buckets, uint16_t* registers, Queue queue);
void GatherRowsAsync(Row from, const uint32_t* rows, uint32_t count, uint32_t buckets, uint4* to,
                     Queue queue);
// Takes the first `count` rows if `rows` is null.
void GatherRegistersAsync(Row from, const uint32_t* rows, uint32_t count, uint32_t buckets,
                          uint16_t* registers, Queue queue);

// `columns` is scratch for kBucketsPerGroup * StrideFor(count) values.
void BuildIndexAsync(Row rows, uint32_t count, uint32_t buckets, uint16_t* ends, uint16_t* postings,
                     uint16_t* columns, Queue queue);

// Sketching.

inline constexpr uint32_t kCodesPerWord = 32;
constexpr size_t CeilWords(size_t codes) { return (codes + kCodesPerWord - 1) / kCodesPerWord; }

struct SketchPass {
  const uint8_t* codes;  // 16-byte aligned, and padded to whole words with kBreak.
  size_t words;
  Scoring scoring;
  const uint64_t* blacklist;  // In rising order.
  uint32_t blacklist_size;
  uint32_t buckets;
  uint32_t* cells;  // For each bucket, its register << 16 | its observations. Read and written.
  uint32_t* limit;  // Scratch.
};

// Observes every window of the codes.
void SketchAsync(const SketchPass& pass, Queue queue);

// Comparing.

// Compares pairs[2 * i] with pairs[2 * i + 1].
void ComparePairsAsync(const Row* pairs, uint32_t count, uint32_t buckets, pairwise_counts* counts,
                       Queue queue);

struct Matrix {
  const Row* queries;
  uint32_t query_count;
  const Row* references;
  uint32_t reference_count;
  uint32_t buckets;
  uint32_t width;  // Of a count: 2 or 4 bytes.
  void* counts;    // [class][query][reference], with classes as in PackedCounts.
};

void CompareMatrixAsync(const Matrix& matrix, Queue queue);

// Searching goes in rounds, each over some of the segments. A round appends the rows that beat a
// query's cutoff to its list, then cuts the list down to the best top_k and raises the cutoff. A
// list has room for top_k and every row of a round of plain segments. A forest can overflow it, and
// then the query must be searched again, from the cutoff that it reached.

struct DeviceQuery {
  Row planes;
  Criteria criteria;
  Revision revision;
  FilterView filter;
  uint32_t first_hit;  // Its place in the output.

  Candidate cutoff = Candidate::Last();
  uint32_t listed = 0;
  uint32_t selected = 0;  // `listed` after the last round.
  bool has_overflowed = false;
  uint32_t fewest_equal = 0;  // Of a hit in this round. It stays 0 in a batch too small to sieve.

  const Position* skipped = nullptr;
  uint32_t skipped_count = 0;

  DEMILOG_HOST_DEVICE bool Skips(Position position) const {
    return SortedContains(skipped, skipped_count, position);
  }
};

struct DeviceSegment {
  Row planes;
  FactsView facts;
  IndexView index;
  Position first;
  uint32_t rows;

  // Queries that the index left to the dense kernels. Those that may be sieved are counted apart.
  uint32_t dense_count = 0;
  uint32_t sieved_count = 0;

  DeviceForest forest;  // If it is a forest, it has this instead of planes and an index.
};

struct SearchRound {
  uint32_t buckets;
  DeviceQuery* queries;
  uint32_t query_count;
  DeviceSegment* segments;
  uint32_t segment_count;
  uint32_t* dense_queries;  // [segment][query_count], with the sieved ones at the end.
  Candidate* lists;         // [query][list_capacity]
  size_t list_capacity;
  uint16_t* registers = nullptr;  // [query][bucket], if there are forests.
};

// Lets SearchIndexesAsync use this much shared memory, and says how many rows a segment may have.
cudaError_t ConfigureIndexSearch(size_t shared_bytes, uint32_t& max_rows);

// The steps of a round, in order. `max_rows` is the size of its largest indexed segment.
void SearchIndexesAsync(const SearchRound& round, uint32_t max_rows, Queue queue);
void SearchDenseAsync(const SearchRound& round, Queue queue);
void SelectBestAsync(const SearchRound& round, Queue queue);

// Added to the number of hits of a query whose list overflowed.
inline constexpr uint32_t kOverflowed = 1U << 31;

// Writes each query's number of hits, and the hits as (position, lower, equal, higher), unsorted.
// `all` has every segment.
void ReportHitsAsync(const SearchRound& all, uint32_t max_top_k, uint32_t* hit_counts, uint4* hits,
                     Queue queue);

}  // namespace demilog::gpu
