#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "demilog/core/sketch/blacklist.h"
#include "demilog/core/sketch/parameters.h"
#include "demilog/core/sketch/registers.h"

namespace demilog {

// Builds one sketch from a stream of codes (see scoring.h). Thread-compatible.
class Sketcher {
 public:
  // `blacklist` must outlive the sketcher.
  Sketcher(const Parameters& parameters, const Blacklist& blacklist);

  // The result does not depend on how the stream is cut into calls.
  void Add(std::span<const uint8_t> codes);

  Registers Finish() &&;

 private:
  void Flush();

  Scoring scoring_;
  const Blacklist& blacklist_;
  Registers registers_;
  std::vector<uint8_t> pending_;  // Starts with the last k - 1 codes that were flushed.
};

}  // namespace demilog
