// Device memory that is allocated and freed in the order of a stream, with no wait.
#pragma once

#include <cstddef>
#include <memory>

#include "cuda/device/runtime.h"

namespace strew::cuda {

/// From the device's current memory pool. The stream must outlive the memory.
std::shared_ptr<void> allocate_result(std::size_t bytes, Stream stream);

/// From strew's own pool, which keeps at most 64 MiB once the stream has been waited for.
std::shared_ptr<void> allocate_scratch(std::size_t bytes, Stream stream);

}  // namespace strew::cuda
