// Sketches codes. Bound by integer instructions: nearly every k-mer is hashed and then dropped.
#include <algorithm>

#include "demilog/core/engine/cuda/planes.cuh"

namespace demilog::gpu {
namespace {

constexpr uint32_t kThreads = 256;

// The filter is tightened between launches. Each takes this many times the codes before it, so each
// lets about as many k-mers through.
constexpr size_t kGrowth = 7;
constexpr size_t kFirstCodesPerBucket = 32;

// Two bits for each code of a word, the first lowest. A break reads as an A.
__device__ uint64_t Pack(const uint8_t* word) {
  const auto pack = [](uint4 codes) {
    const auto four = [](uint32_t bytes) { return (bytes & 0x03030303) * 0x01041040 >> 24; };
    return four(codes.x) | four(codes.y) << 8 | four(codes.z) << 16 | four(codes.w) << 24;
  };
  const auto* halves = reinterpret_cast<const uint4*>(word);
  return pack(halves[0]) | uint64_t{pack(halves[1])} << 32;
}

__device__ uint64_t ReverseCodes(uint64_t packed) {
  constexpr uint64_t kLowBits = 0x5555555555555555;
  const uint64_t bits = __brevll(packed);
  return (bits & kLowBits) << 1 | (bits >> 1 & kLowBits);
}

// The windows that end in one word. Both strands are laid out so that a k-mer is a shift and a
// mask.
class Windows {
 public:
  __device__ Windows(uint64_t previous, uint64_t word, int k)
      : forward_(static_cast<__uint128_t>(ReverseCodes(previous)) << 64 | ReverseCodes(word)),
        reverse_((static_cast<__uint128_t>(word ^ kComplement) << 64 | (previous ^ kComplement)) >>
                 2 * (kCodesPerWord + 1 - k)),
        mask_((uint64_t{1} << 2 * k) - 1) {}

  __device__ uint64_t CanonicalEndingAt(uint32_t last) const {
    const uint64_t forward = static_cast<uint64_t>(forward_ >> 2 * (kCodesPerWord - 1 - last));
    return std::max(forward & mask_, static_cast<uint64_t>(reverse_ >> 2 * last) & mask_);
  }

 private:
  static constexpr uint64_t kComplement = 0xaaaaaaaaaaaaaaaa;

  __uint128_t forward_;
  __uint128_t reverse_;
  uint64_t mask_;
};

__device__ bool IsWhole(const SketchPass& pass, size_t last) {
  if (last + 1 < static_cast<size_t>(pass.scoring.k)) return false;
  uint32_t seen = 0;
  for (int back = 0; back < pass.scoring.k; ++back) seen |= pass.codes[last - back];
  return (seen & kBreak) == 0;
}

__device__ bool IsBlacklisted(const SketchPass& pass, uint64_t kmer) {
  uint32_t low = 0;
  for (uint32_t high = pass.blacklist_size; low < high;) {
    const uint32_t middle = (low + high) / 2;
    pass.blacklist[middle] < kmer ? low = middle + 1 : high = middle;
  }
  return low < pass.blacklist_size && pass.blacklist[low] == kmer;
}

// Tally::Observe, for the window that ends at `last`.
__device__ void Observe(const SketchPass& pass, uint64_t kmer, size_t last) {
  const uint64_t hash = pass.scoring.Hash(kmer);
  const uint32_t first_sight = uint32_t{pass.scoring.Score(hash)} << 16 | 1;
  const uint32_t saturated = first_sight | 0xffff;
  uint32_t* cell = &pass.cells[hash & (pass.buckets - 1)];
  uint32_t old = __ldcg(cell);
  if (old >= saturated || !IsWhole(pass, last) || IsBlacklisted(pass, kmer)) return;
  while (old < saturated) {
    const uint32_t found = atomicCAS(cell, old, std::max(old + 1, first_sight));
    if (found == old) return;
    old = found;
  }
}

// A thread takes a word. The high half of a hash is enough to drop nearly all of its windows.
template <bool kIsCuddl>
__global__ void SketchWords(SketchPass pass, size_t first_word, size_t end_word) {
  const size_t word = first_word + size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (word >= end_word) return;
  pass.scoring.is_cuddl = kIsCuddl;
  const uint8_t* codes = pass.codes + word * kCodesPerWord;
  const Windows windows(word == 0 ? 0 : Pack(codes - kCodesPerWord), Pack(codes), pass.scoring.k);
  const uint32_t limit = *pass.limit;
  uint32_t passed = 0;
#pragma unroll
  for (uint32_t last = 0; last < kCodesPerWord; ++last) {
    const auto high =
        static_cast<uint32_t>(pass.scoring.Hash(windows.CanonicalEndingAt(last)) >> 32);
    if (high <= limit) passed |= 1U << last;
  }
  for (; passed != 0; passed &= passed - 1) {
    const uint32_t last = __ffs(passed) - 1;
    Observe(pass, windows.CanonicalEndingAt(last), word * kCodesPerWord + last);
  }
}

// Tally::LargestUsefulHash, by one block.
__global__ void FindLimit(SketchPass pass) {
  __shared__ uint32_t lowest;
  if (threadIdx.x == 0) lowest = UINT32_MAX;
  __syncthreads();
  uint32_t own = UINT32_MAX;
  for (uint32_t i = threadIdx.x; i < pass.buckets; i += blockDim.x) own = min(own, pass.cells[i]);
  atomicMin(&lowest, own);
  __syncthreads();
  if (threadIdx.x == 0) *pass.limit = pass.scoring.LargestHashReaching(lowest >> 16) >> 32;
}

}  // namespace

void SketchAsync(const SketchPass& pass, Queue queue) {
  const auto kernel = pass.scoring.is_cuddl ? SketchWords<true> : SketchWords<false>;
  const size_t first_words = pass.buckets * kFirstCodesPerBucket / kCodesPerWord;
  for (size_t done = 0; done < pass.words;) {
    const size_t words = std::min(pass.words - done, std::max(first_words, done * kGrowth));
    FindLimit<<<1, kThreads, 0, queue.stream>>>(pass);
    kernel<<<CeilDiv(words, kThreads), kThreads, 0, queue.stream>>>(pass, done, done + words);
    done += words;
  }
}

}  // namespace demilog::gpu
