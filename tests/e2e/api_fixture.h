#pragma once

#include <memory>
#include <string>
#include <vector>

#include "demilog/client/client.h"
#include "tests/support/matchers.h"
#include "tests/support/process.h"
#include "tests/support/synthetic.h"

namespace demilog::testing {

// A real demilogd with a collection "c". Under DEMILOG_REQUIRE_GPU=1 it runs on the GPU.
class ApiTest : public ::testing::Test {
 protected:
  void SetUp() override { Restart(); }

  // Kills the server, if there is one, without warning.
  void Restart() {
    server_ = nullptr;
    server_ = std::make_unique<Server>(folder_.Path("store.db"),
                                       std::vector<std::string>{"--grace-seconds", "1"});
    client_ = client::Client({server_->address()});
  }

  void Create(uint32_t buckets) {
    population_.buckets = buckets;
    auto request = Request<v1::CreateCollectionRequest>();
    request.mutable_parameters()->set_buckets(buckets);
    Must(client_.CreateCollection(request));
  }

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
    auto request = Request<v1::PutSketchesRequest>();
    for (size_t i = 0; i < count; ++i) {
      v1::NewSketch& item = *request.add_sketches();
      item.set_name(absl::StrCat(prefix, stored_.size()));
      (*item.mutable_labels())["third"] = absl::StrCat(stored_.size() % 3);
      Fill(stored_.emplace_back(population_.Genome(stored_.size())), item.mutable_sketch());
    }
    return Must(client_.PutSketches(request)).revision();
  }

  // All the responses of a stream.
  template <class Request, class Response>
  std::vector<Response> Exchange(absl::Status (client::Client::*call)(
                                     const client::Source<Request>&, const client::Sink<Response>&)
                                     const,
                                 const std::vector<Request>& requests) const {
    std::vector<Response> responses;
    size_t sent = 0;
    Must((client_.*call)(
        [&] { return sent < requests.size() ? std::optional(requests[sent++]) : std::nullopt; },
        [&](const Response& response) {
          responses.push_back(response);
          return absl::OkStatus();
        }));
    return responses;
  }

  TemporaryFolder folder_;
  std::unique_ptr<Server> server_;
  client::Client client_;
  Population population_ = {.species = 5};
  std::vector<Registers> stored_;
};

}  // namespace demilog::testing
