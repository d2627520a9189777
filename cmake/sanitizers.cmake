if(DEMILOG_SANITIZE)
  add_compile_options(-fsanitize=${DEMILOG_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer
                      -gline-tables-only)
  add_link_options(-fsanitize=${DEMILOG_SANITIZE})
  # Abseil's containers must keep the layout that the prebuilt libraries were compiled with.
  add_compile_definitions(NDEBUG_SANITIZER)
endif()

# Edges alone, so that the same build can run the tests at a fair speed.
if(DEMILOG_FUZZERS)
  add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
endif()
