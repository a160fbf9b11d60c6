#include "cuda/device/stream_queue.h"

#include "cuda/device/per_device.h"

namespace strew::cuda {
namespace {

/// Whether follow_last_kernel() waits in the code that this device runs, which may have been built
/// for an older one.
bool kernels_can_start_early(int device, const void* kernel) {
  return once_per_device(device, [kernel] {
    cudaFuncAttributes attributes = {};
    check(cudaFuncGetAttributes(&attributes, kernel), "describe a kernel");
    return attributes.ptxVersion >= 90;
  });
}

}  // namespace

void StreamQueue::launch_kernel(const void* kernel, const Grid& grid, void** arguments) {
  cudaLaunchAttribute attribute = {};
  if (grid.cooperative) {
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
  } else if (has_launched_ && kernels_can_start_early(stream_.device, kernel)) {
    // Never the first kernel: reads of the caller's arrays may be moved ahead of its wait.
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
  }
  const cudaLaunchConfig_t config = {static_cast<unsigned>(grid.blocks),
                                     static_cast<unsigned>(grid.threads),
                                     grid.shared_bytes,
                                     stream_.handle,
                                     &attribute,
                                     attribute.id == cudaLaunchAttributeIgnore ? 0U : 1U};
  check(cudaLaunchKernelExC(&config, kernel, arguments), "launch a kernel");
  has_launched_ = true;
}

void StreamQueue::transfer(void* to, const void* from, std::size_t bytes) {
  refuse_capture(stream_, "it has to wait for a copy to or from the host");
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.handle), "copy an array");
  wait();
}

void StreamQueue::wait() { check(cudaStreamSynchronize(stream_.handle), "finish its work"); }

}  // namespace strew::cuda
