// The exp and log of softmax and logsumexp, for float and double. Each is a fixed series of rounded
// operations with no branch, so every back end gets the same bits, and a loop over it vectorises.
#pragma once

#include <concepts>
#include <limits>

#include "core/dtypes.h"
#include "core/portable.h"

namespace strew {

template <std::floating_point T>
struct FloatFormat {
  static constexpr bool kIsSingle = sizeof(T) == 4;
  using Bits = UnsignedOfSize<sizeof(T)>;
  static constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  static constexpr Bits kBias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr T kLowest = std::numeric_limits<T>::lowest();

  /// ln 2 in two parts. The first is so short that its product with any exponent is exact.
  static constexpr T kLn2High = kIsSingle ? 0x1.62e4p-1 : 0x1.62e42feep-1;
  static constexpr T kLn2Low = kIsSingle ? 0x1.7f7d1cf79abcap-20 : 0x1.a39ef35793c76p-33;
  /// Added to a small number, this rounds it to an integer, which is then in the lowest bits.
  static constexpr T kRounder = kIsSingle ? 0x1.8p23 : 0x1.8p52;
};

/// 1/n! + r/(n+1)! + ..., up to the term of kLast!.
template <int kN, int kLast, std::int64_t kFactorial, class T>
STREW_PORTABLE T exp_series(T r) {
  constexpr auto kCoefficient = static_cast<T>(1.0 / static_cast<double>(kFactorial));
  if constexpr (kN == kLast) {
    return kCoefficient;
  } else {
    return kCoefficient + r * exp_series<kN + 1, kLast, kFactorial*(kN + 1)>(r);
  }
}

/// e^x within 2 ulp, for x <= 0 or NaN. Subnormal results are kept.
template <std::floating_point T>
STREW_PORTABLE T exp_of_nonpositive(T x) {
  using F = FloatFormat<T>;
  using Bits = typename F::Bits;
  constexpr T kLeast = F::kIsSingle ? -104 : -746;
  constexpr auto kLog2E = static_cast<T>(0x1.71547652b82fep0);
  // Some CPUs are slow to underflow, and masked scores would do so all the time.
  const bool vanishes = x < kLeast;
  x = vanishes ? T{0} : x;

  // x = k ln 2 + r, with |r| <= ln 2 / 2.
  const T shifted = x * kLog2E + F::kRounder;
  const T k = shifted - F::kRounder;
  const T r = (x - k * F::kLn2High) - k * F::kLn2Low;
  const T power = T{1} + (r + r * r * exp_series < 2, F::kIsSingle ? 7 : 13, 2 > (r));

  // 2^k in two factors, because it may be subnormal; only the second product can round.
  const Bits raised = (reinterpret_bits<Bits>(shifted) + (F::kBias + 64)) << F::kFractionBits;
  return power * reinterpret_bits<T>(raised) * (vanishes ? T{0} : T{0x1p-64});
}

/// 2/n + 2z/(n+2) + ..., up to the term of 2/kLast.
template <int kN, int kLast, class T>
STREW_PORTABLE T log_series(T z) {
  constexpr auto kCoefficient = static_cast<T>(2.0 / kN);
  if constexpr (kN == kLast) {
    return kCoefficient;
  } else {
    return kCoefficient + z * log_series<kN + 2, kLast>(z);
  }
}

/// ln x within 2 ulp, for a finite x >= 1.
template <std::floating_point T>
STREW_PORTABLE T log_of_sum(T x) {
  using F = FloatFormat<T>;
  using Bits = typename F::Bits;
  // x = 2^k (1 + f), with 1 + f between the square roots of 1/2 and 2.
  const auto root_of_half = reinterpret_bits<Bits>(static_cast<T>(0x1.6a09e667f3bcdp-1));
  const Bits exponent = (reinterpret_bits<Bits>(x) - root_of_half) >> F::kFractionBits;
  const T k = reinterpret_bits<T>(reinterpret_bits<Bits>(F::kRounder) + exponent) - F::kRounder;
  const T f = reinterpret_bits<T>(reinterpret_bits<Bits>(x) - (exponent << F::kFractionBits)) - 1;

  // ln(1 + f) = 2 atanh(s) = f - s (f - z (2/3 + 2z/5 + ...)), which rounds only a small term.
  const T s = f / (2 + f);
  const T z = s * s;
  const T correction = s * (f - z * log_series < 3, F::kIsSingle ? 9 : 21 > (z));
  return k * F::kLn2High + (f - (correction - k * F::kLn2Low));
}

// The steps of softmax and logsumexp. `most` is the segment's max, and `sum` its sum of terms.

/// A segment of -inf alone has terms of 0. One with +inf or NaN has a term, and so a sum, of NaN.
template <std::floating_point T>
STREW_PORTABLE T softmax_term(T value, T most) {
  constexpr T kLowest = FloatFormat<T>::kLowest;
  return exp_of_nonpositive(value - (most < kLowest ? kLowest : most));
}

/// The largest term is 1, so only a sum of 0 is under it.
template <std::floating_point T>
STREW_PORTABLE T softmax_share(T term, T sum) {
  return term / (sum < 1 ? T{1} : sum);
}

template <std::floating_point T>
STREW_PORTABLE T log_sum_exp(T most, T sum) {
  return most + log_of_sum(sum >= 1 ? sum : T{1});
}

}  // namespace strew
