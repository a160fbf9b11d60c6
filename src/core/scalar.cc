#include <strew/scalar.h>

#include <cmath>
#include <limits>

#include "core/dtypes.h"
#include "core/float_mode.h"
#include "core/half.h"

namespace strew {
namespace {

// Every int64, uint64 and double is a long double too, so that each store rounds only once.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

/// `value`, rounded to nearest even on a grid of `digits` bits whose least step is 2^least_step.
/// Each operation here is exact, so the x87 rounding mode cannot matter.
Exact round_exactly(Exact value, int digits, int least_step) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int step = std::max(std::ilogb(value) + 1 - digits, least_step);
  const Exact steps = std::ldexp(value, -step);
  return std::ldexp(std::copysign(steps - std::remainder(steps, Exact{1}), value), step);
}

template <std::floating_point T>
T nearest(Exact value, int digits = std::numeric_limits<T>::digits,
          int least_normal = std::numeric_limits<T>::min_exponent) {
  const Exact rounded = round_exactly(value, digits, least_normal - digits);
  if (std::abs(rounded) > std::numeric_limits<T>::max()) {
    return rounded > 0 ? std::numeric_limits<T>::infinity() : -std::numeric_limits<T>::infinity();
  }
  return static_cast<T>(rounded);
}

bool store_real(Exact value, DType dtype, void* element) {
  return visit_real_dtype(dtype, [&]<class T>(std::type_identity<T>) {
    if constexpr (std::integral<T>) {
      const bool fits = value >= std::numeric_limits<T>::min() &&
                        value <= std::numeric_limits<T>::max() && value == std::trunc(value);
      if (!fits) return false;
      store(element, static_cast<T>(value));
    } else if constexpr (std::same_as<T, Float16>) {
      store(element, round_to<T>(nearest<float>(value, 11, -13)));
    } else if constexpr (std::same_as<T, BFloat16>) {
      store(element, round_to<T>(nearest<float>(value, 8)));
    } else {
      store(element, nearest<T>(value));
    }
    return true;
  });
}

}  // namespace

bool Scalar::store(DType dtype, void* element) const {
  const DefaultFloatMode float_mode;
  const auto number = std::visit([](auto value) { return std::complex<Exact>(value); }, value_);
  if (!is_complex(dtype)) return number.imag() == 0 && store_real(number.real(), dtype, element);
  const DType part = part_of_complex(dtype);
  return store_real(number.real(), part, element) &&
         store_real(number.imag(), part, static_cast<std::byte*>(element) + item_size(part));
}

}  // namespace strew
