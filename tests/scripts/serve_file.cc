// Usage: serve-file FILE
// Stands in for a release page, on a loopback port that it prints: /release redirects to the file.
#include <iostream>

#include "httplib.h"

int main(int /*argc*/, char** argv) try {
  using httplib::Request;
  using httplib::Response;
  httplib::Server server;
  server.Get("/release", [](const Request& /*request*/, Response& response) {
    response.set_redirect("/file");
  });
  server.Get("/file", [&](const Request& /*request*/, Response& response) {
    response.set_file_content(argv[1]);
  });
  std::cout << server.bind_to_any_port("127.0.0.1") << "\n" << std::flush;
  return server.listen_after_bind() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
