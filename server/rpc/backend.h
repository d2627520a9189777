#pragma once

#include <atomic>

#include "demilog/core/util/thread_pool.h"
#include "demilog/server/batch/batcher.h"
#include "demilog/server/catalog/catalog.h"
#include "demilog/server/catalog/writer.h"
#include "demilog/server/ops/metrics.h"

namespace demilog::server {

// What the calls are answered with. All of it outlives them.
struct Backend {
  const Engine& engine;
  const Catalog& catalog;
  Batcher& batcher;
  ThreadPool& pool;  // For whatever is too slow for one of gRPC's threads.
  Metrics& metrics;

  Writer* writer = nullptr;  // Set before is_ready is.
  std::atomic<bool> is_ready = false;

  absl::Status CheckReady() const {
    return is_ready ? absl::OkStatus()
                    : absl::UnavailableError("the server is loading its store or shutting down");
  }
};

}  // namespace demilog::server
