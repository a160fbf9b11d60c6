// Lays several arrays out in one block of device memory, before that is allocated.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include "core/portable.h"

namespace strew::cuda {

struct Region {
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

class Arena {
 public:
  Region reserve(std::int64_t count, std::int64_t item_bytes) {
    std::int64_t bytes = 0;
    // A broadcast array can call for that much.
    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > INT64_MAX / 16) {
      throw std::bad_alloc();
    }
    const Region region = {bytes_, static_cast<std::size_t>(bytes)};
    bytes_ += round_up(bytes, kAlignment);
    return region;
  }

  std::size_t bytes() const { return bytes_; }

  void place_at(void* memory) { base_ = static_cast<std::byte*>(memory); }

  /// Null for an empty region.
  template <class T>
  T* at(Region region) const {
    return region.bytes == 0 ? nullptr : reinterpret_cast<T*>(base_ + region.offset);
  }

 private:
  static constexpr std::int64_t kAlignment = 256;

  std::byte* base_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace strew::cuda
