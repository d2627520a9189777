#pragma once

#include <cstdint>
#include <string>

namespace demilog {

// The bytes of main memory that this process may use: the machine's, or its container's if fewer.
uint64_t AvailableMemory();

// For a message, such as "1.5 GiB".
std::string FormatBytes(uint64_t bytes);

}  // namespace demilog
