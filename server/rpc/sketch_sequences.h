#pragma once

#include <functional>
#include <optional>

#include "demilog/server/rpc/backend.h"
#include "demilog/server/rpc/limits.h"

namespace demilog::server {

// Waits for the next request of the call. Nothing at the end.
using NextPiece = std::function<std::optional<v1::SketchSequencesRequest>()>;

// Answers SketchSequences. It waits for the client, so it needs a thread of its own.
absl::Status SketchPieces(const NextPiece& next, Backend& backend, const Call& call,
                          const Limits& limits, v1::SketchSequencesResponse& response);

}  // namespace demilog::server
