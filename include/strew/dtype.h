// Element types.
#pragma once

#include <bit>
#include <complex>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace strew {

enum class DType : std::uint8_t {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
};

/// IEEE 754 binary16, as stored.
struct Float16 {
  std::uint16_t bits;
};

/// The upper half of a float, as stored.
struct BFloat16 {
  std::uint16_t bits;
};

/// Bytes per element.
constexpr int item_size(DType dtype) {
  switch (dtype) {
    case DType::kBool:
    case DType::kInt8:
    case DType::kUInt8:
      return 1;
    case DType::kInt16:
    case DType::kUInt16:
    case DType::kFloat16:
    case DType::kBFloat16:
      return 2;
    case DType::kInt32:
    case DType::kUInt32:
    case DType::kFloat32:
      return 4;
    case DType::kComplex128:
      return 16;
    default:
      return 8;
  }
}

/// NumPy's name for the type, such as "float32".
std::string_view name(DType dtype);

/// The C++ types that have a DType.
template <class T>
concept Element = (std::integral<T> && sizeof(T) <= 8) || std::same_as<T, Float16> ||
                  std::same_as<T, BFloat16> || std::same_as<T, float> || std::same_as<T, double> ||
                  std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::same_as<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::integral<T>) {
    const DType narrowest = std::is_signed_v<T> ? DType::kInt8 : DType::kUInt8;
    return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  } else if constexpr (std::same_as<T, Float16>) {
    return DType::kFloat16;
  } else if constexpr (std::same_as<T, BFloat16>) {
    return DType::kBFloat16;
  } else if constexpr (std::floating_point<T>) {
    return sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64;
  } else {
    return sizeof(T) == 8 ? DType::kComplex64 : DType::kComplex128;
  }
}

}  // namespace strew
