#include "demilog/server/catalog/writer.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "demilog/server/ops/log.h"

namespace demilog::server {
namespace {

constexpr auto kPruneInterval = std::chrono::seconds(1);

}  // namespace

Writer::Writer(Store& store, Catalog& catalog, std::function<void(absl::Status)> on_failure)
    : store_(store),
      catalog_(catalog),
      on_failure_(std::move(on_failure)),
      thread_([this] { Run(); }) {}

Writer::~Writer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Writer::Submit(Write write, Done done) {
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back({std::move(write), std::move(done)});
  }
  wake_.notify_one();
}

void Writer::Run() {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait_until(lock, next_prune_, [this] { return stopping_ || !queue_.empty(); });
    if (stopping_ && queue_.empty()) return;
    std::vector<Pending> group = std::exchange(queue_, {});
    lock.unlock();
    if (!group.empty()) Commit(group);
    if (const auto now = Catalog::Clock::now(); now >= next_prune_ && !Prune()) {
      next_prune_ = now + kPruneInterval;
    }
  }
}

void Writer::Commit(std::vector<Pending>& group) {
  std::vector<WriteOutcome> outcomes;
  absl::Status status = failure_;
  if (failure_.ok()) {
    status = store_.Write([&](Transaction& transaction) -> absl::Status {
      for (Pending& pending : group) {
        ABSL_ASSIGN_OR_RETURN(outcomes.emplace_back(),
                              Apply(std::move(pending.write), transaction));
      }
      return absl::OkStatus();
    });
    if (!status.ok()) Log(Severity::kError, "a write failed", {{"error", status.message()}});
    // Even then, since a commit that reports an error may have happened.
    failure_ = catalog_.CatchUp(store_);
    if (!failure_.ok()) on_failure_(failure_);
    status.Update(failure_);
  }
  for (size_t i = 0; i < group.size(); ++i) {
    if (const absl::Status& error = status.ok() ? outcomes[i].refusal : status; !error.ok()) {
      group[i].done(error);
    } else {
      group[i].done(std::move(outcomes[i]));
    }
  }
}

// Says whether there is more to prune.
bool Writer::Prune() {
  const Revision horizon = catalog_.AdvanceHorizon(Catalog::Clock::now());
  if (horizon == pruned_) return false;
  const absl::StatusOr<bool> has_more = store_.Prune(horizon);
  if (!has_more.ok()) {
    Log(Severity::kWarning, "cannot prune the store", {{"error", has_more.status().message()}});
    return false;
  }
  if (!*has_more) pruned_ = horizon;
  return *has_more;
}

}  // namespace demilog::server
