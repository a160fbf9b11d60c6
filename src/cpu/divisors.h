// What finished sums are divided by.
#pragma once

#include <cmath>

#include "cpu/rows.h"

namespace strew::cpu {

/// A block of float or double values, as FoldJob takes its weights and divisors.
class Accumulators {
 public:
  explicit Accumulators(DType dtype) : is_float_(dtype == DType::kFloat32) {}

  /// Calls visit(values) with a pointer of the right type.
  template <class Visitor>
  void visit(Visitor visitor) {
    is_float_ ? visitor(floats_.data()) : visitor(doubles_.data());
  }

  std::byte* data() { return reinterpret_cast<std::byte*>(&floats_); }

  /// Value i becomes count_of(i), rounded.
  template <class CountOf>
  void set_counts(std::int64_t length, CountOf count_of) {
    visit([&]<class T>(T* values) {
      for (std::int64_t i = 0; i < length; ++i) values[i] = static_cast<T>(count_of(i));
    });
  }

  /// Turns counts, or sums of weights, into divisors.
  const void* as_divisors(Divisor divisor, std::int64_t length) {
    if (divisor == Divisor::kSqrtCount) {
      visit([&](auto* values) {
        for (std::int64_t i = 0; i < length; ++i) values[i] = std::sqrt(values[i]);
      });
    }
    return data();
  }

 private:
  bool is_float_;
  union {
    std::array<float, kBlock> floats_;
    std::array<double, kBlock> doubles_;
  };
};

}  // namespace strew::cpu
