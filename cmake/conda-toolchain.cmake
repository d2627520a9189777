# Builds with the compilers and libraries of a conda environment, which need not be activated.
if(NOT DEMILOG_ENV)
  if(NOT DEFINED ENV{DEMILOG_ENV})
    message(FATAL_ERROR "Set DEMILOG_ENV to the environment that scripts/setup installs")
  endif()
  set(DEMILOG_ENV "$ENV{DEMILOG_ENV}" CACHE PATH "The environment of environment.yml")
endif()
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES DEMILOG_ENV)

set(CMAKE_CXX_COMPILER "${DEMILOG_ENV}/bin/x86_64-conda-linux-gnu-g++")
set(CMAKE_CUDA_COMPILER "${DEMILOG_ENV}/bin/nvcc")
set(CMAKE_CUDA_HOST_COMPILER "${CMAKE_CXX_COMPILER}")
list(APPEND CMAKE_PREFIX_PATH "${DEMILOG_ENV}" "${DEMILOG_ENV}/targets/x86_64-linux")
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-L${DEMILOG_ENV}/lib -Wl,--as-needed,--disable-new-dtags,-rpath,${DEMILOG_ENV}/lib")
