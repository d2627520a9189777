#include "demilog/core/sketch/registers.h"

#include <algorithm>

namespace demilog {

void MergeInto(std::span<uint16_t> into, RegistersView from) {
  for (; !from.empty(); from = from.subspan(into.size())) {
    for (size_t i = 0; i < into.size(); ++i) into[i] = std::max(into[i], from[i]);
  }
}

Registers Fold(RegistersView registers, uint32_t buckets) {
  Registers folded(buckets);
  MergeInto(folded, registers);
  return folded;
}

pairwise_counts CompareRegisters(RegistersView query, RegistersView reference) {
  pairwise_counts counts;
  for (size_t i = 0; i < query.size(); ++i) {
    counts += {.lower = query[i] < reference[i],
               .equal = query[i] == reference[i] && query[i] != 0,
               .higher = query[i] > reference[i],
               .both_empty = query[i] == 0 && reference[i] == 0};
  }
  return counts;
}

}  // namespace demilog
