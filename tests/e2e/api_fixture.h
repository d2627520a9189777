#pragma once

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "demilog/client/client.h"
#include "demilog/v1/service.grpc.pb.h"
#include "tests/support/matchers.h"
#include "tests/support/process.h"
#include "tests/support/synthetic.h"

namespace demilog::testing {

using Stub = v1::DemilogService::Stub;

// All the responses of a stream.
template <class Request, class Response>
std::vector<Response> Exchange(const client::Client& client,
                               absl::Status (client::Client::*call)(const client::Source<Request>&,
                                                                    const client::Sink<Response>&)
                                   const,
                               const std::vector<Request>& requests) {
  std::vector<Response> responses;
  size_t sent = 0;
  Must((client.*call)(
      [&] { return sent < requests.size() ? std::optional(requests[sent++]) : std::nullopt; },
      [&](const Response& response) {
        responses.push_back(response);
        return absl::OkStatus();
      }));
  return responses;
}

// All the rows of a workflow, in one response.
template <class Request, class Response>
absl::StatusOr<Response> Whole(const client::Client& client,
                               absl::Status (client::Client::*call)(const Request&,
                                                                    const client::Sink<Response>&)
                                   const,
                               const Request& request) {
  Response whole;
  absl::Status status = (client.*call)(request, [&](Response& part) {
    part.clear_progress();
    whole.MergeFrom(part);
    return absl::OkStatus();
  });
  if (!status.ok()) return status;
  return whole;
}

std::vector<v1::StoredSketch> ListAll(
    const client::Client& client, const v1::ListSketchesRequest& request,
    const std::function<void()>& between_pages = [] {});

std::vector<OrdinalPair> AllPairsOf(
    const client::Client& client, const v1::AllPairsRequest& request,
    const std::function<void()>& between_responses = [] {});

// Sends one message, in its wire form, to any method. Returns the one that comes back.
absl::StatusOr<std::string> CallRaw(const client::Options& to, const std::string& method,
                                    const std::string& message = "");

// A real demilogd with a collection "c". Under DEMILOG_REQUIRE_GPU=1 it runs on the GPU.
class ApiTest : public ::testing::Test {
 protected:
  void SetUp() override { Restart(); }

  // Kills the server, if there is one, without warning. The client never tries a call again.
  void Restart(Arguments arguments = {});

  // The same, with the program of puppet_server.cc, which follows the files of folder_.
  void RestartAsPuppet(Arguments arguments = {});

  // Fills the puppet's lanes with searches that wait, so that later ones queue.
  void OccupyDevice();
  void ReleaseDevice();

  void Create(uint32_t buckets);

  template <class T>
  static T Request() {
    T request;
    request.set_collection("c");
    return request;
  }

  static void Fill(RegistersView registers, v1::Sketch* sketch) {
    sketch->set_registers(AsBytes(registers));
  }

  // Stores the next genomes of the population. Genome i is named prefix + i, and has ordinal i + 1.
  uint64_t Put(size_t count, const std::string& prefix = "g") {
    return Must(TryPut(count, prefix)).revision();
  }
  absl::StatusOr<v1::PutSketchesResponse> TryPut(size_t count, const std::string& prefix = "g");

  // Deletes genomes `first` up to `end`.
  absl::StatusOr<v1::DeleteSketchesResponse> TryDelete(size_t first, size_t end) const;

  // For the first genomes of the population.
  v1::SearchRequest SearchFor(size_t queries) const;

  // One with no retries, on a connection of its own.
  std::unique_ptr<Stub> NewStub() const;

  template <class Request, class Response>
  std::vector<Response> Exchange(absl::Status (client::Client::*call)(
                                     const client::Source<Request>&, const client::Sink<Response>&)
                                     const,
                                 const std::vector<Request>& requests) const {
    return testing::Exchange(client_, call, requests);
  }

  TemporaryFolder folder_;
  std::string store_ = folder_.Path("store.db");
  std::vector<std::future<absl::Status>> occupiers_;  // They end once the server has.
  std::unique_ptr<Server> server_;
  client::Client client_;
  Population population_ = {.species = 5};
  std::vector<Registers> stored_;

 private:
  void Start(const std::string& program, Arguments arguments);
};

}  // namespace demilog::testing
