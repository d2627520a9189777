#pragma once

#include "demilog/cli/pair_table.h"
#include "demilog/cli/requests.h"

namespace demilog::cli {

// Tells what a search could not have found.
class SearchAdvice {
 public:
  SearchAdvice(const RemoteCollection& collection, const Options& options)
      : collection_(collection), options_(options) {}

  void After(const Genome& query, bool has_hit);

 private:
  void TellOfSmallReferences(const Genome& query, uint32_t min_matches);

  const RemoteCollection& collection_;
  const Options& options_;
  bool has_told_of_small_references_ = false;
};

}  // namespace demilog::cli
