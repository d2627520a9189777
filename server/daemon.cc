#include "demilog/server/daemon.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <csignal>
#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "demilog/core/util/text.h"
#include "demilog/server/catalog/upkeep.h"
#include "demilog/server/ops/http_endpoint.h"
#include "demilog/server/ops/log.h"
#include "demilog/server/rpc/service.h"
#include "demilog/server/store/sqlite_store.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"

namespace demilog::server {
namespace {

struct Address {
  std::string host;  // An IPv6 address has its brackets.
  int port = 0;

  std::string WithPort(int bound) const { return absl::StrCat(host, ":", bound); }
  std::string BareHost() const {
    return std::string(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  }

  bool IsLoopback() const {
    in_addr v4 = {};
    if (inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
    return host == "localhost" || host == "[::1]";
  }
};

absl::StatusOr<Address> ParseAddress(std::string_view flag, std::string_view text) {
  const size_t colon = text.rfind(':');
  Address address = {std::string(text.substr(0, colon))};
  if (colon == std::string_view::npos || colon == 0 ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port) || address.port < 0 ||
      address.port > UINT16_MAX) {
    return absl::InvalidArgumentError(absl::StrCat(flag, " takes HOST:PORT, not ", Quote(text)));
  }
  return address;
}

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const std::string& location) {
  if (location.find("://") != std::string::npos) {  // Not echoed: a URL may hold a password.
    return absl::InvalidArgumentError("--store takes the path of a SQLite file, not a URL");
  }
  absl::StatusOr<std::unique_ptr<Store>> store = OpenSqliteStore(location);
  return store.ok() ? std::move(store) : About(location, store.status());
}

absl::StatusOr<std::unique_ptr<grpc::Server>> Listen(const Address& address, grpc::Service& service,
                                                     int& port) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.AddListeningPort(address.WithPort(address.port), grpc::InsecureServerCredentials(),
                           &port);
  // With the default, a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.RegisterService(&service);
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) {
    return absl::UnavailableError(absl::StrCat("cannot listen on ", address.WithPort(address.port),
                                               "; pass another --listen"));
  }
  return server;
}

void SetReady(bool is_ready, Backend& backend, grpc::Server& server) {
  backend.is_ready = is_ready;
  for (const char* name : {"", "demilog.v1.DemilogService"}) {
    server.GetHealthCheckService()->SetServingStatus(name, is_ready);
  }
}

absl::Status Load(Store& store, Catalog& catalog) {
  const auto start = std::chrono::steady_clock::now();
  ABSL_RETURN_IF_ERROR(catalog.CatchUp(store));
  MaintainTables(catalog).IgnoreError();  // Upkeep tries again, and logs what goes wrong.
  const Catalog::Listing listing = catalog.List();
  Log(Severity::kInfo, "loaded the store",
      {{"revision", listing.revision},
       {"sketches", listing.sketches},
       {"seconds",
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()}});
  return absl::OkStatus();
}

// Loads the store, and then answers calls until one of `signals` comes.
absl::Status Serve(const DaemonOptions& options, Store& store, Catalog& catalog, Backend& backend,
                   grpc::Server& server, const sigset_t& signals) {
  ABSL_RETURN_IF_ERROR(About(options.store, Load(store, catalog)));
  absl::Status failure;
  {
    Writer writer(store, catalog, [&](absl::Status status) {
      failure = std::move(status);
      kill(getpid(), SIGTERM);
    });
    const std::jthread upkeep = StartUpkeep(catalog);
    backend.writer = &writer;
    SetReady(true, backend, server);
    Log(Severity::kInfo, "ready");

    int signal = 0;
    sigwait(&signals, &signal);
    Log(Severity::kInfo, "shutting down");
    SetReady(false, backend, server);
    // Without a deadline this would wait for ever for an idle stream.
    server.Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(options.grace_seconds));
    server.Wait();
  }
  return failure;
}

}  // namespace

absl::Status RunDaemon(const DaemonOptions& options) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  ABSL_ASSIGN_OR_RETURN(const Address address, ParseAddress("--listen", options.listen));
  ABSL_ASSIGN_OR_RETURN(const Address metrics_address,
                        ParseAddress("--metrics-listen", options.metrics_listen));
  if (!address.IsLoopback() && !options.insecure) {
    return absl::InvalidArgumentError(
        absl::StrCat("anyone who can reach ", options.listen,
                     " could read and delete sketches; pass --insecure to allow that"));
  }
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, CreateEngine(options.device));
  Log(Severity::kInfo, "chose a device",
      {{"device", engine->traits().device}, {"description", engine->traits().description}});
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenStore(options.store));

  Catalog catalog(*engine, {.history = std::chrono::seconds(options.history_seconds)});
  Metrics metrics(*engine, catalog);
  ThreadPool pool(std::max(2, AvailableCores()));
  Batcher batcher(*engine, pool, [&](const BatchReport& report) { metrics.RecordBatch(report); });
  Backend backend = {*engine, catalog, batcher, pool, metrics};
  // Each feeds the other, so both must fall quiet before either is destroyed.
  const absl::Cleanup drain = [&] {
    batcher.Stop();
    pool.Stop();
  };

  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<HttpEndpoint> http,
                        HttpEndpoint::Start(metrics_address.BareHost(), metrics_address.port,
                                            {.metrics = [&] { return metrics.Render(); },
                                             .is_ready = [&] { return backend.is_ready.load(); }}));
  const std::unique_ptr<grpc::Service> service = MakeService(backend);
  int port = 0;
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<grpc::Server> server,
                        Listen(address, *service, port));
  SetReady(false, backend, *server);
  Log(Severity::kInfo, "listening",
      {{"address", address.WithPort(port)},
       {"metrics_address", metrics_address.WithPort(http->port())},
       {"version", DEMILOG_VERSION}});
  return Serve(options, *store, catalog, backend, *server, signals);
}

}  // namespace demilog::server
