find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(demilog
  add_command.cc
  export_commands.cc
  input_files.cc
  input_reader.cc
  inputs.cc
  main.cc
  manage_commands.cc
  output.cc
  progress.cc
  query_commands.cc
  read_sets.cc
  requests.cc
  spool.cc
  table.cc
  target.cc)
demilog_expose_headers(demilog cli)
target_compile_definitions(demilog PRIVATE DEMILOG_VERSION="${PROJECT_VERSION}")
target_link_libraries(demilog PRIVATE demilog::client absl::log_globals absl::log_initialize
                      CLI11::CLI11 nlohmann_json::nlohmann_json ZLIB::ZLIB)
demilog_precompile_api(demilog)
demilog_build_quickly(main.cc)
