// Lets one definition serve the CPU and the GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define STREW_PORTABLE __host__ __device__ __forceinline__
#else
#define STREW_PORTABLE [[gnu::always_inline]] inline
#endif

namespace strew {

/// Reads a value at any alignment.
template <class T>
STREW_PORTABLE T load(const void* address) {
  T value;
  memcpy(&value, address, sizeof(T));
  return value;
}

template <class T>
STREW_PORTABLE void store(void* address, T value) {
  memcpy(address, &value, sizeof(T));
}

/// std::bit_cast, which device code cannot call.
template <class To, class From>
STREW_PORTABLE To reinterpret_bits(From value) {
  static_assert(sizeof(To) == sizeof(From));
  return load<To>(&value);
}

STREW_PORTABLE constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}

STREW_PORTABLE constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace strew
