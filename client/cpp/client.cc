#include "demilog/client/client.h"

#include <thread>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "demilog/core/util/text.h"
#include "demilog/v1/service.grpc.pb.h"
#include "grpcpp/client_context.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"

namespace demilog::client {
namespace {

using Stub = v1::DemilogService::Stub;

std::shared_ptr<grpc::Channel> NewChannel(const std::string& server) {
  grpc::ChannelArguments arguments;
  // Otherwise all of a process's clients would share one connection, and one thread's bandwidth.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Clusters often set http_proxy, and a proxy cannot reach this machine's loopback.
  if (server.starts_with("127.") || server.starts_with("localhost:") ||
      server.starts_with("[::1]")) {
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  }
  return grpc::CreateCustomChannel(server, grpc::InsecureChannelCredentials(), arguments);
}

// Passes responses on until the stream ends or the sink fails.
template <class Response>
absl::Status Drain(auto& stream, grpc::ClientContext& context, const Sink<Response>& sink) {
  while (true) {
    google::protobuf::Arena arena;  // A search's response has thousands of small messages.
    auto* response = google::protobuf::Arena::Create<Response>(&arena);
    if (!stream.Read(response)) return absl::OkStatus();
    if (absl::Status status = sink(*response); !status.ok()) {
      context.TryCancel();
      return status;
    }
  }
}

}  // namespace

class Client::Connection {
 public:
  explicit Connection(std::string server)
      : server_(std::move(server)), channel_(NewChannel(server_)), stub_(channel_) {}

  template <class Request, class Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request) {
    grpc::ClientContext context;
    Response response;
    ABSL_RETURN_IF_ERROR(Explain((stub_.*method)(&context, request, &response)));
    return response;
  }

  template <class Request, class Response>
  absl::Status CallForPages(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                         Response*),
                            Request request, const Sink<Response>& pages) {
    do {
      ABSL_ASSIGN_OR_RETURN(Response page, Call(method, request));
      request.set_page_token(page.next_page_token());
      ABSL_RETURN_IF_ERROR(pages(page));
    } while (!request.page_token().empty());
    return absl::OkStatus();
  }

  template <class Request, class Response>
  absl::Status Stream(auto method, const Source<Request>& source, const Sink<Response>& sink) {
    grpc::ClientContext context;
    const auto stream = (stub_.*method)(&context);
    absl::Status source_status;
    std::jthread writer([&] {
      while (true) {
        const absl::StatusOr<std::optional<Request>> request = source();
        source_status = request.status();
        if (!request.ok() || !request->has_value() || !stream->Write(**request)) break;
      }
      stream->WritesDone();
    });
    absl::Status status = Drain(*stream, context, sink);
    writer.join();
    status.Update(Explain(stream->Finish()));
    status.Update(source_status);
    return status;
  }

  absl::Status AllPairs(const v1::AllPairsRequest& request,
                        const Sink<v1::AllPairsResponse>& sink) {
    grpc::ClientContext context;
    const auto stream = stub_.AllPairs(&context, request);
    absl::Status status = Drain(*stream, context, sink);
    status.Update(Explain(stream->Finish()));
    return status;
  }

 private:
  // gRPC's own message for a missing server is long, and does not say what to do.
  absl::Status Explain(const grpc::Status& status) const {
    if (status.error_code() != grpc::StatusCode::UNAVAILABLE ||
        channel_->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_READY) {
      return FromGrpc(status);
    }
    return absl::UnavailableError(absl::StrCat("no server answers at ", ToPlainText(server_),
                                               "; start demilogd, or give its address"));
  }

  std::string server_;
  std::shared_ptr<grpc::Channel> channel_;
  Stub stub_;
};

Client::Client(const Options& options)
    : connection_(std::make_shared<Connection>(options.server)) {}

absl::Status Client::Search(const Source<v1::SearchRequest>& requests,
                            const Sink<v1::SearchResponse>& responses) const {
  return connection_->Stream(&Stub::Search, requests, responses);
}

absl::Status Client::Compare(const Source<v1::CompareRequest>& requests,
                             const Sink<v1::CompareResponse>& responses) const {
  return connection_->Stream(&Stub::Compare, requests, responses);
}

absl::Status Client::AllPairs(const v1::AllPairsRequest& request,
                              const Sink<v1::AllPairsResponse>& responses) const {
  return connection_->AllPairs(request, responses);
}

absl::StatusOr<v1::SearchResponse> Client::SearchOnce(const v1::SearchRequest& request) const {
  return connection_->Call(&Stub::SearchOnce, request);
}

absl::Status Client::ListCollections(const Sink<v1::ListCollectionsResponse>& pages) const {
  return connection_->CallForPages(&Stub::ListCollections, {}, pages);
}

absl::Status Client::ListSketches(v1::ListSketchesRequest request,
                                  const Sink<v1::ListSketchesResponse>& pages) const {
  return connection_->CallForPages(&Stub::ListSketches, std::move(request), pages);
}

absl::StatusOr<v1::GetStatusResponse> Client::GetStatus() const {
  return connection_->Call(&Stub::GetStatus, {});
}

#define DEMILOG_UNARY_METHOD(Name)                                                          \
  absl::StatusOr<v1::Name##Response> Client::Name(const v1::Name##Request& request) const { \
    return connection_->Call(&Stub::Name, request);                                         \
  }

DEMILOG_UNARY_METHOD(CreateCollection)
DEMILOG_UNARY_METHOD(DescribeCollection)
DEMILOG_UNARY_METHOD(DropCollection)
DEMILOG_UNARY_METHOD(PutSketches)
DEMILOG_UNARY_METHOD(GetSketch)
DEMILOG_UNARY_METHOD(MergeSketches)
DEMILOG_UNARY_METHOD(UpdateLabels)
DEMILOG_UNARY_METHOD(DeleteSketches)
#undef DEMILOG_UNARY_METHOD

}  // namespace demilog::client
