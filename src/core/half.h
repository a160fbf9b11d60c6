// Conversions between float and the 16-bit floats: to nearest even, with subnormals kept.
#pragma once

#include <strew/dtype.h>

#include "core/portable.h"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace strew {

template <class T>
concept Half = std::same_as<T, Float16> || std::same_as<T, BFloat16>;

/// Facts about float16, as the bits of a float.
namespace float16 {
inline constexpr std::uint32_t kRebias = (127 - 15) << 23;
inline constexpr std::uint32_t kLeastNormal = (127 - 14) << 23;
inline constexpr std::uint32_t kOverflow = (127 + 16) << 23;
inline constexpr int kLostBits = 13;
}  // namespace float16

inline constexpr std::uint32_t kFloatInfinity = 0x7f800000;

STREW_PORTABLE float to_float(BFloat16 value) {
  return reinterpret_bits<float>(std::uint32_t{value.bits} << 16);
}

STREW_PORTABLE float to_float(Float16 value) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(value.bits));
#else
  const std::uint32_t magnitude = value.bits & 0x7fffU;
  const std::uint32_t shifted = magnitude << float16::kLostBits;
  std::uint32_t bits = shifted + float16::kRebias;
  if (magnitude >= 0x7c00) bits = shifted | kFloatInfinity;
  if (magnitude < 0x400) {
    bits = reinterpret_bits<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  }
  return reinterpret_bits<float>(bits | (value.bits & 0x8000U) << 16);
#endif
}

/// bits >> count, rounded to nearest even.
STREW_PORTABLE std::uint32_t shift_and_round(std::uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

template <Half T>
STREW_PORTABLE T round_to(float value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::same_as<T, BFloat16>) {
    return {__bfloat16_as_ushort(__float2bfloat16_rn(value))};
  } else {
    return {__half_as_ushort(__float2half_rn(value))};
  }
#else
  const auto bits = reinterpret_bits<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  std::uint32_t rounded = 0;
  if (magnitude > kFloatInfinity) {
    rounded = 0x7fff;
  } else if (std::same_as<T, BFloat16>) {
    rounded = shift_and_round(magnitude, 16);
  } else if (magnitude >= float16::kOverflow) {
    rounded = 0x7c00;
  } else if (magnitude >= float16::kLeastNormal) {
    rounded = shift_and_round(magnitude - float16::kRebias, float16::kLostBits);
  } else {
    // Floats next to 0.5 are one float16 subnormal apart, so this addition does the rounding.
    rounded = reinterpret_bits<std::uint32_t>(reinterpret_bits<float>(magnitude) + 0.5F) & 0x7ff;
  }
  return {static_cast<std::uint16_t>(rounded | (bits >> 16 & 0x8000))};
#endif
}

}  // namespace strew
