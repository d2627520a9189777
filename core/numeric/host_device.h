#pragma once

// Marks a function that kernels may call too. A plain host compiler sees nothing.
#ifdef __CUDACC__
#define DEMILOG_HOST_DEVICE __host__ __device__
#else
#define DEMILOG_HOST_DEVICE
#endif
