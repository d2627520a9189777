#pragma once

#include <memory>
#include <span>
#include <string>

#include "demilog/proto/credentials.h"
#include "demilog/server/rpc/backend.h"
#include "demilog/server/rpc/limits.h"

namespace demilog::server {

// The backend that holds nothing, and asks shards. Address i is that of shard i, or of its
// replicas. It stops `pool` when it is destroyed, since each has work for the other.
absl::StatusOr<std::unique_ptr<Backend>> StartGateway(std::span<const std::string> addresses,
                                                      const Credentials& credentials,
                                                      const Limits& limits, ThreadPool& pool);

}  // namespace demilog::server
