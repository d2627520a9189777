# Headers are included as "demilog/PART/...", here as after installation. Links make that so.
set(DEMILOG_INCLUDE_DIR "${PROJECT_BINARY_DIR}/include")
file(MAKE_DIRECTORY "${DEMILOG_INCLUDE_DIR}/demilog")

# Makes the headers of the current source folder includable as "demilog/<part>/...".
function(demilog_expose_headers target part)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${DEMILOG_INCLUDE_DIR}/demilog/${part}" SYMBOLIC)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${DEMILOG_INCLUDE_DIR}>"
                                              "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_compile_features(${target} PUBLIC cxx_std_20)
endfunction()
