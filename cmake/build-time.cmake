# Most of a build is spent on libraries' headers. These cut that down.

# Parses the API's generated headers, and any others that are named, once for all of a target.
function(demilog_precompile_api target)
  target_precompile_headers(${target} PRIVATE <demilog/v1/service.grpc.pb.h> <absl/container/flat_hash_map.h>
                            <absl/status/status_macros.h> <filesystem> <future> ${ARGN})
endfunction()

# For sources that instantiate a large header-only library, and whose speed does not matter.
function(demilog_build_quickly)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
endfunction()
