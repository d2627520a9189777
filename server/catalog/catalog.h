#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "demilog/core/engine/sketch_table.h"
#include "demilog/core/sketch/estimates.h"
#include "demilog/server/store/store.h"

namespace demilog::server {

// Thread-safe.
struct Collection {
  Collection(CollectionRecord stored, Engine& engine, uint32_t segment_rows)
      : record(std::move(stored)),
        default_min_matches(DefaultMinMatches(record.parameters)),
        table(engine, record.parameters.buckets, segment_rows) {}

  const CollectionRecord record;
  const uint32_t default_min_matches;
  LabelPool labels;
  SketchTable table;
};

// A collection at one revision. It stays usable for as long as it is held.
struct View {
  std::shared_ptr<Collection> collection;
  std::shared_ptr<const Snapshot> snapshot;
  Revision revision = 0;
  uint64_t size = 0;

  const std::string& name() const { return collection->record.name; }
  const Parameters& parameters() const { return collection->record.parameters; }
  absl::StatusOr<Position> Find(std::string_view sketch) const;
};

struct ReadAt {
  Revision revision = 0;
  bool is_exact = false;  // Otherwise any later one will do.
};

// The collections of a store, held in an engine. Thread-safe, except that one thread at a time may
// call CatchUp.
class Catalog {
 public:
  using Clock = std::chrono::steady_clock;

  struct Options {
    Clock::duration history = std::chrono::minutes(5);  // How long a replaced revision is readable.
    uint32_t segment_rows = kMaxSegmentRows;
  };

  struct Listing {
    Revision revision = 0;
    uint64_t sketches = 0;
    std::vector<View> collections;  // By name.
  };

  Catalog(Engine& engine, const Options& options) : engine_(engine), options_(options) {}

  // Applies what the store has that is new: the first time, all of it. Readers see it all at once.
  // After a failure the catalog no longer matches the store, and must not be used.
  absl::Status CatchUp(Store& store);

  absl::StatusOr<View> Read(std::string_view collection, ReadAt at = {}) const;
  Listing List() const;

  // Gives up the revisions that were replaced too long before `now`. Returns the oldest one left.
  Revision AdvanceHorizon(Clock::time_point now);

 private:
  class Update;

  struct Entry {
    std::shared_ptr<Collection> collection;
    int64_t size = 0;
    std::map<Revision, int64_t> growth;  // By revision, for those after the horizon.
  };

  static View ViewOf(const Entry& entry, Revision revision);

  Engine& engine_;
  const Options options_;
  std::optional<Head> head_;  // These two belong to CatchUp.
  absl::flat_hash_map<uint64_t, std::shared_ptr<Collection>> by_id_;

  mutable std::mutex mutex_;  // Guards the rest.
  std::map<std::string, Entry, std::less<>> by_name_;
  Revision revision_ = 0;
  Revision horizon_ = 0;
  std::deque<std::pair<Clock::time_point, Revision>> published_;
};

}  // namespace demilog::server
