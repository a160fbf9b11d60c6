#include <algorithm>

#include "cuda/device.h"
#include "cuda/device/runtime.h"

namespace strew::test {

std::shared_ptr<std::byte> device_memory(std::size_t bytes) {
  void* memory = nullptr;
  cuda::check(cudaMalloc(&memory, std::max<std::size_t>(bytes, 1)), "allocate a test's array");
  return {static_cast<std::byte*>(memory), [](std::byte* held) { cuda::dismiss(cudaFree(held)); }};
}

void copy_bytes(void* to, const void* from, std::size_t bytes) {
  cuda::check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copy a test's array");
  // An upload may return before it has arrived, and the tests' own streams do not wait for it.
  cuda::check(cudaStreamSynchronize(nullptr), "copy a test's array");
}

}  // namespace strew::test
