#pragma once

#include <memory>
#include <string>

#include "demilog/server/store/store.h"

namespace demilog::server {

// A store that any number of servers share. It connects when it is used, and again after a failure.
// Followers are told only of the sketches of `shard`, but a write may name any.
absl::StatusOr<std::unique_ptr<Store>> OpenPostgresStore(std::string url, const Shard& shard = {});

}  // namespace demilog::server
