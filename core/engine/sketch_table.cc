#include "demilog/core/engine/sketch_table.h"

#include <algorithm>
#include <atomic>
#include <ranges>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace demilog {
namespace {

// Rebuilding a segment needs room for a second copy, so wide sketches get fewer rows in each.
constexpr uint32_t kMaxSegmentRegisters = 1 << 30;

constexpr uint32_t kTailsPerSegment = 16;
constexpr uint32_t kMinTailRows = 64;
constexpr uint32_t kTagsPerTailRow = 16;

uint64_t NewLayout() {
  static std::atomic<uint64_t> next = 1;
  return next++;
}

}  // namespace

struct SketchTable::Rebuild {
  struct Source {
    std::shared_ptr<Segment> segment;
    std::vector<uint32_t> kept;
    std::vector<uint32_t> dropped;
  };

  size_t first_segment = 0;
  std::vector<Source> sources;
  SegmentShape shape;
  bool wants_index = false;
  Revision horizon = 0;
};

absl::Status RevisionIsGone(Revision revision, Revision oldest) {
  return absl::AbortedError(absl::StrCat("revision ", revision,
                                         " is no longer kept; the oldest is ", oldest,
                                         ", so start again at the latest"));
}

SketchTable::SketchTable(Engine& engine, uint32_t buckets, uint32_t segment_rows)
    : engine_(engine),
      buckets_(buckets),
      segment_rows_(std::min(
          {segment_rows, engine.traits().max_segment_rows, kMaxSegmentRegisters / buckets})),
      tail_rows_(std::max(1U, segment_rows_ / kTailsPerSegment)),
      layout_(NewLayout()),
      snapshot_(MakeSnapshot()) {}

std::shared_ptr<const Snapshot> SketchTable::snapshot() const {
  const std::lock_guard lock(read_mutex_);
  return snapshot_;
}

absl::StatusOr<std::optional<Position>> SketchTable::FindName(const Snapshot& snapshot,
                                                              std::string_view name,
                                                              Revision revision) const {
  const std::lock_guard lock(read_mutex_);
  if (revision < snapshot_->horizon) return RevisionIsGone(revision, snapshot_->horizon);
  const auto entry = ordinals_by_name_.find(name);
  if (entry == ordinals_by_name_.end()) return std::nullopt;
  for (const uint64_t ordinal : entry->second | std::views::reverse) {
    const std::optional<Position> position = snapshot.Find(ordinal);
    if (position.has_value() && snapshot.Facts(*position).ExistsAt(revision)) return position;
  }
  return std::nullopt;
}

absl::Status SketchTable::Append(std::span<const NewRow> rows) {
  const std::lock_guard lock(write_mutex_);
  if (snapshot()->size() + rows.size() >= kNoPosition) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a collection holds fewer than ", kNoPosition, " sketches"));
  }
  for (size_t next = 0; next < rows.size();) {
    if (segments_.empty() || !segments_.back()->HasRoomFor(*rows[next].info)) {
      ABSL_RETURN_IF_ERROR(StartTail(rows.size() - next, *rows[next].info));
    }
    Segment& tail = *segments_.back();
    const uint32_t first_row = tail.size();
    std::vector<RegistersView> registers;
    for (; next < rows.size() && tail.HasRoomFor(*rows[next].info); ++next) {
      tail.Describe(rows[next].info, rows[next].added, rows[next].removed);
      registers.push_back(rows[next].registers);
    }
    ABSL_RETURN_IF_ERROR(tail.WriteRegisters(first_row, registers));
    ABSL_RETURN_IF_ERROR(tail.Publish());
  }
  std::shared_ptr<const Snapshot> snapshot = MakeSnapshot();
  const std::lock_guard read_lock(read_mutex_);
  snapshot_.swap(snapshot);
  for (const NewRow& row : rows) ordinals_by_name_[row.info->name].push_back(row.info->ordinal);
  return absl::OkStatus();
}

