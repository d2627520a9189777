#pragma once

#include <memory>
#include <string>

#include "demilog/server/store/store.h"

namespace demilog::server {

// Opens the store at `path`, or makes it. Fails if another server has it open.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& path);

}  // namespace demilog::server
