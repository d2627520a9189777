#include "demilog/server/catalog/catalog.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "demilog/core/util/text.h"
#include "demilog/server/catalog/update.h"
#include "demilog/server/store/writes.h"

namespace demilog::server {

absl::Status View::CheckLoaded() const {
  if (collection->is_loaded) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "collection ", Quote(name()),
      " does not fit in this server's --device-memory; raise that, or remove sketches"));
}

absl::StatusOr<Position> View::Find(std::string_view sketch) const {
  ABSL_ASSIGN_OR_RETURN(const std::optional<Position> position,
                        collection->table.FindName(*snapshot, sketch, revision));
  if (position.has_value()) return *position;
  return collection->damaged.Contains(sketch) ? IsDamaged(sketch) : NoSuchSketch(name(), sketch);
}

Catalog::Catalog(Engine& engine, const Options& options) : engine_(engine), options_(options) {}

Catalog::~Catalog() = default;

absl::Status Catalog::CatchUp(Store& store) {
  if (update_ == nullptr) update_ = std::make_unique<Update>(*this);
  ABSL_ASSIGN_OR_RETURN(const Head head, store.Follow(head_, *update_));
  std::exchange(update_, nullptr)->Publish(head);
  return absl::OkStatus();
}

void Catalog::Clear() {
  update_ = nullptr;
  const auto freed_last = std::exchange(by_id_, {});
  const std::lock_guard lock(mutex_);
  by_name_.clear();
  head_.reset();
  horizon_ = 0;
  published_.clear();
}

Head Catalog::head() const {
  const std::lock_guard lock(mutex_);
  return head_.value_or(Head{});
}

absl::StatusOr<View> Catalog::Read(std::string_view collection, ReadAt at) const {
  const std::lock_guard lock(mutex_);
  if (!head_.has_value()) return absl::UnavailableError("the server is loading its store");
  if (at.revision > head_->revision) {
    return absl::UnavailableError(absl::StrCat(
        "revision ", at.revision, " was asked for, but the latest is ", head_->revision));
  }
  const Revision revision = at.is_exact ? at.revision : head_->revision;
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
  Listing listing = {.is_loaded = head_.has_value(), .revision = head_.value_or(Head{}).revision};
  for (const auto& [name, entry] : by_name_) {
    listing.sketches += listing.collections.emplace_back(ViewOf(entry, listing.revision)).size;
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
