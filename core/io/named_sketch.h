#pragma once

#include <string>

#include "demilog/core/sketch/labels.h"
#include "demilog/core/sketch/tally.h"

namespace demilog {

// A record of a sketch file, or the sketch of a sequence.
struct NamedSketch {
  std::string name;
  Labels labels;
  Registers registers;
  Observations observations;  // Only for the sequence of a read set.

  bool operator==(const NamedSketch&) const = default;
};

}  // namespace demilog
