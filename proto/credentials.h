#pragma once

#include <string>

namespace demilog {

// How a caller trusts a server, and proves who it is. The files are PEM, and are read again when
// they change. Any of the TLS fields turns TLS on.
struct Credentials {
  bool tls = false;      // With the system's authorities, unless there is a tls_ca.
  std::string tls_ca;    // A file of the authorities to trust.
  std::string tls_cert;  // For mutual TLS, with tls_key.
  std::string tls_key;
  std::string tls_server_name;  // The name to expect in the certificate, if not the address's.
  std::string token;
  std::string token_file;  // Takes the place of `token`. It is read for each call.

  bool wants_tls() const {
    return tls || !tls_ca.empty() || !tls_cert.empty() || !tls_key.empty() ||
           !tls_server_name.empty();
  }
};

}  // namespace demilog
