// Device memory. Results and scratch are allocated and freed in the order of a stream, with no
// wait.
#pragma once

#include <cstddef>
#include <memory>

#include "cuda/device/runtime.h"

namespace strew::cuda {

/// From the device's current memory pool. The stream must outlive the memory.
std::shared_ptr<void> allocate_result(std::size_t bytes, Stream stream);

/// From strew's own pool, which keeps at most 64 MiB once the stream has been waited for.
std::shared_ptr<void> allocate_scratch(std::size_t bytes, Stream stream);

/// For use on any stream. Freeing it waits for the device, and so for all that may still read it.
std::shared_ptr<void> allocate_lasting(std::size_t bytes, int device);

}  // namespace strew::cuda
