find_package(CLI11 CONFIG REQUIRED)
find_package(GTest CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(sqlite3 REQUIRED QUIET IMPORTED_TARGET sqlite3)
include(GoogleTest)

# The tests look for their data beside the programs, here as in a package.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/demilog")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/examples" "${PROJECT_BINARY_DIR}/share/demilog/examples" SYMBOLIC)
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/data" "${PROJECT_BINARY_DIR}/share/demilog/test-data" SYMBOLIC)
install(DIRECTORY data/ DESTINATION share/demilog/test-data COMPONENT tests EXCLUDE_FROM_ALL)

add_library(test_support STATIC support/certificates.cc support/files.cc support/oracle.cc support/process.cc
  support/services.cc support/synthetic.cc)
target_include_directories(test_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC demilog::core absl::absl_check PRIVATE OpenSSL::Crypto)

demilog_join_sources(test_support)

add_custom_target(tests DEPENDS programs demilog-bench)

function(demilog_test_program name)
  cmake_parse_arguments(arg "" "OPTIMISATION;PARTS" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  # Optimising GoogleTest's macros doubles the time to build, and what is tested is built apart.
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${arg_OPTIMISATION}>")
  target_link_libraries(${name} PRIVATE test_support GTest::gmock_main ${arg_LIBRARIES})
  demilog_join_sources(${name} PARTS ${arg_PARTS})
  add_dependencies(tests ${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
  install(TARGETS ${name} RUNTIME COMPONENT tests EXCLUDE_FROM_ALL)
endfunction()

demilog_test_program(demilog-core-tests OPTIMISATION -O1 SOURCES
  core/engine/compare_test.cc
  core/engine/engine_fixture.cc
  core/engine/forest_test.cc
  core/engine/search_test.cc
  core/engine/sketch_table_test.cc
  core/io/read_ahead_test.cc
  core/io/sequence_file_test.cc
  core/io/sketch_file_test.cc
  core/numeric/host_test.cc
  core/screen/screen_test.cc
  core/sketch/aligned_ani_test.cc
  core/sketch/calibration_test.cc
  core/sketch/comparison_test.cc
  core/sketch/estimates_test.cc
  core/sketch/sketch_test.cc
  core/sketch/snps_test.cc
  core/sketch/tally_test.cc
  core/util/job_limits_test.cc
  LIBRARIES ZLIB::ZLIB PkgConfig::demilog_codecs demilog::bzip2)
demilog_test_program(demilog-server-tests OPTIMISATION -O0 SOURCES server/batcher_test.cc server/catalog_test.cc
  server/lazy_upkeep_test.cc server/sqlite_store_test.cc LIBRARIES demilog_server_core PkgConfig::sqlite3)
demilog_test_program(demilog-e2e-tests OPTIMISATION -O0 PARTS 4 SOURCES
  e2e/access_test.cc
  e2e/answers_test.cc
  e2e/api_fixture.cc
  e2e/cli_test.cc
  e2e/code_test.cc
  e2e/fault_test.cc
  e2e/fleet_soak_test.cc
  e2e/fleet_test.cc
  e2e/forest_test.cc
  e2e/gateway_fault_test.cc
  e2e/gateway_test.cc
  e2e/layout_test.cc
  e2e/load_test.cc
  e2e/postgres_fault_test.cc
  e2e/query_test.cc
  e2e/server_test.cc
  e2e/sketching_test.cc
  e2e/soak_test.cc
  e2e/store_file_test.cc
  e2e/surveillance_cli_test.cc
  e2e/surveillance_soak_test.cc
  e2e/table_test.cc
  e2e/watch_test.cc
  e2e/workbench_test.cc
  e2e/workflow_test.cc
  LIBRARIES demilog::client demilog_server_core nlohmann_json::nlohmann_json PkgConfig::demilog_codecs)
demilog_precompile_api(demilog-e2e-tests <gmock/gmock.h>)
add_dependencies(demilog-e2e-tests programs demilogd-puppet measure-peak)

add_executable(measure-peak support/measure_peak.cc)
install(TARGETS measure-peak RUNTIME COMPONENT tests EXCLUDE_FROM_ALL)

add_executable(demilogd-puppet e2e/puppet_server.cc)
target_link_libraries(demilogd-puppet PRIVATE demilog_server)
install(TARGETS demilogd-puppet RUNTIME COMPONENT tests EXCLUDE_FROM_ALL)

add_executable(demilog-bench bench/bench.cc bench/engine_bench.cc bench/load.cc bench/main.cc bench/rpc_bench.cc
  bench/store_bench.cc
  bench/surveillance_bench.cc)
target_link_libraries(demilog-bench PRIVATE test_support demilog::client CLI11::CLI11)
install(TARGETS demilog-bench RUNTIME COMPONENT tests EXCLUDE_FROM_ALL)

if(DEMILOG_CUDA)
  target_sources(demilog-core-tests PRIVATE core/numeric/device_test.cu)
  target_sources(demilog-bench PRIVATE bench/ceilings.cu bench/kernel_bench.cc)
  target_compile_definitions(demilog-bench PRIVATE DEMILOG_HAS_CUDA)
  target_sources(demilogd-puppet PRIVATE e2e/trap.cu)
  add_library(old-driver MODULE e2e/old_driver.cc)
  set_target_properties(old-driver PROPERTIES OUTPUT_NAME libcuda PREFIX "" SUFFIX .so.1
                        LIBRARY_OUTPUT_DIRECTORY old-driver)
  add_dependencies(tests old-driver)
  add_test(NAME Scripts.OldDriver COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/scripts/old_driver_test"
           "${PROJECT_BINARY_DIR}/bin" $<TARGET_FILE_DIR:old-driver>)
  target_compile_definitions(demilogd-puppet PRIVATE DEMILOG_HAS_CUDA)
endif()

demilog_join_sources(demilog-bench)

# Without libFuzzer these are only listed, for the linter.
foreach(name archive request sequence sketch_file table)
  if(DEMILOG_FUZZERS)
    add_executable(${name}-fuzzer fuzz/${name}_fuzzer.cc)
    target_link_options(${name}-fuzzer PRIVATE -fsanitize=fuzzer)
    add_dependencies(tests ${name}-fuzzer)
    # From the seeds alone, so that what earlier fuzzing learned cannot change the outcome.
    file(GLOB seeds CONFIGURE_DEPENDS fuzz/${name}/*)
    list(JOIN seeds "," seeds)
    add_test(NAME Fuzz.${name} COMMAND ${name}-fuzzer "-seed_inputs=${seeds}" -runs=3000 -seed=1
             -timeout=60 -verbosity=0 -print_funcs=0)
  else()
    add_library(${name}-fuzzer OBJECT EXCLUDE_FROM_ALL fuzz/${name}_fuzzer.cc)
  endif()
  target_link_libraries(${name}-fuzzer PRIVATE test_support)
endforeach()
target_link_libraries(archive-fuzzer PRIVATE demilog_cli_files)
target_link_libraries(request-fuzzer PRIVATE demilog_server)
target_link_libraries(table-fuzzer PRIVATE demilog_cli_files)

add_test(NAME Scripts.FetchMicromamba COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/scripts/fetch_test" $<TARGET_FILE:serve-file>)
add_test(NAME Scripts.Install COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/scripts/install_test" "${PROJECT_BINARY_DIR}")
add_test(NAME Scripts.Manual COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/scripts/manual_test" "${PROJECT_BINARY_DIR}/bin")
add_test(NAME Scripts.Demo COMMAND "${PROJECT_SOURCE_DIR}/scripts/demo")
set_tests_properties(Scripts.Demo PROPERTIES RUN_SERIAL ON
                     PASS_REGULAR_EXPRESSION "\nvirus_vdv1dwv9\tvirus_vdv1dwv5\t0.978351")
add_test(NAME Bench.ChecksItsResults COMMAND demilog-bench --shape even --shape archive --references 5000
         --buckets 256 --seconds 0.1 --live-seconds 0.2)

add_executable(serve-file scripts/serve_file.cc)
find_package(httplib CONFIG REQUIRED)
target_compile_options(serve-file PRIVATE -O0)
target_link_libraries(serve-file PRIVATE httplib::httplib)
add_dependencies(tests serve-file)
