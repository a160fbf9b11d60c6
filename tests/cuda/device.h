// The device that these tests run on. host/ plays one on the CPU, and tests/gpu has a real one.
#pragma once

#include <cstddef>
#include <memory>

namespace strew::test {

/// Exactly so many bytes, aligned to 256, so that a sanitizer sees any access past them.
std::shared_ptr<std::byte> device_memory(std::size_t bytes);

/// In either direction, after all work on the default stream.
void copy_bytes(void* to, const void* from, std::size_t bytes);

}  // namespace strew::test
