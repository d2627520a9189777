#pragma once

#include "demilog/core/util/thread_pool.h"
#include "demilog/server/access/gatekeeper.h"
#include "demilog/server/ops/metrics.h"
#include "demilog/server/rpc/admission.h"
#include "demilog/server/rpc/backend.h"

namespace demilog::server {

// What every call uses. All of it outlives them.
struct Frontend {
  Backend& backend;
  Admission& admission;
  const Gatekeeper& gatekeeper;
  Metrics& metrics;
  ThreadPool& pool;  // For whatever is too slow for one of gRPC's threads.

  bool is_ready() const { return backend.is_ready() && !admission.is_closed(); }
};

}  // namespace demilog::server
