#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "demilog/server/batch/batcher.h"

namespace demilog::server {

// The server's Prometheus metrics, which docs/server.md lists. No label holds users' text, so the
// number of series is fixed. Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  // A call is an RPC. A request is a unary call, or one request of a stream.
  void RecordCall(std::string_view method, absl::StatusCode code);
  void RecordRequest(std::string_view method, absl::StatusCode code,
                     std::chrono::steady_clock::time_point start);
  void RecordBatch(const BatchReport& report);
  void RecordRefusal(absl::StatusCode code);

  // Metrics whose values are kept elsewhere. Add them before the first Render.
  void AddGauge(const char* name, const char* help, std::function<double()> read);
  void AddCounter(const char* name, const char* help, std::function<double()> read);

  // In Prometheus' text format.
  std::string Render() const;

 private:
  struct Families;

  std::unique_ptr<Families> families_;
};

}  // namespace demilog::server
