#include "demilog/client/resumption.h"

#include <algorithm>
#include <utility>

#include "demilog/proto/convert.h"

namespace demilog::client {

void Resumption::Restart(v1::AllPairsRequest& request) {
  if (!has_begun()) return;
  Pin(*request.mutable_read_at());
  request.set_first_query_ordinal(last_query_);
  delivered_ = pairs_of_last_query_;
}

// Servers may cut an answer in different places, so the items are hits, or results with none.
bool Resumption::Admit(v1::SearchResponse& response) {
  if (response.has_error()) return true;
  revision_ = response.revision();
  auto& results = *response.mutable_results();
  int repeated_results = 0;
  for (v1::QueryResult& result : results) {
    const int items = std::max(1, result.hits_size());
    const auto repeated = static_cast<int>(Advance(items));
    if (repeated == items) {
      ++repeated_results;
    } else {
      result.mutable_hits()->DeleteSubrange(0, repeated);
    }
  }
  results.DeleteSubrange(0, repeated_results);
  return response.last() || !results.empty();
}

bool Resumption::Admit(v1::CompareResponse& response) {
  if (response.has_error()) return true;
  revision_ = response.revision();
  return Advance(1) == 0;
}

bool Resumption::Admit(v1::AllPairsResponse& response) {
  revision_ = response.revision();
  const size_t pairs = response.query_ordinals().size() / sizeof(uint64_t);
  const size_t repeated = Advance(pairs);
  if (repeated > 0) {
    response.mutable_query_ordinals()->erase(0, repeated * sizeof(uint64_t));
    response.mutable_reference_ordinals()->erase(0, repeated * sizeof(uint64_t));
    v1::PackedCounts& counts = *response.mutable_counts();
    for (std::string* array : {counts.mutable_lower(), counts.mutable_equal(),
                               counts.mutable_higher(), counts.mutable_both_empty()}) {
      array->erase(0, repeated * counts.width());
    }
  }
  for (const uint64_t query : AsOrdinals(response.query_ordinals())) {
    if (std::exchange(last_query_, query) != query) pairs_of_last_query_ = 0;
    ++pairs_of_last_query_;
  }
  return repeated == 0 || repeated < pairs;
}

void Resumption::Pin(v1::ReadAt& read_at) {
  read_at.set_exact_revision(revision_.value());
  received_ = 0;
}

uint64_t Resumption::Advance(uint64_t items) {
  const uint64_t repeated = std::min(items, delivered_ - received_);
  received_ += items;
  delivered_ = std::max(delivered_, received_);
  return repeated;
}

}  // namespace demilog::client
