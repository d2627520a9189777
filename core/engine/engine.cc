#include "demilog/core/engine/engine.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "demilog/core/engine/cpu/cpu_engine.h"
#include "demilog/core/engine/cuda/cuda_engine.h"
#include "demilog/core/util/text.h"
#include "demilog/core/util/thread_pool.h"

namespace demilog {

#ifndef DEMILOG_HAS_CUDA
absl::StatusOr<std::unique_ptr<Engine>> CreateCudaEngine(const CudaOptions& /*options*/) {
  return absl::NotFoundError("no usable GPU: this program was built without CUDA");
}
#endif

absl::StatusOr<std::unique_ptr<Engine>> CreateEngine(std::string_view device) {
  if (device == "cpu") return CreateCpuEngine(AvailableCores());
  if (device == "auto") {
    absl::StatusOr<std::unique_ptr<Engine>> gpu = CreateCudaEngine({});
    // A GPU that is there but fails is an error: falling back would hide a hundredfold slowdown.
    return absl::IsNotFound(gpu.status()) ? CreateCpuEngine(AvailableCores()) : std::move(gpu);
  }
  CudaOptions options;
  std::string_view number = device;
  if (device == "cuda" ||
      (absl::ConsumePrefix(&number, "cuda:") && absl::SimpleAtoi(number, &options.device))) {
    return CreateCudaEngine(options);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the device must be auto, cpu, cuda or cuda:N, not ", Quote(device)));
}

}  // namespace demilog
