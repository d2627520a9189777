#pragma once

#include "absl/status/status.h"
#include "demilog/server/store/sqlite.h"

namespace demilog::server {

// Sets a connection up, and brings its file, which may be empty, to the latest schema. Refuses, and
// leaves untouched, a file of a newer version or of another program.
absl::Status PrepareSchema(sqlite::Database& database);

}  // namespace demilog::server
