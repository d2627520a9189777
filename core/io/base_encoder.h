#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace demilog {

// The code (see scoring.h) of any letter. It is the right one for A, C, G, T and U.
constexpr uint8_t CodeOf(char letter) { return letter >> 1 & 3; }

struct EncodedRun {
  size_t length = 0;
  size_t gc = 0;  // How many of them are G or C.
};

// Writes the codes of the A, C, G, T and U, in either case, that `text` starts with. Any of
// codes[0] to codes[text.size() - 1] may be overwritten.
EncodedRun EncodeBases(std::string_view text, uint8_t* codes);

}  // namespace demilog
