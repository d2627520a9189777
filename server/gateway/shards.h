#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status_macros.h"
#include "demilog/proto/channel.h"
#include "demilog/proto/convert.h"
#include "demilog/server/rpc/backend.h"
#include "demilog/v1/service.grpc.pb.h"

namespace demilog::server {

using Stub = v1::DemilogService::Stub;

// A request to a shard takes no more sketches once it has these bytes.
inline constexpr size_t kFullRequestBytes = 3 << 20;

// The servers behind a gateway. Calls wait for their answers. Thread-safe.
class Shards {
 public:
  static absl::StatusOr<std::unique_ptr<Shards>> Connect(std::span<const std::string> addresses,
                                                         const Credentials& credentials,
                                                         ThreadPool& pool);

  size_t size() const { return stubs_.size(); }
  size_t OwnerOf(std::string_view name) const;
  Stub& stub(size_t shard) const { return *stubs_[shard]; }

  // Calls body(0) to body(count - 1), several at once: at least one for each shard. Returns the
  // first error, after which it starts no more.
  absl::Status InParallel(size_t count, absl::FunctionRef<absl::Status(size_t)> body) const;

  absl::Status Prepare(size_t shard, const Call& call, grpc::ClientContext& context) const;

  // Names the shard in an error that is its own, and not the request's.
  absl::Status Explain(size_t shard, const grpc::Status& status) const;

  template <class Request, class Response>
  absl::StatusOr<Response> Ask(size_t shard,
                               grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                            Response*),
                               const Request& request, const Call& call) const {
    grpc::ClientContext context;
    ABSL_RETURN_IF_ERROR(Prepare(shard, call, context));
    Response response;
    ABSL_RETURN_IF_ERROR(Explain(shard, (stub(shard).*method)(&context, request, &response)));
    return response;
  }

  // All the responses to one request of a stream.
  template <class Request, class Response>
  absl::StatusOr<std::vector<Response>> Ask(
      size_t shard,
      std::unique_ptr<grpc::ClientReaderWriter<Request, Response>> (Stub::*method)(
          grpc::ClientContext*),
      const Request& request, const Call& call) const {
    grpc::ClientContext context;
    ABSL_RETURN_IF_ERROR(Prepare(shard, call, context));
    const auto stream = (stub(shard).*method)(&context);
    stream->WriteLast(request, {});
    std::vector<Response> responses;
    for (Response response; stream->Read(&response);) responses.push_back(std::move(response));
    ABSL_RETURN_IF_ERROR(Explain(shard, stream->Finish()));
    if (responses.empty() || !responses.back().last()) {
      return Explain(shard, {grpc::StatusCode::UNAVAILABLE, "its answer broke off"});
    }
    ABSL_RETURN_IF_ERROR(Explain(shard, ToGrpc(FromProto(responses.back().error()))));
    return responses;
  }

  // The answer of each shard.
  template <class Request, class Response>
  absl::StatusOr<std::vector<Response>> AskAll(grpc::Status (Stub::*method)(grpc::ClientContext*,
                                                                            const Request&,
                                                                            Response*),
                                               const Request& request, const Call& call) const {
    std::vector<Response> responses(size());
    ABSL_RETURN_IF_ERROR(InParallel(size(), [&](size_t shard) -> absl::Status {
      ABSL_ASSIGN_OR_RETURN(responses[shard], Ask(shard, method, request, call));
      return absl::OkStatus();
    }));
    return responses;
  }

 private:
  Shards(Credentials credentials, ThreadPool& pool)
      : credentials_(std::move(credentials)), pool_(pool) {}

  const Credentials credentials_;
  ThreadPool& pool_;
  std::vector<std::string> addresses_;
  std::vector<std::unique_ptr<Stub>> stubs_;
};

}  // namespace demilog::server
