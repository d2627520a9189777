#include "demilog/server/catalog/upkeep.h"

#include <chrono>
#include <mutex>

#include "demilog/server/ops/log.h"

namespace demilog::server {

absl::Status MaintainTables(Catalog& catalog, const std::stop_token& stop) {
  absl::Status status;
  for (bool worked = true; worked && status.ok() && !stop.stop_requested();) {
    worked = false;
    const Revision horizon = catalog.AdvanceHorizon(Catalog::Clock::now());
    for (const View& view : catalog.List().collections) {
      const absl::StatusOr<bool> step =
          view.collection->table.Maintain(horizon, catalog.is_short_of_memory());
      status.Update(step.status());
      worked |= step.value_or(false);
    }
  }
  return status;
}

std::jthread StartUpkeep(Catalog& catalog) {
  return std::jthread([&catalog](const std::stop_token& stop) {
    using std::chrono_literals::operator""ms;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    while (!stop.stop_requested()) {
      const absl::Status status = MaintainTables(catalog, stop);
      if (!status.ok()) {
        Log(Severity::kWarning, "cannot index new sketches", {{"error", status.message()}});
      }
      sleep.wait_for(lock, stop, status.ok() ? 200ms : 10'000ms, [] { return false; });
    }
  });
}

}  // namespace demilog::server
