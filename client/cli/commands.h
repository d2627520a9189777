#pragma once

#include "absl/status/status.h"
#include "demilog/cli/options.h"

namespace demilog::cli {

// export_commands.cc: these write sketch files.
absl::Status Sketch(const Options& options);
absl::Status Export(const Options& options);

// Each in a file of its name.
absl::Status Add(const Options& options);
absl::Status Search(const Options& options);
absl::Status Compare(const Options& options);
absl::Status Cluster(const Options& options);

// pairs_commands.cc
absl::Status Pairs(const Options& options);
absl::Status Dist(const Options& options);

// manage_commands.cc
absl::Status List(const Options& options);
absl::Status Remove(const Options& options);
absl::Status Label(const Options& options);
absl::Status Merge(const Options& options);
absl::Status Drop(const Options& options);
absl::Status ShowStatus(const Options& options);

}  // namespace demilog::cli
