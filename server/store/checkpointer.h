#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "demilog/server/store/sqlite.h"

namespace demilog::server {

// Copies SQLite's log into the database on a connection and thread of its own, so that a bulk load
// does not stop to do it. It is only a help: the writing connection still checkpoints what is left.
class Checkpointer {
 public:
  explicit Checkpointer(sqlite::Database database)
      : database_(std::move(database)),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  void Wake() {
    const std::lock_guard lock(mutex_);
    is_due_ = true;
    wake_.notify_one();
  }

 private:
  void Run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (wake_.wait(lock, stop, [this] { return std::exchange(is_due_, false); })) {
      lock.unlock();
      database_.Run("PRAGMA wal_checkpoint(PASSIVE)").IgnoreError();
      lock.lock();
    }
  }

  sqlite::Database database_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  bool is_due_ = false;
  std::jthread thread_;
};

}  // namespace demilog::server
