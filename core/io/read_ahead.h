#pragma once

#include <memory>

#include "demilog/core/io/input_stream.h"

namespace demilog {

// Gives the bytes of `source` and then its error, if any, while a thread reads up to 2 MiB ahead.
// Destroying it waits for the read under way, so `source` should not be one that can stall.
std::unique_ptr<ByteSource> ReadAhead(std::unique_ptr<ByteSource> source);

}  // namespace demilog
