#pragma once

#include <string>

namespace demilog::server {

struct AccessOptions {
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;  // Makes TLS mutual.
  std::string tokens;         // A file.

  bool is_secure() const {
    return !tls_cert.empty() && (!tls_client_ca.empty() || !tokens.empty());
  }
};

}  // namespace demilog::server
