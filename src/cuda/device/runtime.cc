#include "cuda/device/runtime.h"

#include <strew/error.h>

#include <new>
#include <string>

#include "cuda/device/per_device.h"

namespace strew::cuda {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  dismiss(status);
  if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
  throw DeviceError(std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status));
}

void dismiss(cudaError_t status) noexcept {
  if (status != cudaSuccess) cudaGetLastError();
}

void refuse_capture(Stream stream, const char* reason) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream.handle, &status), "query the stream");
  if (status != cudaStreamCaptureStatusNone) {
    throw ValueError(std::string("a CUDA graph cannot capture this call: ") + reason);
  }
}

DeviceScope::DeviceScope(int device) : device_(device) {
  check(cudaGetDevice(&previous_), "find a GPU");
  if (previous_ != device) check(cudaSetDevice(device), "select the GPU of the arrays");
}

DeviceScope::~DeviceScope() {
  if (previous_ != device_) dismiss(cudaSetDevice(previous_));
}

OutsideCapture::OutsideCapture() {
  check(cudaThreadExchangeStreamCaptureMode(&mode_), "set the capture mode");
}

OutsideCapture::~OutsideCapture() { dismiss(cudaThreadExchangeStreamCaptureMode(&mode_)); }

plan::GpuMachine machine_of(int device) {
  return once_per_device(device, [device] {
    const auto attribute = [device](cudaDeviceAttr name) {
      int value = 0;
      check(cudaDeviceGetAttribute(&value, name, device), "describe the GPU");
      return value;
    };
    return plan::GpuMachine{attribute(cudaDevAttrMultiProcessorCount),
                            attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)};
  });
}

}  // namespace strew::cuda
