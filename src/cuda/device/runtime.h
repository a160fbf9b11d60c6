// Checked calls into the CUDA runtime, and what is known about each device.
#pragma once

#include <cuda_runtime_api.h>

#include "plan/gpu_tuning.h"

namespace strew::cuda {

/// Throws std::bad_alloc if memory ran out, and DeviceError for any other failure to do `action`.
void check(cudaError_t status, const char* action);

/// For destructors, which cannot report a failure. One that harmed the device shows in the next
/// call; any other is cleared, so that the caller's own error checks do not find it.
void dismiss(cudaError_t status) noexcept;

struct Stream {
  int device;
  cudaStream_t handle;
};

/// Throws ValueError, with `reason`, if a graph is being captured from the stream.
void refuse_capture(Stream stream, const char* reason);

/// Makes a device the thread's current one for a scope.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int device_;
  int previous_ = 0;
};

/// Allows calls that no graph records while this or another thread captures one.
class OutsideCapture {
 public:
  OutsideCapture();
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture();

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Asks the driver once per device.
plan::GpuMachine machine_of(int device);

}  // namespace strew::cuda
