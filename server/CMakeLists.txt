find_package(CLI11 CONFIG REQUIRED)
find_package(httplib CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
pkg_check_modules(isal REQUIRED QUIET IMPORTED_TARGET libisal)
pkg_check_modules(sqlite3 REQUIRED QUIET IMPORTED_TARGET sqlite3)

# The parts that know nothing of gRPC.
add_library(demilog_server_core STATIC
  batch/batcher.cc
  catalog/catalog.cc
  catalog/upkeep.cc
  catalog/writer.cc
  ops/log.cc
  store/record_format.cc
  store/sqlite.cc
  store/sqlite_schema.cc
  store/sqlite_store.cc
  store/writes.cc)
demilog_expose_headers(demilog_server_core server)
target_link_libraries(demilog_server_core
  PUBLIC demilog::core
  PRIVATE absl::log absl::log_globals absl::log_initialize absl::time
          nlohmann_json::nlohmann_json PkgConfig::isal PkgConfig::sqlite3)

add_executable(demilogd
  daemon.cc
  main.cc
  ops/http_endpoint.cc
  ops/metrics.cc
  rpc/all_pairs_job.cc
  rpc/compare_job.cc
  rpc/fields.cc
  rpc/reads.cc
  rpc/search_job.cc
  rpc/service.cc
  rpc/write_calls.cc)
target_compile_definitions(demilogd PRIVATE DEMILOG_VERSION="${PROJECT_VERSION}")
target_link_libraries(demilogd PRIVATE demilog_server_core demilog::proto CLI11::CLI11
                      gRPC::grpc++_reflection httplib::httplib prometheus-cpp::core)
