# The linters, and the compiler for sanitizers and fuzzers, kept apart so that users who only build do not download them.
name: demilog-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1.0
  - clang-format=22.1.0
  - clang=22.1.0
  - buf=1.66.0
  - shellcheck=0.11.0
