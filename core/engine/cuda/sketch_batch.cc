#include "demilog/core/engine/cuda/sketch_batch.h"

#include <algorithm>

#include "absl/status/status_macros.h"

namespace demilog::gpu {
namespace {

// The codes fit in the lane, and the blacklist is in its scratch.
absl::Status SketchPart(std::span<const uint8_t> codes, SketchPass pass, Lane& lane, Tally& tally) {
  pass.words = CeilWords(codes.size());
  const Lane::Staged<uint8_t> staged = lane.Stage<uint8_t>(pass.words * kCodesPerWord);
  std::fill(std::ranges::copy(codes, staged.host.begin()).out, staged.host.end(), kBreak);
  const Lane::Staged<uint32_t> cells = lane.Stage<uint32_t>(pass.buckets + 1);
  for (uint32_t i = 0; i < pass.buckets; ++i) {
    cells.host[i] = uint32_t{tally.registers[i]} << 16 | tally.observations[i];
  }
  pass.codes = staged.device;
  pass.cells = cells.device;
  pass.limit = cells.device + pass.buckets;

  ABSL_RETURN_IF_ERROR(lane.Upload());
  SketchAsync(pass, lane.queue());
  absl::Status status =
      ToStatus(cudaMemcpyAsync(cells.host.data(), cells.device, pass.buckets * sizeof(uint32_t),
                               cudaMemcpyDeviceToHost, lane.queue().stream),
               "returning a sketch");
  status.Update(lane.Wait());
  for (uint32_t i = 0; status.ok() && i < pass.buckets; ++i) {
    tally.registers[i] = cells.host[i] >> 16;
    tally.observations[i] = cells.host[i] & 0xffff;
  }
  return status;
}

}  // namespace

absl::Status SketchBatch(std::span<const uint8_t> codes, const Scoring& scoring,
                         const Blacklist& blacklist, Lane& lane, Tally& tally) {
  const std::string_view listed = blacklist.bytes();
  if (!listed.empty()) {
    ABSL_RETURN_IF_ERROR(
        ToStatus(cudaMemcpyAsync(lane.scratch().data(), listed.data(), listed.size(),
                                 cudaMemcpyHostToDevice, lane.queue().stream),
                 "receiving a blacklist"));
  }
  const SketchPass pass = {
      .scoring = scoring,
      .blacklist = reinterpret_cast<const uint64_t*>(lane.scratch().data()),
      .blacklist_size = static_cast<uint32_t>(listed.size() / sizeof(uint64_t)),
      .buckets = static_cast<uint32_t>(tally.registers.size())};
  const size_t most = lane.staging_bytes() / 2;  // The other half has room for any tally.
  while (true) {
    ABSL_RETURN_IF_ERROR(SketchPart(codes.first(std::min(most, codes.size())), pass, lane, tally));
    if (codes.size() <= most) return absl::OkStatus();
    codes = codes.subspan(most - (scoring.k - 1));
  }
}

}  // namespace demilog::gpu
