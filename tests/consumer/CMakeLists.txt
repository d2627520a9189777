# A project outside demilog, which finds the installed package and has no CUDA compiler.
cmake_minimum_required(VERSION 3.28)
project(consumer LANGUAGES CXX)

find_package(demilog 0.1 CONFIG REQUIRED)
add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE demilog::core demilog::client)
