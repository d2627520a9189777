// An answer that breaks off after some of it has been delivered is asked for again at the same
// revision, which gives the same answer, and what was delivered is then left out.
#pragma once

#include <cstdint>
#include <optional>

#include "demilog/v1/service.pb.h"

namespace demilog::client {

// How much of one request's answer has been delivered.
class Resumption {
 public:
  // Starts the answer again. Makes the request ask for the rest, or as little more as it can.
  void Restart(v1::SearchRequest& request) { Pin(*request.mutable_read_at()); }
  void Restart(v1::CompareRequest& request) { Pin(*request.mutable_read_at()); }
  void Restart(v1::AllPairsRequest& request);

  bool has_begun() const { return revision_.has_value(); }

  // Removes what has been delivered from the next response, and says whether to deliver the rest.
  bool Admit(v1::SearchResponse& response);
  bool Admit(v1::CompareResponse& response);
  bool Admit(v1::AllPairsResponse& response);

 private:
  void Pin(v1::ReadAt& read_at);

  // Counts the next items of the answer. Returns how many of them have been delivered before.
  uint64_t Advance(uint64_t items);

  std::optional<uint64_t> revision_;
  uint64_t delivered_ = 0;
  uint64_t received_ = 0;  // Since the answer last started.
  uint64_t last_query_ = 0;
  uint64_t pairs_of_last_query_ = 0;
};

}  // namespace demilog::client
