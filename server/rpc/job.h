#pragma once

#include <cstddef>
#include <memory>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "demilog/server/batch/batcher.h"
#include "google/protobuf/arena.h"

namespace demilog::server {

// What stock clients accept.
inline constexpr size_t kMaxReplyBytes = 4 << 20;

// A reply that has reached this takes no more items. The largest item fits in what is left.
inline constexpr size_t kFullReplyBytes = 3 << 20;

// The most that are found at once, and then held until they have been sent.
inline constexpr size_t kMaxHitsPerSlice = 65536;
// They fit in a reply even if each has the longest error.
inline constexpr int kPairsPerReply = 1024;
inline constexpr size_t kMaxBlockRows = 256;

// The most columns that a block of a matrix may have. Whole tiles are the fastest.
inline size_t MaxBlockColumns(size_t rows, uint32_t buckets) {
  constexpr size_t kTileColumns = 64;
  const size_t pair_bytes = PackedCounts::kClasses * PackedCounts::WidthFor(buckets);
  return kFullReplyBytes / pair_bytes / rows / kTileColumns * kTileColumns;
}

// One response. It has an arena because a search's has thousands of small messages.
template <class Response>
struct Reply {
  std::unique_ptr<google::protobuf::Arena> arena = std::make_unique<google::protobuf::Arena>();
  Response* message = google::protobuf::Arena::Create<Response>(arena.get());
  bool is_last = false;
};

// Makes the responses to one request, each only when it is asked for. So a request of any size
// takes little memory, and a client that stops reading stops its own work and no other.
template <class Response>
class Job : public std::enable_shared_from_this<Job<Response>> {
 public:
  using Deliver = absl::AnyInvocable<void(absl::StatusOr<Reply<Response>>)>;

  virtual ~Job() = default;

  // Calls `deliver` once, on any thread, perhaps before it returns. Not to be called again until
  // then, nor after the last reply or an error.
  virtual void Next(Deliver deliver) = 0;

 protected:
  // The `done` of a batcher's task: delivers its error, or what `render` makes of its result.
  template <class Render>
  auto Then(Deliver deliver, Render render) {
    return [self = this->shared_from_this(), deliver = std::move(deliver),
            render = std::move(render)](auto result) mutable {
      result.ok() ? deliver(render(*std::move(result))) : deliver(result.status());
    };
  }
};

template <class Response>
using JobOrError = absl::StatusOr<std::shared_ptr<Job<Response>>>;

}  // namespace demilog::server
