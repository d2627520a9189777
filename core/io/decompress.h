#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "demilog/core/io/input_stream.h"

namespace demilog {

// The contents of `stream`, which may be plain, gzip, BGZF, zstd, bzip2 or xz, in any number of
// members. Reading fails with DataLoss where the data is truncated or corrupt, and with
// InvalidArgument where decoding it would take over 2^max_window_bits bytes of memory. Collections
// of genomes are often packed with zstd --long=31.
absl::StatusOr<InputStream> Decompress(InputStream stream, int max_window_bits = 31);

// The decompressed contents of a file. "-" is standard input.
absl::StatusOr<InputStream> OpenInput(const std::string& path);

}  // namespace demilog
