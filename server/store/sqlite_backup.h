#pragma once

#include <string>

#include "absl/status/status.h"

namespace demilog::server {

// Copies a store, which a server may have open, as it is at one revision. The copy has a new epoch,
// and takes its name only once it is whole, checked and on disk. `to` must not exist. This both
// makes a backup and restores one.
absl::Status CopySqliteStore(const std::string& from, const std::string& to);

}  // namespace demilog::server