absl::Status SketchTable::StartTail(size_t rows_waiting, const RowInfo& next) {
  // Tails grow with the table, so that a small collection takes little memory.
  const size_t wanted = std::max<size_t>({rows_waiting, snapshot()->size(), kMinTailRows});
  const auto rows = static_cast<uint32_t>(std::min<size_t>(wanted, tail_rows_));
  const uint32_t tags = rows * std::max<uint32_t>(kTagsPerTailRow, next.labels.size());
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Segment> tail, engine_.NewSegment({buckets_, rows, tags}));
  segments_.push_back(std::move(tail));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Removal>> SketchTable::Remove(std::span<const Removal> removals) {
  const std::lock_guard lock(write_mutex_);
  const std::shared_ptr<const Snapshot> rows = snapshot();
  std::vector<Removal> applied;
  for (const Removal& removal : removals) {
    const std::optional<Position> position = rows->Find(removal.ordinal);
    if (!position.has_value() || rows->Facts(*position).removed != kNever) continue;
    const auto [segment, row] = rows->Locate(*position);
    segment.Remove(row, removal.revision);
    applied.push_back(removal);
  }
  for (const auto& segment : segments_) ABSL_RETURN_IF_ERROR(segment->Publish());
  return applied;
}

absl::StatusOr<bool> SketchTable::Maintain(Revision horizon, bool is_thorough) {
  const std::lock_guard lock(maintain_mutex_);
  const std::optional<Rebuild> plan = PlanRebuild(horizon, is_thorough);
  if (!plan.has_value()) return false;
  ABSL_ASSIGN_OR_RETURN(std::shared_ptr<Segment> rebuilt, CopyRows(*plan));
  ABSL_RETURN_IF_ERROR(Install(*plan, std::move(rebuilt)));
  return true;
}

Footprint SketchTable::FootprintAfter(const Growth& growth) const {
  const std::lock_guard lock(write_mutex_);
  Growth all = growth;
  uint64_t indexes = 0;
  uint64_t unindexed_rows = growth.rows;
  for (const std::shared_ptr<Segment>& segment : segments_) {
    all.rows += segment->size();
    all.tags += segment->shape().tags;
    segment->has_index() ? ++indexes : unindexed_rows += segment->size();
  }
  if (all.rows == 0) return {};
  const uint64_t rows_per_index = std::max(1U, segment_rows_ - tail_rows_);
  const bool wants_index = all.rows >= tail_rows_;
  if (wants_index) indexes += (unindexed_rows + rows_per_index - 1) / rows_per_index;

  const uint64_t column_bytes = sizeof(uint16_t) * buckets_;
  const uint64_t tail_row_bytes = column_bytes + sizeof(RowFacts) + sizeof(Tag) * kTagsPerTailRow;
  const uint64_t indexed_row_bytes = 2 * column_bytes + sizeof(RowFacts);
  const uint64_t index_bytes = column_bytes * (kSlots + 8);  // Its postings are padded.
  const uint64_t empty_tail_rows =
      std::min<uint64_t>(std::max<uint64_t>(all.rows, kMinTailRows), tail_rows_);
  const uint64_t tag_bytes = sizeof(Tag) * all.tags;
  return {.held = all.rows * indexed_row_bytes + tag_bytes + indexes * index_bytes +
                  empty_tail_rows * tail_row_bytes,
          .rebuild = std::min<uint64_t>(all.rows, segment_rows_) * indexed_row_bytes + tag_bytes +
                     (wants_index ? index_bytes : 0)};
}

