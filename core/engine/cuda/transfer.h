// The copies between host and device that both kinds of segment make.
#pragma once

#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "demilog/core/engine/cuda/lane.h"

namespace demilog::gpu {

// Writes have their own lane, because the threads that grow a forest can keep all the others busy.
struct SegmentLanes {
  explicit SegmentLanes(Device& device) : writes(device), rebuilds(device) {}

  LanePool writes;    // For new rows and their facts. It needs no scratch.
  LanePool rebuilds;  // For copying, indexing and fetching the rows that are already there.
};

absl::Status CopyBytesAsync(void* to, const void* from, size_t bytes, const Lane& lane);

template <class T>
absl::Status CopyAsync(T* to, const T* from, size_t count, const Lane& lane) {
  return CopyBytesAsync(to, from, count * sizeof(T), lane);
}

// Copies through a lane's pinned memory a part at a time, so that others can use the lanes too.
absl::Status UploadBytes(std::span<const std::byte> from, std::byte* to, LanePool& lanes);

absl::Status UploadFacts(FactsView from, Segment::Range rows, Segment::Range tags,
                         RowFacts* to_rows, Tag* to_tags, LanePool& lanes);

// Fetches rows a batch at a time. unpack(batch, lane, to) must stage and upload its input, and
// enqueue the writing of the batch's registers at `to`, on the device. As much room again follows.
absl::Status DownloadRows(
    std::span<const uint32_t> rows, uint32_t buckets, uint16_t* registers, LanePool& lanes,
    absl::FunctionRef<absl::Status(std::span<const uint32_t>, Lane&, uint16_t*)> unpack);

}  // namespace demilog::gpu
