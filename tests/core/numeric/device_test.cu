#include "gtest/gtest.h"
#include "tests/core/numeric/cases.h"
#include "tests/support/process.h"

namespace demilog::testing {
namespace {

__device__ int failed_line;

template <class Case>
__global__ void RunCase(int one) {
  failed_line = Case::Run(one);
}

template <class Case>
void ExpectPassesInKernel() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess && !IsGpuRequired()) GTEST_SKIP() << "no GPU";
  int line = -1;
  ASSERT_EQ(cudaMemcpyToSymbol(failed_line, &line, sizeof(line)), cudaSuccess);
  RunCase<Case><<<1, 1>>>(1);
  ASSERT_EQ(cudaGetLastError(), cudaSuccess);
  ASSERT_EQ(cudaMemcpyFromSymbol(&line, failed_line, sizeof(line)), cudaSuccess);
  EXPECT_EQ(line, 0) << "is the line in cases.h";
}

}  // namespace

#define DEMILOG_DEVICE_TEST(Name, Case) \
  TEST(NumericOnDevice, Name) { ExpectPassesInKernel<Case>(); }
DEMILOG_FOR_EACH_CASE(DEMILOG_DEVICE_TEST)

}  // namespace demilog::testing
