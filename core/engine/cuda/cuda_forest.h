#pragma once

#include <memory>
#include <vector>

#include "demilog/core/engine/cuda/transfer.h"
#include "demilog/core/engine/forest/forest_segment.h"

namespace demilog::gpu {

// Keeps its groves in device memory, with a copy of its rows' facts. The host keeps none of them.
class CudaForest final : public forest::ForestSegment {
 public:
  CudaForest(const SegmentShape& shape, uint32_t max_counter_bytes, Device& device,
             SegmentLanes& lanes)
      : ForestSegment(shape),
        max_counter_bytes_(max_counter_bytes),
        device_(device),
        lanes_(lanes) {}

  static const CudaForest& Of(const Segment& segment) {
    return static_cast<const CudaForest&>(segment);
  }

  DeviceForest device_forest() const { return device_forest_; }
  FactsView device_facts() const { return {device_facts_.get(), device_tags_.get()}; }

  uint32_t max_counter_bytes() const override { return max_counter_bytes_; }
  absl::Status ReadRows(std::span<const uint32_t> rows, uint16_t* registers) const override;

 private:
  absl::StatusOr<forest::GroveView> KeepGrove(forest::GroveImage image) override;
  absl::Status KeepPlaces(std::vector<forest::Place> places) override;
  absl::Status MirrorFacts(Range rows, Range tags) override;

  // Does nothing unless `status` is OK, and leaves its own error there.
  template <class T>
  T* Keep(std::span<const T> array, absl::Status& status);

  const uint32_t max_counter_bytes_;
  Device& device_;
  SegmentLanes& lanes_;
  std::vector<Device::Buffer<std::byte>> arrays_;
  DeviceForest device_forest_;
  Device::Buffer<RowFacts> device_facts_;
  Device::Buffer<Tag> device_tags_;
};

}  // namespace demilog::gpu
