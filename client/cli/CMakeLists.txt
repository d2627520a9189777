find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(demilog
  add_command.cc
  cluster_command.cc
  compare_command.cc
  export_commands.cc
  gather.cc
  heat_map.cc
  input_files.cc
  input_reader.cc
  inputs.cc
  label_table.cc
  main.cc
  manage_commands.cc
  output.cc
  pair_table.cc
  pairs_commands.cc
  phylip.cc
  progress.cc
  read_sets.cc
  references.cc
  requests.cc
  search_advice.cc
  search_command.cc
  spool.cc
  spreadsheet.cc
  table.cc
  target.cc)
demilog_expose_headers(demilog cli)
target_compile_definitions(demilog PRIVATE DEMILOG_VERSION="${PROJECT_VERSION}")
target_link_libraries(demilog PRIVATE demilog::client absl::log_globals absl::log_initialize
                      CLI11::CLI11 nlohmann_json::nlohmann_json ZLIB::ZLIB)
demilog_precompile_api(demilog)
demilog_build_quickly(main.cc)

# The heat map's page, as a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS heat_map.html)
file(READ heat_map.html page)
file(CONFIGURE OUTPUT heat_map.html.inc CONTENT "R\"html(@page@)html\"\n" @ONLY)
target_include_directories(demilog PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
