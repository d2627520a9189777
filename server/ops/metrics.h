#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "demilog/server/batch/batcher.h"
#include "demilog/server/catalog/catalog.h"

namespace demilog::server {

// The server's Prometheus metrics, which docs/server.md lists. No label holds users' text, so the
// number of series is fixed. Thread-safe.
class Metrics {
 public:
  Metrics(const Engine& engine, const Catalog& catalog);
  ~Metrics();

  // A call is an RPC. A request is a unary call, or one request of a stream.
  void RecordCall(std::string_view method, absl::StatusCode code);
  void RecordRequest(std::string_view method, absl::StatusCode code,
                     std::chrono::steady_clock::time_point start);
  void RecordBatch(const BatchReport& report);

  // In Prometheus' text format.
  std::string Render() const;

 private:
  struct Families;

  const Engine& engine_;
  const Catalog& catalog_;
  std::unique_ptr<Families> families_;
};

}  // namespace demilog::server
