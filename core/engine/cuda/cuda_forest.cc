#include "demilog/core/engine/cuda/cuda_forest.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "demilog/core/engine/cuda/forest_kernels.h"

namespace demilog::gpu {

template <class T>
T* CudaForest::Keep(std::span<const T> array, absl::Status& status) {
  if (!status.ok()) return nullptr;
  absl::StatusOr<Device::Buffer<std::byte>> buffer =
      device_.Allocate<std::byte>(array.size_bytes());
  status = buffer.ok() ? UploadBytes(std::as_bytes(array), buffer->get(), lanes_.rebuilds)
                       : buffer.status();
  return status.ok() ? reinterpret_cast<T*>(arrays_.emplace_back(*std::move(buffer)).get())
                     : nullptr;
}

absl::StatusOr<forest::GroveView> CudaForest::KeepGrove(forest::GroveImage image) {
  absl::Status status;
  const forest::GroveView grove =
      image.ViewThrough([&](auto array) { return Keep(array, status); });
  ABSL_RETURN_IF_ERROR(status);
  ABSL_ASSIGN_OR_RETURN(const LanePool::Lease lane, lanes_.rebuilds.Borrow());
  ABSL_RETURN_IF_ERROR(lane->Upload());
  ToPlanesAsync(reinterpret_cast<uint4*>(const_cast<uint16_t*>(grove.consensus)),
                image.consensus.size(), lane->queue());
  ABSL_RETURN_IF_ERROR(lane->Wait());
  return grove;
}

absl::Status CudaForest::KeepPlaces(std::vector<forest::Place> places) {
  ABSL_ASSIGN_OR_RETURN(device_facts_, device_.Allocate<RowFacts>(shape().rows));
  ABSL_ASSIGN_OR_RETURN(device_tags_, device_.Allocate<Tag>(shape().tags));
  absl::Status status;
  device_forest_ = {Keep(groves(), status), Keep<forest::Place>(places, status)};
  return status;
}

absl::Status CudaForest::MirrorFacts(Range rows, Range tags) {
  return UploadFacts(facts(), rows, tags, device_facts_.get(), device_tags_.get(), lanes_.writes);
}

absl::Status CudaForest::ReadRows(std::span<const uint32_t> rows, uint16_t* registers) const {
  const auto unpack = [&](std::span<const uint32_t> batch, Lane& lane,
                          uint16_t* to) -> absl::Status {
    const Lane::Staged<ForestRow> staged = lane.Stage<ForestRow>(batch.size());
    for (size_t i = 0; i < batch.size(); ++i) staged.host[i] = {device_forest_, batch[i]};
    ABSL_RETURN_IF_ERROR(lane.Upload());
    const uint32_t buckets = shape().buckets;
    auto* planes = reinterpret_cast<uint4*>(to + batch.size() * buckets);
    ExpandRowsAsync(staged.device, batch.size(), buckets, planes, lane.queue());
    GatherRegistersAsync(planes, nullptr, batch.size(), buckets, to, lane.queue());
    return absl::OkStatus();
  };
  return DownloadRows(rows, shape().buckets, registers, lanes_.rebuilds, unpack);
}

}  // namespace demilog::gpu
