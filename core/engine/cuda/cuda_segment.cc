#include "demilog/core/engine/cuda/cuda_segment.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "demilog/core/engine/cuda/cuda_forest.h"

namespace demilog::gpu {

absl::StatusOr<std::unique_ptr<Segment>> CudaSegment::Create(const SegmentShape& shape,
                                                             Device& device, SegmentLanes& lanes) {
  std::unique_ptr<CudaSegment> segment(new CudaSegment(shape, device, lanes));
  ABSL_ASSIGN_OR_RETURN(segment->planes_,
                        device.Allocate<uint4>(shape.rows * RowLength(shape.buckets)));
  ABSL_ASSIGN_OR_RETURN(segment->device_facts_, device.Allocate<RowFacts>(shape.rows));
  ABSL_ASSIGN_OR_RETURN(segment->device_tags_, device.Allocate<Tag>(shape.tags));
  return segment;
}

DeviceSegment CudaSegment::View(const Snapshot::Part& part) {
  if (part.segment->is_forest()) {
    return {.first = part.first,
            .rows = part.rows,
            .forest = CudaForest::Of(*part.segment).device_forest()};
  }
  const CudaSegment& segment = Of(*part.segment);
  return {.planes = segment.Planes(0),
          .facts = {segment.device_facts_.get(), segment.device_tags_.get()},
          .index = {segment.ends_.get(), segment.postings_.get(),
                    IndexView::StrideFor(segment.shape().rows)},
          .first = part.first,
          .rows = part.rows};
}

absl::Status CudaSegment::WriteRegisters(uint32_t first_row, std::span<const RegistersView> rows) {
  ABSL_ASSIGN_OR_RETURN(const LanePool::Lease lane, lanes_.writes.Borrow());
  const size_t rows_at_once = lane->staging_bytes() / (shape().buckets * sizeof(uint16_t));
  for (size_t done = 0; done < rows.size(); done += rows_at_once) {
    const auto batch = rows.subspan(done, std::min(rows_at_once, rows.size() - done));
    const Row staged = lane->StageRow(batch.front());
    for (const RegistersView row : batch.subspan(1)) lane->StageRow(row);
    ABSL_RETURN_IF_ERROR(lane->Upload());
    ABSL_RETURN_IF_ERROR(CopyAsync(Planes(first_row + done), staged,
                                   batch.size() * RowLength(shape().buckets), *lane));
    ABSL_RETURN_IF_ERROR(lane->Wait());
  }
  return absl::OkStatus();
}

absl::Status CudaSegment::CopyRegisters(uint32_t first_row, const Segment& from,
                                        std::span<const uint32_t> rows) {
  if (rows.empty()) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const LanePool::Lease lane, lanes_.rebuilds.Borrow());
  const Lane::Staged<uint32_t> staged = lane->Stage<uint32_t>(rows.size());
  std::ranges::copy(rows, staged.host.begin());
  ABSL_RETURN_IF_ERROR(lane->Upload());
  GatherRowsAsync(Of(from).Planes(0), staged.device, rows.size(), shape().buckets,
                  Planes(first_row), lane->queue());
  return lane->Wait();
}

absl::StatusOr<Registers> CudaSegment::ReadRegisters(uint32_t row) const {
  ABSL_ASSIGN_OR_RETURN(const LanePool::Lease lane, lanes_.rebuilds.Borrow());
  auto* registers = reinterpret_cast<uint16_t*>(lane->output());
  ABSL_RETURN_IF_ERROR(lane->Upload());
  ToRegistersAsync(Planes(row), shape().buckets, registers, lane->queue());
  ABSL_RETURN_IF_ERROR(lane->Wait());
  return Registers(registers, registers + shape().buckets);
}

absl::Status CudaSegment::ReadRows(std::span<const uint32_t> rows, uint16_t* registers) const {
  const auto unpack = [&](std::span<const uint32_t> batch, Lane& lane,
                          uint16_t* to) -> absl::Status {
    const Lane::Staged<uint32_t> staged = lane.Stage<uint32_t>(batch.size());
    std::ranges::copy(batch, staged.host.begin());
    ABSL_RETURN_IF_ERROR(lane.Upload());
    GatherRegistersAsync(Planes(0), staged.device, batch.size(), shape().buckets, to, lane.queue());
    return absl::OkStatus();
  };
  return DownloadRows(rows, shape().buckets, registers, lanes_.rebuilds, unpack);
}

absl::Status CudaSegment::BuildIndex() {
  const size_t buckets = shape().buckets;
  ABSL_ASSIGN_OR_RETURN(postings_,
                        device_.Allocate<uint16_t>(buckets * IndexView::StrideFor(shape().rows)));
  ABSL_ASSIGN_OR_RETURN(ends_, device_.Allocate<uint16_t>(buckets * kSlots));
  ABSL_ASSIGN_OR_RETURN(const LanePool::Lease lane, lanes_.rebuilds.Borrow());
  ABSL_RETURN_IF_ERROR(lane->Upload());
  BuildIndexAsync(Planes(0), shape().rows, buckets, ends_.get(), postings_.get(),
                  reinterpret_cast<uint16_t*>(lane->scratch().data()), lane->queue());
  return lane->Wait();
}

absl::Status CudaSegment::MirrorFacts(Range rows, Range tags) {
  return UploadFacts(facts(), rows, tags, device_facts_.get(), device_tags_.get(), lanes_.writes);
}

Row StageOperand(const Operand& operand, const Snapshot& snapshot, Lane& lane) {
  if (const auto* registers = std::get_if<RegistersView>(&operand))
    return lane.StageRow(*registers);
  const auto [segment, row] = snapshot.Locate(std::get<Position>(operand));
  if (!segment.is_forest()) return CudaSegment::Of(segment).Planes(row);
  return lane.StageForestRow({CudaForest::Of(segment).device_forest(), row}, snapshot.buckets);
}

}  // namespace demilog::gpu
