// Reads and writes elements of a dtype that is known at run time. Nothing here comes from src/.
#pragma once

#include <strew/dtype.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace strew::test {

inline constexpr std::array kAllDTypes = {
    DType::kBool,     DType::kInt8,    DType::kInt16,   DType::kInt32,     DType::kInt64,
    DType::kUInt8,    DType::kUInt16,  DType::kUInt32,  DType::kUInt64,    DType::kFloat16,
    DType::kBFloat16, DType::kFloat32, DType::kFloat64, DType::kComplex64, DType::kComplex128};
inline constexpr std::array kIntegerDTypes = {DType::kInt8,   DType::kInt16, DType::kInt32,
                                              DType::kInt64,  DType::kUInt8, DType::kUInt16,
                                              DType::kUInt32, DType::kUInt64};
inline constexpr std::array kFloatDTypes = {DType::kFloat16, DType::kBFloat16, DType::kFloat32,
                                            DType::kFloat64};

enum class Kind : std::uint8_t { kBool, kSigned, kUnsigned, kFloat, kComplex };

Kind kind_of(DType dtype);

/// The type of a complex number's two parts; any other dtype is its own one part.
DType part_of(DType dtype);

/// The exact value of a float16 or bfloat16.
double decode_half(DType dtype, std::uint16_t bits);

/// The nearest float16 or bfloat16, ties to even.
std::uint16_t encode_half(DType dtype, double value);

/// A bool or an integer, extended to 64 bits by its sign.
std::int64_t read_integer(DType dtype, const std::byte* element);

/// Keeps the low bits.
void write_integer(DType dtype, std::byte* element, std::int64_t value);

/// The nearest double to an element that is not complex.
double read_number(DType dtype, const std::byte* element);

/// A float type rounds to nearest even; an integer type must be able to hold the value.
void write_number(DType dtype, std::byte* element, double value);

}  // namespace strew::test
