#include "demilog/server/catalog/catalog.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "demilog/core/util/text.h"
#include "demilog/server/ops/log.h"
#include "demilog/server/store/writes.h"

namespace demilog::server {
namespace {

std::shared_ptr<const RowInfo> Describe(const SketchRecord& sketch, Collection& collection) {
  RowInfo info = {
      .ordinal = sketch.ordinal,
      .name = sketch.name,
      .cardinality = EstimateCardinality(sketch.registers, collection.record.parameters)};
  info.labels.reserve(sketch.labels.size());
  for (const auto& [key, value] : sketch.labels) {
    info.labels.push_back(collection.labels.Intern(key, value));
  }
  return std::make_shared<const RowInfo>(std::move(info));
}

}  // namespace

absl::StatusOr<Position> View::Find(std::string_view sketch) const {
  ABSL_ASSIGN_OR_RETURN(const std::optional<Position> position,
                        collection->table.FindName(*snapshot, sketch, revision));
  if (!position.has_value()) return NoSuchSketch(name(), sketch);
  return *position;
}

// Rows go to their tables at once, since their revisions hide them. The rest waits for Publish.
class Catalog::Update final : public Follower {
 public:
  explicit Update(Catalog& catalog) : catalog_(catalog) {}

  void OnCollectionRemoved(uint64_t id) override {
    if (auto entry = catalog_.by_id_.extract(id)) dropped_.push_back(std::move(entry.mapped()));
  }

  void OnCollectionAdded(CollectionRecord record) override {
    created_.push_back(std::make_shared<Collection>(std::move(record), catalog_.engine_,
                                                    catalog_.options_.segment_rows));
    catalog_.by_id_[created_.back()->record.id] = created_.back();
  }

  absl::Status OnSketchesRemoved(std::span<const SketchRemoval> removals) override {
    absl::flat_hash_map<Collection*, std::vector<Removal>> by_collection;
    for (const SketchRemoval& removal : removals) {
      const auto entry = catalog_.by_id_.find(removal.collection_id);
      if (entry == catalog_.by_id_.end()) continue;  // It was dropped too.
      by_collection[entry->second.get()].push_back({removal.ordinal, removal.revision});
    }
    for (const auto& [collection, wanted] : by_collection) {
      ABSL_ASSIGN_OR_RETURN(const std::vector<Removal> applied, collection->table.Remove(wanted));
      for (const Removal& removal : applied) --growth_[collection][removal.revision];
    }
    return absl::OkStatus();
  }

  absl::Status OnSketchesAdded(std::span<const SketchRecord> sketches) override {
    absl::flat_hash_map<Collection*, std::vector<NewRow>> by_collection;
    for (const SketchRecord& sketch : sketches) {
      Collection& collection = *catalog_.by_id_.at(sketch.collection_id);
      if (sketch.registers.size() != collection.record.parameters.buckets) {
        Log(Severity::kError, "a stored sketch is damaged and will not be served",
            {{"collection", collection.record.name}, {"sketch", sketch.name}});
        continue;
      }
      by_collection[&collection].push_back(
          {Describe(sketch, collection), sketch.registers, sketch.added, sketch.removed});
      ++growth_[&collection][sketch.added];
      if (sketch.removed != kNever) --growth_[&collection][sketch.removed];
    }
    for (const auto& [collection, rows] : by_collection) {
      ABSL_RETURN_IF_ERROR(collection->table.Append(rows));
    }
    return absl::OkStatus();
  }

  void Publish(const Head& head) {
    const std::lock_guard lock(catalog_.mutex_);
    if (!catalog_.head_.has_value())
      catalog_.horizon_ = head.revision;  // Only live rows were read.
    for (const auto& collection : dropped_) catalog_.by_name_.erase(collection->record.name);
    for (const auto& collection : created_)
      catalog_.by_name_[collection->record.name] = {collection};
    for (auto& [collection, growth] : growth_) {
      Entry& entry = catalog_.by_name_.at(collection->record.name);
      for (const auto& [revision, change] : growth) entry.size += change;
      entry.growth.insert(growth.upper_bound(catalog_.horizon_), growth.end());
    }
    if (head.revision != catalog_.revision_) {
      catalog_.published_.emplace_back(Clock::now(), head.revision);
    }
    catalog_.revision_ = head.revision;
    catalog_.head_ = head;
  }

 private:
  Catalog& catalog_;
  std::vector<std::shared_ptr<Collection>> dropped_;
  std::vector<std::shared_ptr<Collection>> created_;
  absl::flat_hash_map<Collection*, std::map<Revision, int64_t>> growth_;
};

absl::Status Catalog::CatchUp(Store& store) {
  Update update(*this);
  ABSL_ASSIGN_OR_RETURN(const Head head, store.Follow(head_, update));
  update.Publish(head);
  return absl::OkStatus();
}

absl::StatusOr<View> Catalog::Read(std::string_view collection, ReadAt at) const {
  const std::lock_guard lock(mutex_);
  if (at.revision > revision_) {
    return absl::UnavailableError(
        absl::StrCat("revision ", at.revision, " was asked for, but the latest is ", revision_));
  }
  const Revision revision = at.is_exact ? at.revision : revision_;
  if (revision < horizon_) return RevisionIsGone(revision, horizon_);
  const auto entry = by_name_.find(collection);
  if (entry == by_name_.end()) return NoSuchCollection(collection);
  if (const Revision added = entry->second.collection->record.added; revision < added) {
    return absl::NotFoundError(absl::StrCat("collection ", Quote(collection),
                                            " was made at revision ", added, ", after revision ",
                                            revision));
  }
  return ViewOf(entry->second, revision);
}

Catalog::Listing Catalog::List() const {
  const std::lock_guard lock(mutex_);
  Listing listing = {.revision = revision_};
  for (const auto& [name, entry] : by_name_) {
    listing.sketches += listing.collections.emplace_back(ViewOf(entry, revision_)).size;
  }
  return listing;
}

Revision Catalog::AdvanceHorizon(Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  for (; !published_.empty() && published_.front().first + options_.history <= now;
       published_.pop_front()) {
    horizon_ = published_.front().second;
  }
  for (auto& [name, entry] : by_name_) {
    entry.growth.erase(entry.growth.begin(), entry.growth.upper_bound(horizon_));
  }
  return horizon_;
}

View Catalog::ViewOf(const Entry& entry, Revision revision) {
  int64_t size = entry.size;
  for (auto later = entry.growth.upper_bound(revision); later != entry.growth.end(); ++later) {
    size -= later->second;
  }
  return {entry.collection, entry.collection->table.snapshot(), revision,
          static_cast<uint64_t>(size)};
}

}  // namespace demilog::server
