# Builds with the compilers and libraries of a conda environment, which need not be activated.
if(NOT DEMILOG_ENV)
  if(NOT DEFINED ENV{DEMILOG_ENV})
    message(FATAL_ERROR "Set DEMILOG_ENV to the environment that scripts/setup installs")
  endif()
  set(DEMILOG_ENV "$ENV{DEMILOG_ENV}" CACHE PATH "The environment of environment.yml")
endif()
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES DEMILOG_ENV)

set(CMAKE_CXX_COMPILER "${DEMILOG_ENV}/bin/x86_64-conda-linux-gnu-g++")
if(DEMILOG_CLANG)  # The path of a clang, which then uses the environment's headers and libraries.
  list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES DEMILOG_CLANG)
  set(CMAKE_CXX_COMPILER "${DEMILOG_CLANG}")
  set(CMAKE_CXX_COMPILER_TARGET x86_64-conda-linux-gnu)
  set(CMAKE_CXX_COMPILER_EXTERNAL_TOOLCHAIN "${DEMILOG_ENV}")
  # Later versions mangle some of Abseil's templates differently from GCC.
  set(CMAKE_CXX_FLAGS_INIT "--driver-mode=g++ --no-default-config --sysroot=${DEMILOG_ENV}/x86_64-conda-linux-gnu/sysroot -fclang-abi-compat=17")
endif()
set(CMAKE_CUDA_COMPILER "${DEMILOG_ENV}/bin/nvcc")
set(CMAKE_CUDA_HOST_COMPILER "${CMAKE_CXX_COMPILER}")
list(APPEND CMAKE_PREFIX_PATH "${DEMILOG_ENV}" "${DEMILOG_ENV}/targets/x86_64-linux")
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-L${DEMILOG_ENV}/lib -Wl,--as-needed,--disable-new-dtags,-rpath,${DEMILOG_ENV}/lib")
