#pragma once

#include <list>
#include <mutex>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "demilog/core/util/thread_pool.h"

namespace demilog::server {

// Work that waits for a condition, without holding a thread. Thread-safe.
class Waiters {
 public:
  explicit Waiters(ThreadPool& pool) : pool_(pool) {}

  // Runs `then` on the pool once `is_due` has been seen to hold.
  void Add(absl::AnyInvocable<bool()> is_due, absl::AnyInvocable<void()> then) {
    const std::lock_guard lock(mutex_);
    if (is_due()) return pool_.Post(std::move(then));
    waiting_.push_back({std::move(is_due), std::move(then)});
  }

  void Poll() {
    const std::lock_guard lock(mutex_);
    waiting_.remove_if([this](Waiter& waiter) {
      if (!waiter.is_due()) return false;
      pool_.Post(std::move(waiter.then));
      return true;
    });
  }

 private:
  struct Waiter {
    absl::AnyInvocable<bool()> is_due;
    absl::AnyInvocable<void()> then;
  };

  ThreadPool& pool_;
  std::mutex mutex_;
  std::list<Waiter> waiting_;
};

}  // namespace demilog::server
