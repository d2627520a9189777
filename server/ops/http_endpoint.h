#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "absl/status/statusor.h"

namespace httplib {
class Server;
}

namespace demilog::server {

// Serves /metrics, /livez and /readyz until it is destroyed.
class HttpEndpoint {
 public:
  struct Pages {
    std::function<std::string()> metrics;
    std::function<bool()> is_ready;
  };

  // Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<HttpEndpoint>> Start(const std::string& host, int port,
                                                             const Pages& pages);
  ~HttpEndpoint();

  int port() const { return port_; }

 private:
  HttpEndpoint();

  std::unique_ptr<httplib::Server> server_;
  int port_ = 0;
  std::jthread thread_;
};

}  // namespace demilog::server
