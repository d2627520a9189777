# `cmake --install` gives the programs and the libraries. scripts/package takes only the programs.
include(CMakePackageConfigHelpers)

install(TARGETS demilog demilogd RUNTIME COMPONENT programs)
install(DIRECTORY examples DESTINATION share/demilog COMPONENT programs)
install(FILES LICENSE DESTINATION share/demilog COMPONENT programs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/demilog")
set(include_dir "${CMAKE_INSTALL_INCLUDEDIR}/demilog")
install(TARGETS demilog_core demilog_proto demilog_client EXPORT demilog)
install(EXPORT demilog NAMESPACE demilog:: FILE targets.cmake DESTINATION "${package_dir}")
install(DIRECTORY core DESTINATION "${include_dir}" FILES_MATCHING PATTERN "*.h")
install(FILES proto/convert.h proto/credentials.h DESTINATION "${include_dir}/proto")
install(FILES client/cpp/client.h client/cpp/options.h DESTINATION "${include_dir}/client")
install(DIRECTORY "${DEMILOG_GENERATED_DIR}/demilog/v1" proto/demilog/v1 DESTINATION "${include_dir}"
        FILES_MATCHING PATTERN "*.h" PATTERN "*.proto")

configure_file(cmake/demilog-config.cmake.in demilog-config.cmake @ONLY)
write_basic_package_version_file(demilog-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/dependencies.cmake "${PROJECT_BINARY_DIR}/demilog-config.cmake"
              "${PROJECT_BINARY_DIR}/demilog-config-version.cmake" DESTINATION "${package_dir}")
