// Loads, stores and atomics. These are all that a kernel body does differently on the host, where
// its threads run one after another.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "core/dtypes.h"
#include "core/portable.h"

// An array stays in registers only if every loop over it is unrolled.
#ifdef __CUDA_ARCH__
#define STREW_UNROLL _Pragma("unroll")
#define STREW_NO_UNROLL _Pragma("unroll 1")
#else
#define STREW_UNROLL
#define STREW_NO_UNROLL
#endif

namespace strew::cuda {

/// Device code cannot index a std::array.
template <class T, int kCount>
using Several = T[kCount];

struct alignas(16) WideUnit {
  Several<std::uint32_t, 4> words;
};

/// What one load or store of kBytes moves.
template <int kBytes>
using Unit = std::conditional_t<kBytes == 16, WideUnit, UnsignedOfSize<kBytes == 16 ? 8 : kBytes>>;

template <class T>
STREW_PORTABLE T lesser(T a, T b) {
  return b < a ? b : a;
}

/// Drops the first value, and appends one. So a loop that is not unrolled can go through registers.
template <class T, int kCount>
STREW_PORTABLE void shift_in(Several<T, kCount>& values, std::type_identity_t<T> last) {
  STREW_UNROLL
  for (int k = 0; k + 1 < kCount; ++k) values[k] = values[k + 1];
  values[kCount - 1] = last;
}

/// `address` is aligned for T.
template <class T>
STREW_PORTABLE T read(const void* address) {
  return *static_cast<const T*>(address);
}

template <class T>
STREW_PORTABLE void write(void* address, T value) {
  *static_cast<T*>(address) = value;
}

/// Reads global memory that no thread of this launch writes.
template <class T>
STREW_PORTABLE T read_input(const void* address) {
#ifdef __CUDA_ARCH__
  if constexpr (std::same_as<T, WideUnit>) {
    const uint4 unit = __ldg(static_cast<const uint4*>(address));
    return {{unit.x, unit.y, unit.z, unit.w}};
  } else {
    return __ldg(static_cast<const T*>(address));
  }
#else
  return read<T>(address);
#endif
}

/// Keeps an address in registers. The compiler would work it out again from its parts for each
/// load.
STREW_PORTABLE const std::byte* in_registers(const std::byte* address) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(address));
#endif
  return address;
}

/// Starts to bring the 32 bytes around a global address closer.
STREW_PORTABLE void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" ::"l"(__cvta_generic_to_global(address)));
#endif
}

STREW_PORTABLE std::uint64_t read_unaligned(const std::byte* address, int bytes) {
  std::uint64_t bits = 0;
  STREW_NO_UNROLL
  for (int i = bytes - 1; i >= 0; --i) bits = bits << 8 | static_cast<std::uint8_t>(address[i]);
  return bits;
}

STREW_PORTABLE void write_unaligned(std::byte* address, int bytes, std::uint64_t bits) {
  STREW_NO_UNROLL
  for (int i = 0; i < bytes; ++i, bits >>= 8) address[i] = static_cast<std::byte>(bits);
}

/// Reads a word that other threads change with atomics.
template <class Word>
STREW_PORTABLE Word peek(const Word* address) {
  return *static_cast<const volatile Word*>(address);
}

/// The spelling of a word that CUDA's atomics take.
template <class Word>
using AtomicWord = std::conditional_t<sizeof(Word) == 4, unsigned, unsigned long long>;

/// Stores `desired` if it finds `expected`, and returns what it found.
template <class Word>
STREW_PORTABLE Word compare_and_swap(Word* address, Word expected, Word desired) {
#ifdef __CUDA_ARCH__
  using Atomic = AtomicWord<Word>;
  return atomicCAS(reinterpret_cast<Atomic*>(address), Atomic{expected}, Atomic{desired});
#else
  const Word found = *address;
  if (found == expected) *address = desired;
  return found;
#endif
}

template <class Word>
STREW_PORTABLE void add_atomically(Word* address, Word value) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<AtomicWord<Word>*>(address), AtomicWord<Word>{value});
#else
  *address += value;
#endif
}

/// Leaves the lesser or the greater of two integers.
template <class Integer>
STREW_PORTABLE void extend_atomically(Integer* address, Integer value, bool lowers) {
#ifdef __CUDA_ARCH__
  using Unsigned = AtomicWord<Integer>;
  using Atomic =
      std::conditional_t<std::is_signed_v<Integer>, std::make_signed_t<Unsigned>, Unsigned>;
  if (lowers) {
    atomicMin(reinterpret_cast<Atomic*>(address), Atomic{value});
  } else {
    atomicMax(reinterpret_cast<Atomic*>(address), Atomic{value});
  }
#else
  if (lowers ? value < *address : value > *address) *address = value;
#endif
}

STREW_PORTABLE int count_bits(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return std::popcount(bits);
#endif
}

}  // namespace strew::cuda
