#pragma once

#include <string>

#include "tests/support/files.h"

namespace demilog::testing {

// PEM files. The certificate is for 127.0.0.1, and is its own authority.
struct Certificate {
  std::string certificate;
  std::string key;
};

// Writes NAME.crt and NAME.key, over any that are there.
Certificate WriteCertificate(const TemporaryFolder& folder, const std::string& name);

}  // namespace demilog::testing
