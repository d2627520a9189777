#pragma once

#include <chrono>
#include <string>

#include "absl/status/status.h"

namespace demilog::server {

struct DaemonOptions {
  std::string listen = "127.0.0.1:50051";
  std::string metrics_listen = "127.0.0.1:9464";
  std::string store = "demilog.db";
  std::string device = "auto";
  int history_seconds = 300;
  int grace_seconds = 10;
  bool insecure = false;
};

// Serves until SIGINT or SIGTERM, or until the server can no longer be trusted. Call it before any
// thread has been started, since it blocks those signals.
absl::Status RunDaemon(const DaemonOptions& options);

}  // namespace demilog::server
