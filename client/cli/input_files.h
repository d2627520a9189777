#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "demilog/cli/options.h"
#include "demilog/core/io/input_stream.h"

namespace demilog::cli {

struct InputFile {
  std::string path;
  std::optional<InputStream> stream;  // Kept from a first look, since a pipe opens only once.

  std::string Title() const { return path == "-" ? "standard input" : path; }

  // Gives the stream, opening it if need be.
  absl::StatusOr<InputStream> Take();
};

// The files that the paths and lists name, in order. A folder gives its sequence files, at any
// depth, sorted by path.
absl::StatusOr<std::vector<InputFile>> FindInputFiles(const InputOptions& options);

}  // namespace demilog::cli