std::optional<SketchTable::Rebuild> SketchTable::PlanRebuild(Revision horizon, bool is_thorough) {
  const std::lock_guard lock(write_mutex_);
  if (is_thorough && !segments_.empty() && segments_.back()->CountRemovedBy(horizon) > 0) {
    segments_.back()->Close();
  }
  std::span closed = segments_;
  if (!closed.empty() && closed.back()->HasRoomFor({})) closed = closed.first(closed.size() - 1);
  size_t closed_rows = 0;
  for (const auto& segment : closed) closed_rows += segment->size();
  // An index has a large fixed size, which a table no longer than a tail does not repay.
  Rebuild plan = {
      .shape = {buckets_}, .wants_index = closed_rows >= tail_rows_, .horizon = horizon};

  // Find the first run of neighbours that fit in one segment and would gain from it.
  std::span<const std::shared_ptr<Segment>> run;
  for (;; plan.first_segment += run.size()) {
    const auto rest = closed.subspan(plan.first_segment);
    if (rest.empty()) return std::nullopt;
    size_t length = 0;
    size_t kept = 0;
    for (; length < rest.size(); ++length) {
      const uint32_t more = rest[length]->size() - rest[length]->CountRemovedBy(horizon);
      if (kept + more > segment_rows_) break;
      kept += more;
    }
    run = rest.first(length);
    const bool is_sparse =
        is_thorough ? kept < run[0]->size() : kept * 4 <= size_t{run[0]->size()} * 3;
    if (length > 1 || is_sparse || (plan.wants_index && !run[0]->has_index())) break;
  }

  for (const std::shared_ptr<Segment>& segment : run) {
    Rebuild::Source& source = plan.sources.emplace_back(segment);
    for (uint32_t row = 0; row < segment->size(); ++row) {
      const RowFacts& facts = segment->facts().rows[row];
      (facts.removed > horizon ? source.kept : source.dropped).push_back(row);
      if (facts.removed > horizon) plan.shape.tags += facts.tag_count;
    }
    plan.shape.rows += source.kept.size();
  }
  return plan;
}

// The slow part, which needs no lock because the registers of a closed segment never change.
absl::StatusOr<std::shared_ptr<Segment>> SketchTable::CopyRows(const Rebuild& plan) const {
  if (plan.shape.rows == 0) return nullptr;
  ABSL_ASSIGN_OR_RETURN(std::shared_ptr<Segment> rebuilt, engine_.NewSegment(plan.shape));
  uint32_t first_row = 0;
  for (const Rebuild::Source& source : plan.sources) {
    ABSL_RETURN_IF_ERROR(rebuilt->CopyRegisters(first_row, *source.segment, source.kept));
    first_row += source.kept.size();
  }
  if (plan.wants_index) ABSL_RETURN_IF_ERROR(rebuilt->BuildIndex());
  return rebuilt;
}

absl::Status SketchTable::Install(const Rebuild& plan, std::shared_ptr<Segment> rebuilt) {
  const std::lock_guard lock(write_mutex_);
  // Facts are copied only now, so that they include the removals made since the plan.
  for (const Rebuild::Source& source : plan.sources) {
    for (const uint32_t row : source.kept) {
      const RowFacts& facts = source.segment->facts().rows[row];
      rebuilt->Describe(source.segment->info(row), facts.added, facts.removed);
    }
  }
  if (rebuilt != nullptr) ABSL_RETURN_IF_ERROR(rebuilt->Publish());
  const auto first = segments_.begin() + static_cast<ptrdiff_t>(plan.first_segment);
  const auto gap = segments_.erase(first, first + std::ssize(plan.sources));
  if (rebuilt != nullptr) segments_.insert(gap, std::move(rebuilt));
  horizon_ = std::max(horizon_, plan.horizon);
  layout_ = NewLayout();

  std::shared_ptr<const Snapshot> snapshot = MakeSnapshot();
  const std::lock_guard read_lock(read_mutex_);
  snapshot_.swap(snapshot);
  for (const Rebuild::Source& source : plan.sources) {
    for (const uint32_t row : source.dropped) {
      const RowInfo& info = *source.segment->info(row);
      auto& ordinals = ordinals_by_name_[info.name];
      ordinals.erase(std::ranges::find(ordinals, info.ordinal));
      if (ordinals.empty()) ordinals_by_name_.erase(info.name);
    }
  }
  return absl::OkStatus();
}

std::shared_ptr<const Snapshot> SketchTable::MakeSnapshot() const {
  Snapshot snapshot = {.buckets = buckets_, .horizon = horizon_, .layout = layout_};
  for (const std::shared_ptr<Segment>& segment : segments_) {
    snapshot.parts.push_back({segment, snapshot.size(), segment->size()});
  }
  return std::make_shared<const Snapshot>(std::move(snapshot));
}

}  // namespace demilog
