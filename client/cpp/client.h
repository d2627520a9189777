#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "demilog/proto/convert.h"
#include "demilog/v1/service.pb.h"

namespace demilog::client {

struct Options {
  std::string server = "127.0.0.1:50051";  // HOST:PORT, or any gRPC target.
};

// Gives the next request of a stream, or nothing at the end.
template <class Request>
using Source = std::function<absl::StatusOr<std::optional<Request>>()>;

// Takes a response, and may move from it. An error ends the call, which then returns that error.
template <class Response>
using Sink = std::function<absl::Status(Response&)>;

// One connection to a server. Thread-safe. Every call waits for its answer.
// proto/demilog/v1/service.proto says what the calls do.
class Client {
 public:
  // Connects at the first call.
  explicit Client(const Options& options = {});

  // `requests` is called on another thread, ahead of the responses. If it fails, the requests that
  // it gave are still answered, and then its error is returned.
  absl::Status Search(const Source<v1::SearchRequest>& requests,
                      const Sink<v1::SearchResponse>& responses) const;
  absl::Status Compare(const Source<v1::CompareRequest>& requests,
                       const Sink<v1::CompareResponse>& responses) const;

  absl::Status AllPairs(const v1::AllPairsRequest& request,
                        const Sink<v1::AllPairsResponse>& responses) const;
  absl::StatusOr<v1::SearchResponse> SearchOnce(const v1::SearchRequest& request) const;

  // These go through every page.
  absl::Status ListCollections(const Sink<v1::ListCollectionsResponse>& pages) const;
  absl::Status ListSketches(v1::ListSketchesRequest request,
                            const Sink<v1::ListSketchesResponse>& pages) const;

  absl::StatusOr<v1::CreateCollectionResponse> CreateCollection(
      const v1::CreateCollectionRequest& request) const;
  absl::StatusOr<v1::DescribeCollectionResponse> DescribeCollection(
      const v1::DescribeCollectionRequest& request) const;
  absl::StatusOr<v1::DropCollectionResponse> DropCollection(
      const v1::DropCollectionRequest& request) const;
  absl::StatusOr<v1::PutSketchesResponse> PutSketches(const v1::PutSketchesRequest& request) const;
  absl::StatusOr<v1::GetSketchResponse> GetSketch(const v1::GetSketchRequest& request) const;
  absl::StatusOr<v1::MergeSketchesResponse> MergeSketches(
      const v1::MergeSketchesRequest& request) const;
  absl::StatusOr<v1::UpdateLabelsResponse> UpdateLabels(
      const v1::UpdateLabelsRequest& request) const;
  absl::StatusOr<v1::DeleteSketchesResponse> DeleteSketches(
      const v1::DeleteSketchesRequest& request) const;
  absl::StatusOr<v1::GetStatusResponse> GetStatus() const;

 private:
  class Connection;

  std::shared_ptr<Connection> connection_;
};

}  // namespace demilog::client
