// clang includes this header of cuRAND in CUDA mode. No code here uses it, so it is left empty.
