#include "demilog/core/engine/ranking.h"

#include <algorithm>
#include <cmath>

namespace demilog {

uint64_t WkidThreshold(double min_ani, int k) {
  if (min_ani <= 0) return 0;
  // Rounding down keeps a pair whose reported ANI is exactly `min_ani`.
  const double threshold = std::ldexp(std::pow(min_ani, k) * (1 - 1e-13), kWkidBits);
  return std::max<uint64_t>(1, static_cast<uint64_t>(threshold));
}

}  // namespace demilog
