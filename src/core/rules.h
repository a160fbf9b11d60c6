// The scalar arithmetic of each fold, shared by every back end.
//
// A rule reads In values, folds them in an Acc, and writes an Out:
//   widen(In), resume(Out)  bring a value into the accumulator's domain, and narrow(Acc) out of it
//   combine(total, value)   is one step of a run, and join(total, run) adds a finished run
//   identity()              leaves any value as it is, so a run that begins with it "begins from
//                           its first member"
#pragma once

#include <array>
#include <limits>
#include <type_traits>

#include "core/dtypes.h"
#include "core/half.h"
#include "core/portable.h"
#include "core/reduction.h"

namespace strew {

template <class T>
concept RealFloat = Half<T> || std::floating_point<T>;

/// Sums and products. Integer accumulators are unsigned, so that they wrap around.
template <Reduction kReduction_, class In_, class Out_ = In_>
struct Arithmetic {
  static constexpr Reduction kReduction = kReduction_;
  using In = In_;
  using Out = Out_;
  using Acc = std::conditional_t<Half<Out>, float, Out>;
  /// The C++ type of Fold::partial_dtype().
  using Partial = Acc;
  static constexpr bool kMultiplies = Fold{kReduction, dtype_of<In>()}.multiplies();

  STREW_PORTABLE static Acc widen(In value) { return resume(value); }

  template <class T>
  STREW_PORTABLE static Acc resume(T value) {
    if constexpr (Half<T>) {
      return to_float(value);
    } else if constexpr (std::same_as<T, bool>) {
      // Arrays from other languages may hold any non-zero byte for true.
      return reinterpret_bits<std::uint8_t>(value) != 0;
    } else {
      return static_cast<Acc>(value);
    }
  }

  STREW_PORTABLE static Out narrow(Acc total) {
    if constexpr (Half<Out>) {
      return round_to<Out>(total);
    } else {
      return total;
    }
  }

  STREW_PORTABLE static Acc identity() { return kMultiplies ? Acc{1} : static_cast<Acc>(-0.0); }

  STREW_PORTABLE static Acc join(Acc total, Acc run) {
    // 1U keeps 16-bit operands from being promoted to int, where a product could overflow.
    return static_cast<Acc>(kMultiplies ? 1U * total * run : total + run);
  }

  STREW_PORTABLE static Acc combine(Acc total, Acc value) {
    return kReduction == Reduction::kSub ? static_cast<Acc>(total - value) : join(total, value);
  }
};

/// Maximum and minimum. A float becomes an integer key, one to one, whose order is IEEE 754-2019's
/// with every NaN at the winning end. So neither order nor floating-point mode can matter.
template <Reduction kReduction_, class T>
struct Extreme {
  static constexpr Reduction kReduction = kReduction_;
  static constexpr bool kIsMax = kReduction == Reduction::kMax;
  using In = T;
  using Out = T;
  using Partial = T;
  using Bits = UnsignedOfSize<sizeof(T)>;
  using Acc = std::conditional_t<RealFloat<T>, std::make_signed_t<Bits>, T>;

  static constexpr int kFractionBits = std::same_as<T, BFloat16> ? 7
                                       : sizeof(T) == 2          ? 10
                                       : sizeof(T) == 4          ? 23
                                                                 : 52;
  static constexpr auto kNansPerSign = static_cast<Bits>((std::uint64_t{1} << kFractionBits) - 1);
  /// Added to a key, this carries the NaNs at the losing end around to the winning one.
  static constexpr auto kRotation = static_cast<Bits>(kIsMax ? -kNansPerSign : kNansPerSign);
  static constexpr Acc kLargest = std::numeric_limits<Acc>::max();
  static constexpr Acc kIdentity = kIsMax ? std::numeric_limits<Acc>::min() : kLargest;

  /// Between sign-and-magnitude and two's complement order; its own inverse.
  STREW_PORTABLE static Bits flip_negative(Bits bits) {
    return bits ^ static_cast<Bits>(static_cast<Acc>(bits) >> (8 * sizeof(T) - 1) & kLargest);
  }

  STREW_PORTABLE static Acc widen(T value) {
    if constexpr (RealFloat<T>) {
      return static_cast<Acc>(flip_negative(reinterpret_bits<Bits>(value)) + kRotation);
    } else {
      return value;
    }
  }

  STREW_PORTABLE static Acc resume(T value) { return widen(value); }

