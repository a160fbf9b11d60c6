// The vector form of core/half.h. Highway's own conversions truncate, unless the CPU has them.
#pragma once

#include "core/half.h"
#include "cpu/kernels/target.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu {
namespace {

constexpr bool kCpuConvertsFloat16 = HWY_TARGET != HWY_SSE4;

/// `bits` holds one T per lane of the float tag `d`.
template <Half T, class D, class Bits>
HWY_INLINE hn::Vec<D> widen_halves(D d, Bits bits) {
  const hn::RebindToSigned<D> di;
  if constexpr (std::same_as<T, BFloat16>) {
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(di, bits)));
  } else if constexpr (kCpuConvertsFloat16) {
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
  } else {
    const auto wide = hn::PromoteTo(di, bits);
    const auto magnitude = hn::And(wide, hn::Set(di, 0x7fff));
    const auto shifted = hn::ShiftLeft<float16::kLostBits>(magnitude);
    const auto subnormal = hn::Mul(hn::ConvertTo(d, magnitude), hn::Set(d, 0x1p-24F));
    auto result = hn::Add(shifted, hn::Set(di, float16::kRebias));
    result = hn::IfThenElse(hn::Gt(magnitude, hn::Set(di, 0x7bff)),
                            hn::Or(shifted, hn::Set(di, kFloatInfinity)), result);
    result =
        hn::IfThenElse(hn::Lt(magnitude, hn::Set(di, 0x400)), hn::BitCast(di, subnormal), result);
    return hn::BitCast(d, hn::Or(result, hn::ShiftLeft<16>(hn::Xor(wide, magnitude))));
  }
}

template <int kCount, class V>
HWY_INLINE V shift_and_round_lanes(V bits) {
  const hn::DFromV<V> d;
  const V odd = hn::And(hn::ShiftRight<kCount>(bits), hn::Set(d, 1));
  return hn::ShiftRight<kCount>(hn::Add(hn::Add(bits, hn::Set(d, (1 << (kCount - 1)) - 1)), odd));
}

/// Returns one T per lane, as uint16.
template <Half T, class D>
HWY_INLINE auto narrow_to_halves(D /*d*/, hn::Vec<D> values) {
  const hn::RebindToSigned<D> di;
  const hn::Rebind<std::uint16_t, D> d16;
  if constexpr (std::same_as<T, Float16> && kCpuConvertsFloat16) {
    return hn::BitCast(d16, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), values));
  } else {
    const auto bits = hn::BitCast(di, values);
    const auto magnitude = hn::And(bits, hn::Set(di, 0x7fffffff));
    auto rounded = shift_and_round_lanes<16>(magnitude);
    if constexpr (std::same_as<T, Float16>) {
      const auto normal = shift_and_round_lanes<float16::kLostBits>(
          hn::Sub(magnitude, hn::Set(di, float16::kRebias)));
      const auto beside_half = hn::Add(hn::BitCast(D(), magnitude), hn::Set(D(), 0.5F));
      rounded = hn::IfThenElse(hn::Lt(magnitude, hn::Set(di, float16::kLeastNormal)),
                               hn::And(hn::BitCast(di, beside_half), hn::Set(di, 0x7ff)),
                               hn::Min(normal, hn::Set(di, 0x7c00)));
    }
    rounded = hn::IfThenElse(hn::Gt(magnitude, hn::Set(di, kFloatInfinity)), hn::Set(di, 0x7fff),
                             rounded);
    return hn::DemoteTo(d16, hn::OrAnd(rounded, hn::ShiftRight<16>(bits), hn::Set(di, 0x8000)));
  }
}

}  // namespace
}  // namespace strew::cpu
HWY_AFTER_NAMESPACE();
