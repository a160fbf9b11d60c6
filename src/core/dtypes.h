// Families of dtypes, and the step from a DType to its C++ type.
#pragma once

#include <strew/dtype.h>

#include <cstdint>
#include <tuple>
#include <type_traits>

namespace strew {

constexpr bool is_signed_integer(DType t) { return t >= DType::kInt8 && t <= DType::kInt64; }
constexpr bool is_unsigned_integer(DType t) { return t >= DType::kUInt8 && t <= DType::kUInt64; }
constexpr bool is_integer(DType t) { return is_signed_integer(t) || is_unsigned_integer(t); }
constexpr bool is_half(DType t) { return t == DType::kFloat16 || t == DType::kBFloat16; }
constexpr bool is_real_float(DType t) { return t >= DType::kFloat16 && t <= DType::kFloat64; }
constexpr bool is_complex(DType t) { return t >= DType::kComplex64; }

constexpr DType part_of_complex(DType t) {
  return t == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
}

constexpr DType unsigned_of_size(int bytes) {
  return static_cast<DType>(static_cast<int>(DType::kUInt8) +
                            std::countr_zero(static_cast<unsigned>(bytes)));
}

template <int kBytes>
using UnsignedOfSize =
    std::tuple_element_t<std::countr_zero(unsigned{kBytes}),
                         std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>>;

/// Returns visit(std::type_identity<T>{}) for the real float type that `dtype` names.
template <class Visitor>
auto visit_real_float(DType dtype, Visitor visit) {
  switch (dtype) {
    case DType::kFloat16:
      return visit(std::type_identity<Float16>{});
    case DType::kBFloat16:
      return visit(std::type_identity<BFloat16>{});
    case DType::kFloat32:
      return visit(std::type_identity<float>{});
    default:
      return visit(std::type_identity<double>{});
  }
}

/// The same for any dtype that is not complex.
template <class Visitor>
auto visit_real_dtype(DType dtype, Visitor visit) {
  switch (dtype) {
    case DType::kBool:
      return visit(std::type_identity<bool>{});
    case DType::kInt8:
      return visit(std::type_identity<std::int8_t>{});
    case DType::kInt16:
      return visit(std::type_identity<std::int16_t>{});
    case DType::kInt32:
      return visit(std::type_identity<std::int32_t>{});
    case DType::kInt64:
      return visit(std::type_identity<std::int64_t>{});
    case DType::kUInt8:
      return visit(std::type_identity<std::uint8_t>{});
    case DType::kUInt16:
      return visit(std::type_identity<std::uint16_t>{});
    case DType::kUInt32:
      return visit(std::type_identity<std::uint32_t>{});
    case DType::kUInt64:
      return visit(std::type_identity<std::uint64_t>{});
    default:
      return visit_real_float(dtype, visit);
  }
}

}  // namespace strew
