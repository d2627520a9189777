#include "demilog/core/engine/segment.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/status/status_macros.h"

namespace demilog {

Segment::Segment(const SegmentShape& shape)
    : shape_(shape),
      infos_(shape.rows),
      ordinals_(shape.rows),
      facts_(shape.rows),
      tags_(shape.tags) {}

bool Segment::HasRoomFor(const RowInfo& info) const {
  return !is_closed_ && size_ < shape_.rows &&
         changed_tags_.end + info.labels.size() <= shape_.tags;
}

uint32_t Segment::CountRemovedBy(Revision revision) const {
  return std::ranges::count_if(removals_, [&](Revision removed) { return removed <= revision; });
}

void Segment::Describe(std::shared_ptr<const RowInfo> info, Revision added, Revision removed) {
  facts_[size_] = {.added = added,
                   .removed = removed,
                   .first_tag = changed_tags_.end,
                   .tag_count = static_cast<uint32_t>(info->labels.size())};
  for (const SharedLabel& label : info->labels) tags_[changed_tags_.end++] = TagOf(label);
  ordinals_[size_] = info->ordinal;
  infos_[size_] = std::move(info);
  if (removed != kNever) removals_.push_back(removed);
  MarkChanged(size_++);
}

void Segment::Remove(uint32_t row, Revision revision) {
  std::atomic_ref(facts_[row].removed).store(revision, std::memory_order_relaxed);
  removals_.push_back(revision);
  MarkChanged(row);
}

absl::Status Segment::Publish() {
  if (changed_rows_.end == 0) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(MirrorFacts(changed_rows_, changed_tags_));
  changed_rows_ = {};
  changed_tags_.begin = changed_tags_.end;
  return absl::OkStatus();
}

void Segment::MarkChanged(uint32_t row) {
  changed_rows_.begin = changed_rows_.end == 0 ? row : std::min(changed_rows_.begin, row);
  changed_rows_.end = std::max(changed_rows_.end, row + 1);
}

}  // namespace demilog
