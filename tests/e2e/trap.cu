namespace demilog::testing {
namespace {

__global__ void Trap() { __trap(); }

}  // namespace

// Spoils this process's CUDA context, as a faulty kernel would.
void TrapOnDevice() { Trap<<<1, 1>>>(); }

}  // namespace demilog::testing
