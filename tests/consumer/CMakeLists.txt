# A project outside demilog, which has no CUDA compiler. It finds the installed package, or else
# fetches the source.
cmake_minimum_required(VERSION 3.28)
project(consumer LANGUAGES CXX)

if(DEMILOG_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(demilog GIT_REPOSITORY "${DEMILOG_REPOSITORY}" GIT_TAG "${DEMILOG_COMMIT}" EXCLUDE_FROM_ALL)
  FetchContent_MakeAvailable(demilog)
else()
  find_package(demilog 0.1 CONFIG REQUIRED)
endif()

add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE demilog::core demilog::client)
