#include "demilog/server/ops/http_endpoint.h"

#include <sys/socket.h>

#include "absl/strings/str_cat.h"
#include "httplib.h"

namespace demilog::server {

HttpEndpoint::HttpEndpoint() : server_(std::make_unique<httplib::Server>()) {}

HttpEndpoint::~HttpEndpoint() { server_->stop(); }

absl::StatusOr<std::unique_ptr<HttpEndpoint>> HttpEndpoint::Start(const std::string& host, int port,
                                                                  const Pages& pages) {
  using httplib::Request;
  using httplib::Response;
  std::unique_ptr<HttpEndpoint> endpoint(new HttpEndpoint());
  httplib::Server& server = *endpoint->server_;
  server.Get("/metrics", [pages](const Request& /*request*/, Response& response) {
    response.set_content(pages.metrics(), "text/plain; version=0.0.4; charset=utf-8");
  });
  server.Get("/livez", [](const Request& /*request*/, Response& response) {
    response.set_content("live\n", "text/plain");
  });
  server.Get("/readyz", [pages](const Request& /*request*/, Response& response) {
    const bool is_ready = pages.is_ready();
    response.status = is_ready ? httplib::OK_200 : httplib::ServiceUnavailable_503;
    response.set_content(is_ready ? "ready\n" : "not ready\n", "text/plain");
  });
  // The default is SO_REUSEPORT, with which a second server would silently share the port.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  });
  server.set_payload_max_length(0);
  server.set_keep_alive_max_count(1);  // An idle connection would hold one of the few threads.

  if (port == 0) {
    endpoint->port_ = server.bind_to_any_port(host);
  } else if (server.bind_to_port(host, port)) {
    endpoint->port_ = port;
  }
  if (endpoint->port_ <= 0) {
    return absl::UnavailableError(absl::StrCat("cannot serve metrics on ", host, ":", port,
                                               "; pass another --metrics-listen"));
  }
  endpoint->thread_ = std::jthread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
  return endpoint;
}

}  // namespace demilog::server
