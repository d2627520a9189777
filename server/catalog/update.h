#pragma once

#include <map>
#include <memory>
#include <vector>

#include "demilog/server/catalog/catalog.h"

namespace demilog::server {

// Takes a catalog from one head of its store to a later one. Rows go to their tables at once, since
// their revisions hide them. The rest waits for Publish.
//
// If the store fails partway, the same update is given to the next try, and passes over what it has
// seen. So reads go on meanwhile.
class Catalog::Update final : public Follower {
 public:
  explicit Update(Catalog& catalog) : catalog_(catalog) {}

  void OnCollectionRemoved(uint64_t id) override;
  void OnCollectionAdded(CollectionRecord record) override;
  absl::Status OnSketchesRemoved(std::span<const SketchRemoval> removals) override;
  absl::Status OnSketchesAdded(std::span<const SketchRecord> sketches) override;
  void OnSketchesCounted(uint64_t collection_id, int64_t sketches) override;

  void Publish(const Head& head);

 private:
  void GrowWhileCrowded(SketchTable& table) const;
  absl::Status Append(uint64_t collection_id, std::span<const NewRow> rows);

  Catalog& catalog_;
  std::vector<std::string> dropped_;
  // By id, for every collection that has changed.
  absl::flat_hash_map<uint64_t, std::map<Revision, int64_t>> growth_;
  uint64_t last_ordinal_ = 0;
  absl::flat_hash_set<uint64_t> removed_;  // Ordinals.
};

}  // namespace demilog::server
