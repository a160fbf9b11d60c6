#include "cuda/device/memory.h"

#include <algorithm>
#include <cstdint>

#include "cuda/device/per_device.h"

namespace strew::cuda {
namespace {

cudaMemPool_t scratch_pool(int device) {
  return once_per_device(device, [device] {
    const OutsideCapture outside;
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, device};
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &properties), "create a memory pool");
    std::uint64_t kept_bytes = 64 << 20;
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
          "set up a memory pool");
    return pool;
  });
}

/// Owns memory that free(memory) gives back, with `device` current.
template <class Free>
std::shared_ptr<void> owning(void* memory, int device, Free free) {
  return {memory, [=](void* held) noexcept {
            try {
              const DeviceScope scope(device);
              dismiss(free(held));
            } catch (const std::exception&) {
              // The runtime has shut down or the device is lost, and the memory with it.
            }
          }};
}

std::shared_ptr<void> freed_in_order(void* memory, Stream stream) {
  return owning(memory, stream.device,
                [=](void* held) { return cudaFreeAsync(held, stream.handle); });
}

}  // namespace

std::shared_ptr<void> allocate_result(std::size_t bytes, Stream stream) {
  const DeviceScope scope(stream.device);
  void* memory = nullptr;
  // Other libraries tell the device of an array from its address, even if it is empty.
  check(cudaMallocAsync(&memory, std::max<std::size_t>(bytes, 1), stream.handle),
        "allocate memory");
  return freed_in_order(memory, stream);
}

std::shared_ptr<void> allocate_scratch(std::size_t bytes, Stream stream) {
  const DeviceScope scope(stream.device);
  void* memory = nullptr;
  check(cudaMallocFromPoolAsync(&memory, bytes, scratch_pool(stream.device), stream.handle),
        "allocate memory");
  return freed_in_order(memory, stream);
}

std::shared_ptr<void> allocate_lasting(std::size_t bytes, int device) {
  const DeviceScope scope(device);
  // Some other stream may be capturing a graph, now or when the memory is dropped.
  const OutsideCapture outside;
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "allocate memory");
  return owning(memory, device, [](void* held) {
    const OutsideCapture outside_again;
    return cudaFree(held);
  });
}

}  // namespace strew::cuda
