#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "demilog/server/catalog/catalog.h"
#include "demilog/server/store/writes.h"

namespace demilog::server {

// The one thread that uses the store. Writes that arrive during a commit share the next one, and so
// share its sync. Between commits it prunes the store. Thread-safe.
class Writer {
 public:
  // Gets the outcome once the write is durable and readers can see it, or else why it is not.
  using Done = absl::AnyInvocable<void(absl::StatusOr<WriteOutcome>)>;

  // `on_failure` is called if the catalog cannot follow the store, after which all writes fail.
  Writer(Store& store, Catalog& catalog, std::function<void(absl::Status)> on_failure);

  // Finishes the writes that were submitted.
  ~Writer();

  void Submit(Write write, Done done);

 private:
  struct Pending {
    Write write;
    Done done;
  };

  void Run();
  void Commit(std::vector<Pending>& group);
  bool Prune();

  Store& store_;
  Catalog& catalog_;
  std::function<void(absl::Status)> on_failure_;
  absl::Status failure_;
  Revision pruned_ = 0;
  Catalog::Clock::time_point next_prune_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Pending> queue_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace demilog::server
