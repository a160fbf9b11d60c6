// A number that takes on the dtype of the array that it meets.
#pragma once

#include <strew/dtype.h>

#include <complex>
#include <concepts>
#include <cstdint>
#include <variant>

namespace strew {

class Scalar {
 public:
  Scalar() = default;
  Scalar(std::signed_integral auto value) : value_(std::int64_t{value}) {}
  Scalar(std::unsigned_integral auto value) : value_(std::uint64_t{value}) {}
  Scalar(double value) : value_(value) {}
  Scalar(std::complex<double> value) : value_(value) {}

  /// Writes the number to `element` as a `dtype`. A float type rounds it once, to nearest even,
  /// whatever the caller's rounding mode. Returns false, and writes nothing, if an integer or bool
  /// type cannot hold it exactly, or a real type would lose its imaginary part.
  [[nodiscard]] bool store(DType dtype, void* element) const;

 private:
  std::variant<std::int64_t, std::uint64_t, double, std::complex<double>> value_;
};

}  // namespace strew
