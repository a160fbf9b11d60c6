// Takes the place of cuda_backend.cc in a build without CUDA.

#include "ops/backend.h"

namespace strew::ops {

Backend& cuda_backend() {
  throw DeviceError("the arrays are on a GPU, but this build of strew has no CUDA support");
}

}  // namespace strew::ops
