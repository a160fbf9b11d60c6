// The vector form of each rule in core/rules.h, for any power-of-two number of lanes.
#pragma once

#include "core/rules.h"
#include "cpu/kernels/half_lanes.h"
#include "cpu/kernels/target.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu {
namespace {

template <class Rule>
constexpr int kMaxLanes = HWY_MAX_BYTES / sizeof(typename Rule::Acc);

/// Lanes go through bytes, because the caller's data need not be aligned even to its items.
template <class D>
HWY_INLINE hn::Vec<D> load_lanes(D d, const std::byte* address) {
  const hn::Repartition<std::uint8_t, D> bytes;
  return hn::BitCast(d, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(address)));
}

template <class V>
HWY_INLINE void store_lanes(V lanes, std::byte* address) {
  const hn::Repartition<std::uint8_t, hn::DFromV<V>> bytes;
  hn::StoreU(hn::BitCast(bytes, lanes), bytes, reinterpret_cast<std::uint8_t*>(address));
}

/// Integer lanes of any width as the 64-bit lanes of `d`: uint64 modulo 2^64, or double.
template <class D, class V>
HWY_INLINE hn::Vec<D> widen_integers(D d, V lanes) {
  using T = hn::TFromV<V>;
  constexpr bool kToDouble = std::same_as<hn::TFromD<D>, double>;
  if constexpr (sizeof(T) < 4) {
    return widen_integers(d, hn::PromoteTo(hn::Rebind<std::int32_t, D>(), lanes));
  } else if constexpr (kToDouble && std::same_as<T, std::int32_t>) {
    return hn::PromoteTo(d, lanes);
  } else if constexpr (sizeof(T) == 4) {
    return widen_integers(d, hn::PromoteTo(hn::Rebind<hwy::MakeWide<T>, D>(), lanes));
  } else if constexpr (kToDouble) {
    return hn::ConvertTo(d, lanes);
  } else {
    return hn::BitCast(d, lanes);
  }
}

template <class V>
HWY_INLINE V multiply_lanes(V a, V b) {
  if constexpr (sizeof(hn::TFromV<V>) == 1) {
    // No instruction multiplies bytes: take the even and the odd ones in 16-bit lanes.
    const hn::Repartition<std::uint16_t, hn::DFromV<V>> d;
    const auto low_byte = hn::Set(d, 0xff);
    const auto x = hn::BitCast(d, a);
    const auto y = hn::BitCast(d, b);
    const auto odd = hn::Mul(hn::ShiftRight<8>(x), hn::AndNot(low_byte, y));
    return hn::BitCast(hn::DFromV<V>(), hn::OrAnd(odd, hn::Mul(x, y), low_byte));
  } else {
    return hn::Mul(a, b);
  }
}

/// kCount accumulators of a rule. load and store take any of its In, Out and Partial types.
template <class Rule, int kCount>
struct VectorLanes {
  using Acc = typename Rule::Acc;
  using D = hn::CappedTag<Acc, kCount>;
  using V = hn::Vec<D>;
  static constexpr Reduction kReduction = Rule::kReduction;
  static constexpr bool kIsExtreme = kReduction == Reduction::kMax || kReduction == Reduction::kMin;

  static HWY_INLINE V all(Acc value) { return hn::Set(D(), value); }

  static HWY_INLINE V flip_negative(V bits) {
    return hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), all(Rule::kLargest)));
  }

  /// In unsigned lanes: on Arm, GCC assumes that signed ones never wrap.
  static HWY_INLINE V rotate(V keys, auto distance) {
    const hn::RebindToUnsigned<D> d;
    const auto step = hn::Set(d, static_cast<hn::TFromD<decltype(d)>>(distance));
    return hn::BitCast(D(), hn::Add(hn::BitCast(d, keys), step));
  }

  template <class T>
  static HWY_INLINE V load(const std::byte* address) {
    if constexpr (std::same_as<T, Acc>) {
      return load_lanes(D(), address);
    } else if constexpr (kIsExtreme) {
      return rotate(flip_negative(load_lanes(D(), address)), Rule::kRotation);
    } else if constexpr (Half<T>) {
      return widen_halves<T>(D(), load_lanes(hn::Rebind<std::uint16_t, D>(), address));
    } else if constexpr (std::same_as<T, bool>) {
      const hn::Rebind<std::uint8_t, D> bytes;
      return widen_integers(D(), hn::Min(load_lanes(bytes, address), hn::Set(bytes, 1)));
    } else {
      return widen_integers(D(), load_lanes(hn::Rebind<T, D>(), address));
    }
  }

  template <class T>
  static HWY_INLINE void store(V lanes, std::byte* address) {
    if constexpr (std::same_as<T, Acc>) {
      store_lanes(lanes, address);
    } else if constexpr (kIsExtreme) {
      store_lanes(flip_negative(rotate(lanes, -Rule::kRotation)), address);
    } else {
      store_lanes(narrow_to_halves<T>(D(), lanes), address);
    }
  }

  static HWY_INLINE V join(V total, V run) {
    if constexpr (kReduction == Reduction::kMax) {
      return hn::Max(total, run);
    } else if constexpr (kReduction == Reduction::kMin) {
      return hn::Min(total, run);
    } else if constexpr (kFoldOf<Rule>.multiplies()) {
      return multiply_lanes(total, run);
    } else if constexpr (kReduction == Reduction::kUpdate) {
      return run;
    } else {
      return hn::Add(total, run);
    }
  }

  static HWY_INLINE V combine(V total, V value) {
    if constexpr (kReduction == Reduction::kSub) {
      return hn::Sub(total, value);
    } else {
      return join(total, value);
    }
  }

  static HWY_INLINE V multiply(V a, V b) { return hn::Mul(a, b); }
  static HWY_INLINE V divide(V a, V b) { return hn::Div(a, b); }
};

/// One accumulator, by the scalar rule itself.
template <class Rule>
struct ScalarLane {
  using V = typename Rule::Acc;

  static HWY_INLINE V all(V value) { return value; }

  template <class T>
  static HWY_INLINE V load(const std::byte* address) {
    if constexpr (std::same_as<T, bool>) {
      return *address != std::byte{0};
    } else {
      return Rule::resume(strew::load<T>(address));
    }
  }

  template <class T>
  static HWY_INLINE void store(V lane, std::byte* address) {
    if constexpr (std::same_as<T, V>) {
      strew::store(address, lane);
    } else {
      strew::store(address, Rule::narrow(lane));
    }
  }

  static HWY_INLINE V join(V total, V run) { return Rule::join(total, run); }
  static HWY_INLINE V combine(V total, V value) { return Rule::combine(total, value); }
  static HWY_INLINE V multiply(V a, V b) { return a * b; }
  static HWY_INLINE V divide(V a, V b) { return a / b; }
};

/// Even one float16 is best converted by the vector unit.
template <class Rule, int kCount>
using Lanes = std::conditional_t<kCount == 1 && !(std::same_as<typename Rule::In, Float16> &&
                                                  std::same_as<typename Rule::Acc, float>),
                                 ScalarLane<Rule>, VectorLanes<Rule, kCount>>;

}  // namespace
}  // namespace strew::cpu
HWY_AFTER_NAMESPACE();
