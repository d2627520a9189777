#include "demilog/server/rpc/service.h"

#include <utility>

#include "demilog/server/rpc/reactors.h"
#include "demilog/server/rpc/reads.h"
#include "demilog/server/rpc/write_calls.h"
#include "demilog/v1/service.grpc.pb.h"

namespace demilog::server {
namespace {

using Context = grpc::CallbackServerContext;
using Unary = grpc::ServerUnaryReactor;

// Each method passes its own name, __func__, as the label of its metrics.
class Service final : public v1::DemilogService::CallbackService {
 public:
  explicit Service(Backend& backend) : backend_(backend) {}

  grpc::ServerBidiReactor<v1::SearchRequest, v1::SearchResponse>* Search(
      Context* /*context*/) override {
    return BidiStream<v1::SearchRequest, v1::SearchResponse>::Start(backend_, __func__);
  }

  grpc::ServerBidiReactor<v1::CompareRequest, v1::CompareResponse>* Compare(
      Context* /*context*/) override {
    return BidiStream<v1::CompareRequest, v1::CompareResponse>::Start(backend_, __func__);
  }

  grpc::ServerWriteReactor<v1::AllPairsResponse>* AllPairs(
      Context* /*context*/, const v1::AllPairsRequest* request) override {
    return WriteStream<v1::AllPairsResponse>::Start(backend_, __func__, *request);
  }

  Unary* SearchOnce(Context* /*context*/, const v1::SearchRequest* request,
                    v1::SearchResponse* response) override {
    return OnPool(__func__, [=, this](UnaryCall* call) {
      JobOrError<v1::SearchResponse> job = StartJob(*request, call->context());
      if (!job.ok()) return call->End(job.status());
      response->set_request_id(request->request_id());
      AnswerAtOnce(*std::move(job), response, backend_.pool,
                   [call](const absl::Status& status) { call->End(status); });
    });
  }

#define DEMILOG_UNARY_METHOD(Name, Handle)                                                         \
  Unary* Name(Context*, const v1::Name##Request* request, v1::Name##Response* response) override { \
    return Handle(__func__, request, response);                                                    \
  }

  DEMILOG_UNARY_METHOD(DescribeCollection, HandleRead)
  DEMILOG_UNARY_METHOD(ListCollections, HandleRead)
  DEMILOG_UNARY_METHOD(GetSketch, HandleRead)
  DEMILOG_UNARY_METHOD(ListSketches, HandleRead)
  DEMILOG_UNARY_METHOD(CreateCollection, HandleWrite)
  DEMILOG_UNARY_METHOD(DropCollection, HandleWrite)
  DEMILOG_UNARY_METHOD(PutSketches, HandleWrite)
  DEMILOG_UNARY_METHOD(MergeSketches, HandleWrite)
  DEMILOG_UNARY_METHOD(UpdateLabels, HandleWrite)
  DEMILOG_UNARY_METHOD(DeleteSketches, HandleWrite)
#undef DEMILOG_UNARY_METHOD

  Unary* GetStatus(Context* /*context*/, const v1::GetStatusRequest* /*request*/,
                   v1::GetStatusResponse* response) override {
    auto* call = new UnaryCall(backend_, __func__);
    const Catalog::Listing listing = backend_.catalog.List();
    response->set_ready(backend_.is_ready);
    response->set_version(DEMILOG_VERSION);
    response->set_device(backend_.engine.traits().device);
    response->set_device_description(backend_.engine.traits().description);
    response->set_device_memory_bytes(backend_.engine.usage().memory_bytes);
    response->set_revision(listing.revision);
    response->set_collection_count(listing.collections.size());
    response->set_sketch_count(listing.sketches);
    call->End(absl::OkStatus());
    return call;
  }

 private:
  // Runs handle(call), which must see to it that the call ends, if the server is ready.
  template <class Handle>
  Unary* OnPool(std::string_view method, Handle handle) {
    auto* call = new UnaryCall(backend_, method);
    if (const absl::Status ready = backend_.CheckReady(); !ready.ok()) {
      call->End(ready);
    } else {
      backend_.pool.Post([call, handle] { handle(call); });
    }
    return call;
  }

  template <class Request, class Response>
  Unary* HandleRead(std::string_view method, const Request* request, Response* response) {
    return OnPool(method, [=, this](UnaryCall* call) {
      call->End(Answer(*request, backend_.catalog, *response));
    });
  }

  template <class Request, class Response>
  Unary* HandleWrite(std::string_view method, const Request* request, Response* response) {
    return OnPool(method, [=, this](UnaryCall* call) {
      absl::StatusOr<Write> write = Prepare(*request, backend_.catalog, *response);
      if (!write.ok()) return call->End(write.status());
      backend_.writer->Submit(*std::move(write), [=](const absl::StatusOr<WriteOutcome>& outcome) {
        if (outcome.ok()) {
          response->set_revision(outcome->revision);
          Complete(*outcome, *response);
        }
        call->End(outcome.status());
      });
    });
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(Backend& backend) {
  return std::make_unique<Service>(backend);
}

}  // namespace demilog::server
