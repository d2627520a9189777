#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "demilog/core/engine/engine.h"
#include "demilog/core/engine/footprint.h"
#include "demilog/core/engine/index_layout.h"

namespace demilog {

struct NewRow {
  std::shared_ptr<const RowInfo> info;
  RegistersView registers;
  Revision added = 0;
  Revision removed = kNever;
};

struct Removal {
  uint64_t ordinal = 0;
  Revision revision = 0;
};

// The sketches of one collection, in an engine's memory: indexed segments, and then a short tail
// that takes new rows and is scanned.
//
// Thread-safe. Readers never wait for the device on a writer's account. After a failed Append or
// Remove the table must be discarded.
class SketchTable {
 public:
  // A segment holds at most `segment_rows`, and the tail a sixteenth of that.
  SketchTable(Engine& engine, uint32_t buckets, uint32_t segment_rows = kMaxSegmentRows);

  std::shared_ptr<const Snapshot> snapshot() const;

  // The row of `snapshot` that had this name at `revision`. Aborted if that can no longer be told.
  absl::StatusOr<std::optional<Position>> FindName(const Snapshot& snapshot, std::string_view name,
                                                   Revision revision) const;

  // Ordinals must rise, within a call and from one call to the next.
  absl::Status Append(std::span<const NewRow> rows);

  // Passes over ordinals that it does not hold, and returns the removals that took effect.
  absl::StatusOr<std::vector<Removal>> Remove(std::span<const Removal> removals);

  // Does one step of upkeep, if any is due, and says whether it did: rebuilds a run of segments as
  // one indexed segment, without the rows removed at or before `horizon`. That seals full tails,
  // and compacts. Reads and writes go on meanwhile.
  // It leaves up to a quarter of a segment's rows dead, unless it `is_thorough`.
  absl::StatusOr<bool> Maintain(Revision horizon, bool is_thorough = false);

  Footprint FootprintAfter(const Growth& growth) const;

 private:
  struct Rebuild;

  absl::Status StartTail(size_t rows_waiting, const RowInfo& next);
  std::optional<Rebuild> PlanRebuild(Revision horizon, bool is_thorough);
  absl::StatusOr<std::shared_ptr<Segment>> CopyRows(const Rebuild& plan) const;
  absl::Status Install(const Rebuild& plan, std::shared_ptr<Segment> rebuilt);
  std::shared_ptr<const Snapshot> MakeSnapshot() const;

  Engine& engine_;
  const uint32_t buckets_;
  const uint32_t segment_rows_;
  const uint32_t tail_rows_;

  std::mutex maintain_mutex_;  // Taken first.

  mutable std::mutex write_mutex_;  // Guards the next three, and the segments' writer side.
  std::vector<std::shared_ptr<Segment>> segments_;
  Revision horizon_ = 0;
  uint64_t layout_;

  mutable std::mutex read_mutex_;  // Guards the next two. Taken after write_mutex_.
  std::shared_ptr<const Snapshot> snapshot_;
  absl::flat_hash_map<std::string, absl::InlinedVector<uint64_t, 1>> ordinals_by_name_;
};

// The error for a read at a revision that is no longer kept.
absl::Status RevisionIsGone(Revision revision, Revision oldest);

}  // namespace demilog
