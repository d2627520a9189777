#pragma once

#include <memory>

#include "demilog/core/engine/cuda/transfer.h"
#include "demilog/core/engine/engine.h"

namespace demilog::gpu {

// Keeps its rows as bit-planes in device memory, with a copy of their facts.
class CudaSegment final : public Segment {
 public:
  // The scratch that a lane for rebuilds needs.
  static constexpr size_t kScratchBytes = sizeof(uint16_t) * kBucketsPerGroup * kMaxSegmentRows;

  static absl::StatusOr<std::unique_ptr<Segment>> Create(const SegmentShape& shape, Device& device,
                                                         SegmentLanes& lanes);

  static const CudaSegment& Of(const Segment& segment) {
    return static_cast<const CudaSegment&>(segment);
  }

  uint4* Planes(uint32_t row) const { return planes_.get() + row * RowLength(shape().buckets); }
  static DeviceSegment View(const Snapshot::Part& part);  // Of a forest too.

  absl::Status WriteRegisters(uint32_t first_row, std::span<const RegistersView> rows) override;
  absl::Status CopyRegisters(uint32_t first_row, const Segment& from,
                             std::span<const uint32_t> rows) override;
  absl::StatusOr<Registers> ReadRegisters(uint32_t row) const override;
  absl::Status ReadRows(std::span<const uint32_t> rows, uint16_t* registers) const override;
  absl::Status BuildIndex() override;
  bool has_index() const override { return ends_ != nullptr; }

 private:
  CudaSegment(const SegmentShape& shape, Device& device, SegmentLanes& lanes)
      : Segment(shape), device_(device), lanes_(lanes) {}

  absl::Status MirrorFacts(Range rows, Range tags) override;

  Device& device_;
  SegmentLanes& lanes_;
  Device::Buffer<uint4> planes_;
  Device::Buffer<RowFacts> device_facts_;
  Device::Buffer<Tag> device_tags_;
  Device::Buffer<uint16_t> ends_;
  Device::Buffer<uint16_t> postings_;
};

// The most that StageOperand stages.
constexpr size_t OperandBytes(uint32_t buckets) {
  return buckets * sizeof(uint16_t) + sizeof(ForestRow);
}

// Where the device finds an operand. Unless it is in a plain segment, it is staged on `lane`.
Row StageOperand(const Operand& operand, const Snapshot& snapshot, Lane& lane);

}  // namespace demilog::gpu
