// Weights and masses, in the type that a FoldJob takes them in.
#pragma once

#include "cpu/rows.h"

namespace strew::cpu {

/// A block of float or double values.
class Accumulators {
 public:
  explicit Accumulators(DType dtype) : item_bytes_(item_size(dtype)) {}

  Window window() { return {bytes_.data(), item_bytes_, item_bytes_}; }

  /// Value i becomes count_of(i), rounded.
  template <class CountOf>
  Rows from_counts(std::int64_t length, CountOf count_of) {
    const auto set_all = [&]<class T>(T /*type*/) {
      for (std::int64_t i = 0; i < length; ++i) {
        store(&bytes_[i * sizeof(T)], static_cast<T>(count_of(i)));
      }
    };
    item_bytes_ == sizeof(float) ? set_all(0.0F) : set_all(0.0);
    return window().rows();
  }

 private:
  std::int64_t item_bytes_;
  alignas(64) std::array<std::byte, kBlock * sizeof(double)> bytes_;
};

}  // namespace strew::cpu
