#include <exception>

#include "CLI/CLI.hpp"
#include "demilog/server/daemon.h"
#include "demilog/server/ops/log.h"

namespace demilog::server {
namespace {

int Main(int argc, char** argv) {
  DaemonOptions options;
  CLI::App app("Keeps genome sketches in memory and answers searches over gRPC.", "demilogd");
  app.footer("Example:\n  demilogd --store genomes.db --device cuda");
  app.set_version_flag("--version", "demilogd " DEMILOG_VERSION);
  app.option_defaults()->always_capture_default();
  app.add_option("--listen", options.listen, "Where to serve gRPC; port 0 picks a free one")
      ->type_name("HOST:PORT");
  app.add_option("--metrics-listen", options.metrics_listen,
                 "Where to serve /metrics, /livez and /readyz")
      ->type_name("HOST:PORT");
  app.add_option("--store", options.store, "The SQLite file, which is made if need be")
      ->type_name("PATH");
  app.add_option("--device", options.device, "auto, cpu, cuda or cuda:N");
  app.add_option("--history-seconds", options.history_seconds,
                 "How long a revision can still be read after the next one is made")
      ->check(CLI::Range(1, 30 * 86400));
  app.add_option("--grace-seconds", options.grace_seconds,
                 "How long calls may go on after SIGINT or SIGTERM")
      ->check(CLI::Range(0, 86400));
  app.add_flag("--insecure", options.insecure,
               "Allow a --listen address beyond loopback, with no encryption or authentication");
  CLI11_PARSE(app, argc, argv);

  CaptureLibraryLogs();
  const absl::Status status = RunDaemon(options);
  if (!status.ok()) Log(Severity::kError, status.message());
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace demilog::server

int main(int argc, char** argv) try {
  return demilog::server::Main(argc, argv);
} catch (const std::exception& error) {
  demilog::server::Log(demilog::server::Severity::kError, error.what());
  return 1;
}
