// Seeded draws that are the same with every compiler and standard library.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>

namespace strew::test {

/// Roughly base^exponent. Unlike std::pow, it has the same bits on every platform.
inline double rough_power(std::int64_t base, double exponent) {
  int octave = 0;
  const double significand = std::frexp(static_cast<double>(base), &octave);
  const double log2 = (octave - 2 + 2 * significand) * exponent;
  return std::ldexp(1 + log2 - std::floor(log2), static_cast<int>(std::floor(log2)));
}

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// SplitMix64.
  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  /// In [0, count).
  std::int64_t below(std::int64_t count) {
    return static_cast<std::int64_t>(static_cast<__uint128_t>(bits()) * count >> 64);
  }

  /// In [low, high].
  int between(int low, int high) { return low + static_cast<int>(below(high - low + 1)); }

  /// In [0, 1).
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  bool one_in(std::int64_t count) { return below(count) == 0; }

  /// In [1, most], each octave as likely as any other.
  std::int64_t log_uniform(std::int64_t most) {
    return std::min(static_cast<std::int64_t>(rough_power(most + 1, fraction())), most);
  }

  template <class Range>
  auto pick(const Range& choices) {
    return std::data(choices)[below(std::ssize(choices))];
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return std::data(choices)[below(std::ssize(choices))];
  }

  /// An enumerator from the first up to `last`.
  template <class Enum>
  Enum up_to(Enum last) {
    return static_cast<Enum>(between(0, static_cast<int>(last)));
  }

  template <class Range>
  void shuffle(Range& values) {
    for (auto left = std::ssize(values); left > 1; --left) {
      std::swap(values[left - 1], values[below(left)]);
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace strew::test
