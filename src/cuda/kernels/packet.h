// Neighbouring elements that one load or store moves.
#pragma once

#include "cuda/kernels/memory.h"

namespace strew::cuda {

template <class T, int kLanes>
struct Packet {
  using Bits = UnsignedOfSize<sizeof(T)>;
  using Storage = Unit<sizeof(T) * kLanes>;
  static constexpr bool kIsWide = sizeof(Storage) == sizeof(WideUnit);
  static constexpr int kLaneBits = 8 * sizeof(T);

  Storage storage;

  STREW_PORTABLE T operator[](int lane) const {
    if constexpr (std::same_as<T, bool>) {
      return bits(lane) != 0;
    } else {
      return reinterpret_bits<T>(bits(lane));
    }
  }

  /// The lane must be zero so far.
  STREW_PORTABLE void set(int lane, T value) {
    const auto lane_bits = reinterpret_bits<Bits>(value);
    const int first = lane * kLaneBits;
    if constexpr (kIsWide) {
      storage.words[first / 32] |= static_cast<std::uint32_t>(lane_bits) << first % 32;
      if constexpr (sizeof(T) == 8) storage.words[first / 32 + 1] = lane_bits >> 32;
    } else {
      storage |= static_cast<Storage>(lane_bits) << first;
    }
  }

  /// `mask` is that of one lane, repeated.
  STREW_PORTABLE Packet operator^(std::uint64_t mask) const {
    if constexpr (kIsWide) {
      const auto low = static_cast<std::uint32_t>(mask);
      const auto high = static_cast<std::uint32_t>(mask >> 32);
      const auto& words = storage.words;
      return {{{words[0] ^ low, words[1] ^ high, words[2] ^ low, words[3] ^ high}}};
    } else {
      return {static_cast<Storage>(storage ^ mask)};
    }
  }

  STREW_PORTABLE Bits bits(int lane) const {
    const int first = lane * kLaneBits;
    if constexpr (!kIsWide) {
      return static_cast<Bits>(storage >> first);
    } else if constexpr (sizeof(T) == 8) {
      return Bits{storage.words[first / 32 + 1]} << 32 | storage.words[first / 32];
    } else {
      return static_cast<Bits>(storage.words[first / 32] >> first % 32);
    }
  }
};

template <class T>
inline constexpr int kWideLanes = sizeof(WideUnit) / sizeof(T);

/// Calls visit(Packet{}) for a wide packet of a real float, or for one of a single element.
template <class Visitor>
void visit_float_lanes(DType dtype, bool wide, Visitor visit) {
  visit_real_float(dtype, [&]<class T>(std::type_identity<T>) {
    if (wide) return visit(Packet<T, kWideLanes<T>>{});
    visit(Packet<T, 1>{});
  });
}

}  // namespace strew::cuda
