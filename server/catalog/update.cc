#include "demilog/server/catalog/update.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "demilog/server/ops/log.h"

namespace demilog::server {
namespace {

std::shared_ptr<const RowInfo> Describe(const SketchRecord& sketch, Collection& collection) {
  RowInfo info = {
      .ordinal = sketch.ordinal,
      .name = sketch.name,
      .cardinality = EstimateCardinality(sketch.registers, collection.record.parameters),
      .arrival = sketch.arrival};
  info.labels.reserve(sketch.labels.size());
  for (const auto& [key, value] : sketch.labels) {
    info.labels.push_back(collection.labels.Intern(key, value));
  }
  return std::make_shared<const RowInfo>(std::move(info));
}

}  // namespace

void Catalog::Update::OnCollectionRemoved(uint64_t id) {
  if (auto entry = catalog_.by_id_.extract(id)) dropped_.push_back(entry.mapped()->record.name);
  growth_.erase(id);
}

void Catalog::Update::OnCollectionAdded(CollectionRecord record) {
  const uint64_t id = record.id;
  if (catalog_.by_id_.contains(id)) return;
  catalog_.by_id_[id] = std::make_shared<Collection>(std::move(record), catalog_.engine_,
                                                     catalog_.options_.segment_rows);
  growth_[id];
}

absl::Status Catalog::Update::OnSketchesRemoved(std::span<const SketchRemoval> removals) {
  absl::flat_hash_map<Collection*, std::vector<Removal>> by_collection;
  for (const auto& [id, ordinal, revision] : removals) {
    const auto entry = catalog_.by_id_.find(id);  // It may have been dropped too.
    if (entry == catalog_.by_id_.end() || !removed_.insert(ordinal).second) continue;
    entry->second->last_removed = std::max(entry->second->last_removed.load(), ordinal);
    if (entry->second->damaged.Remove(ordinal)) continue;
    by_collection[entry->second.get()].push_back({ordinal, revision});
    --growth_[id][revision];
  }
  for (const auto& [collection, rows] : by_collection) {
    ABSL_RETURN_IF_ERROR(collection->table.Remove(rows).status());
  }
  return absl::OkStatus();
}

absl::Status Catalog::Update::OnSketchesAdded(std::span<const SketchRecord> sketches) {
  if (catalog_.is_closing_) return absl::CancelledError("the server is shutting down");
  absl::flat_hash_map<uint64_t, std::vector<NewRow>> by_collection;
  std::vector<SketchRemoval> removals;
  for (const SketchRecord& sketch : sketches) {
    const auto entry = catalog_.by_id_.find(sketch.collection_id);
    if (entry == catalog_.by_id_.end()) continue;
    Collection& collection = *entry->second;
    if (sketch.removed != kNever)
      removals.push_back({sketch.collection_id, sketch.ordinal, sketch.removed});
    if (sketch.ordinal <= last_ordinal_) continue;
    last_ordinal_ = sketch.ordinal;
    if (sketch.registers.size() != collection.record.parameters.buckets) {
      Log(Severity::kError, "a stored sketch is damaged and will not be served",
          {{"collection", collection.record.name}, {"sketch", sketch.name}});
      collection.damaged.Add(sketch.ordinal, sketch.name);
      continue;
    }
    ++growth_[sketch.collection_id][sketch.added];
    if (!collection.is_loaded) continue;
    by_collection[sketch.collection_id].push_back(
        {Describe(sketch, collection), sketch.registers, sketch.added});
  }
  for (const auto& [id, rows] : by_collection) ABSL_RETURN_IF_ERROR(Append(id, rows));
  return OnSketchesRemoved(removals);
}

void Catalog::Update::OnSketchesCounted(uint64_t collection_id, int64_t sketches) {
  growth_[collection_id][0] = sketches;
}

// A collection that is too large for plain segments is turned into forests in waves.
void Catalog::Update::GrowWhileCrowded(SketchTable& table) const {
  const auto should_stop = [&] { return catalog_.is_closing_.load(); };
  while (table.IsCrowded() && table.Grow({.should_stop = should_stop}).value_or(false)) {
  }
}

// Rows that another server admitted, or one with more memory, may not fit. Exiting would not help.
absl::Status Catalog::Update::Append(uint64_t collection_id, std::span<const NewRow> rows) {
  std::shared_ptr<Collection>& collection = catalog_.by_id_.at(collection_id);
  GrowWhileCrowded(collection->table);
  absl::Status status = collection->table.Append(rows);
  if (status.ok()) GrowWhileCrowded(collection->table);  // Their index needs room too.
  if (!absl::IsResourceExhausted(status)) return status;
  Log(Severity::kError, "a collection does not fit in device memory and will not be served",
      {{"collection", collection->record.name}, {"error", status.message()}});
  collection = std::make_shared<Collection>(collection->record, catalog_.engine_,
                                            catalog_.options_.segment_rows, /*is_loaded=*/false);
  return absl::OkStatus();
}

void Catalog::Update::Publish(const Head& head) {
  const std::lock_guard lock(catalog_.mutex_);
  if (!catalog_.head_.has_value()) catalog_.horizon_ = head.revision;  // Only live rows were read.
  for (const std::string& name : dropped_) catalog_.by_name_.erase(name);
  for (const auto& [id, growth] : growth_) {
    const std::shared_ptr<Collection>& collection = catalog_.by_id_.at(id);
    Entry& entry = catalog_.by_name_[collection->record.name];
    entry.collection = collection;
    for (const auto& [revision, change] : growth) entry.size += change;
    entry.growth.insert(growth.upper_bound(catalog_.horizon_), growth.end());
    if (catalog_.head_.has_value()) continue;
    entry.oldest = head.revision;
    collection->last_removed = head.last_ordinal;
  }
  if (catalog_.head_.has_value() && head.revision != catalog_.head_->revision) {
    catalog_.published_.emplace_back(Clock::now(), head.revision);
  }
  catalog_.head_ = head;
}

}  // namespace demilog::server
