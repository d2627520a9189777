#pragma once

#include <string>

#include "demilog/core/sketch/labels.h"
#include "demilog/core/sketch/registers.h"

namespace demilog {

// A record of a sketch file, or the sketch of a sequence.
struct NamedSketch {
  std::string name;
  Labels labels;
  Registers registers;
};

}  // namespace demilog