  STREW_PORTABLE static T narrow(Acc key) {
    if constexpr (RealFloat<T>) {
      return reinterpret_bits<T>(flip_negative(static_cast<Bits>(key) - kRotation));
    } else {
      return key;
    }
  }

  /// The key of every NaN when positions are sought: one step past infinity. Integers have none.
  static constexpr Acc kNanRank = !RealFloat<T>
                                      ? (kIsMax ? kLargest : std::numeric_limits<Acc>::min())
                                      : static_cast<Acc>(kIsMax ? kLargest - 2 * kNansPerSign + 1
                                                                : 2 * kNansPerSign - kLargest - 2);
  static constexpr auto kHalfOfNans = static_cast<Acc>(RealFloat<T> ? kNansPerSign / 2 : 0);
  /// The key of a quiet NaN.
  static constexpr auto kQuietNan =
      static_cast<Acc>(kIsMax ? kNanRank + kHalfOfNans : kNanRank - kHalfOfNans);

  /// A key in which all NaNs tie, so that the first one wins.
  STREW_PORTABLE static Acc rank(T value) {
    const Acc key = widen(value);
    return wins(key, kNanRank) ? kNanRank : key;
  }
  STREW_PORTABLE static T from_rank(Acc rank) {
    return narrow(rank == kNanRank ? kQuietNan : rank);
  }
  STREW_PORTABLE static bool wins(Acc challenger, Acc holder) {
    return kIsMax ? holder < challenger : challenger < holder;
  }

  STREW_PORTABLE static Acc identity() { return kIdentity; }
  STREW_PORTABLE static Acc join(Acc a, Acc b) { return wins(b, a) ? b : a; }
  STREW_PORTABLE static Acc combine(Acc total, Acc value) { return join(total, value); }
};

/// The rule of a reduction of T, or void where Fold has no such spelling. kUpdate moves bytes, and
/// needs none.
template <Reduction kReduction, class T>
constexpr auto find_rule() {
  constexpr bool kIsBool = std::same_as<T, bool>;
  constexpr bool kWraps = std::unsigned_integral<T> && !kIsBool;
  if constexpr (kReduction == Reduction::kMax || kReduction == Reduction::kMin) {
    return std::type_identity<std::conditional_t<kIsBool, void, Extreme<kReduction, T>>>{};
  } else if constexpr (kReduction == Reduction::kAddAsInt64 ||
                       kReduction == Reduction::kMulAsInt64) {
    return std::type_identity<std::conditional_t<std::integral<T> && sizeof(T) < 8,
                                                 Arithmetic<kReduction, T, std::uint64_t>, void>>{};
  } else if constexpr (kReduction == Reduction::kAddAsDouble) {
    return std::type_identity<
        std::conditional_t<std::integral<T>, Arithmetic<kReduction, T, double>, void>>{};
  } else {
    constexpr bool kValid = kReduction != Reduction::kUpdate &&
                            (RealFloat<T> || (kWraps && kReduction != Reduction::kWeightedAdd));
    return std::type_identity<std::conditional_t<kValid, Arithmetic<kReduction, T>, void>>{};
  }
}

template <Reduction kReduction, class T>
using RuleOf = typename decltype(find_rule<kReduction, T>())::type;

template <class Rule>
inline constexpr Fold kFoldOf = {Rule::kReduction, dtype_of<typename Rule::In>()};

/// Calls visit(Rule{}) if `fold` is one of kReductions and has a rule; returns whether it did.
template <Reduction... kReductions, class Visitor>
bool visit_rule(Fold fold, Visitor visit) {
  return visit_real_dtype(fold.dtype, [&]<class T>(std::type_identity<T>) {
    const auto offer = [&]<class Rule>(std::type_identity<Rule>) {
      if constexpr (!std::is_void_v<Rule>) {
        if (Rule::kReduction == fold.reduction) {
          visit(Rule{});
          return true;
        }
      }
      return false;
    };
    return (offer(find_rule<kReductions, T>()) || ...);
  });
}

/// The result of a max, min or product that has met no value, repeated to 16 bytes.
inline std::array<std::byte, 16> identity_pattern(Fold fold) {
  std::array<std::byte, 16> pattern = {};
  visit_rule<Reduction::kMax, Reduction::kMin, Reduction::kMul, Reduction::kMulAsInt64>(
      fold, [&]<class Rule>(Rule) {
        for (std::size_t at = 0; at < pattern.size(); at += sizeof(typename Rule::Out)) {
          store(&pattern[at], Rule::narrow(Rule::identity()));
        }
      });
  return pattern;
}

}  // namespace strew
