#include "support/elements.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

namespace strew::test {
namespace {

struct HalfFormat {
  int fraction_bits;
  int bias;

  int infinity() const { return (2 * bias + 1) << fraction_bits; }
};

constexpr int kSignBit = 0x8000;

HalfFormat format_of(DType dtype) {
  return dtype == DType::kFloat16 ? HalfFormat{10, 15} : HalfFormat{7, 127};
}

std::vector<double> all_magnitudes(HalfFormat format) {
  std::vector<double> values(kSignBit, std::numeric_limits<double>::quiet_NaN());
  const int one = 1 << format.fraction_bits;
  for (int bits = 0; bits < format.infinity(); ++bits) {
    const int exponent = bits / one;
    const int significand = bits % one + (exponent > 0 ? one : 0);
    values[bits] =
        std::ldexp(significand, std::max(exponent, 1) - format.bias - format.fraction_bits);
  }
  values[format.infinity()] = std::numeric_limits<double>::infinity();
  return values;
}

template <class T>
T read(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof(T));
  return value;
}

template <class T>
void write(std::byte* element, T value) {
  std::memcpy(element, &value, sizeof(T));
}

}  // namespace

Kind kind_of(DType dtype) {
  if (dtype == DType::kBool) return Kind::kBool;
  if (dtype <= DType::kInt64) return Kind::kSigned;
  if (dtype <= DType::kUInt64) return Kind::kUnsigned;
  return dtype <= DType::kFloat64 ? Kind::kFloat : Kind::kComplex;
}

DType part_of(DType dtype) {
  if (dtype == DType::kComplex64) return DType::kFloat32;
  return dtype == DType::kComplex128 ? DType::kFloat64 : dtype;
}

double decode_half(DType dtype, std::uint16_t bits) {
  static const std::vector<double> float16 = all_magnitudes(format_of(DType::kFloat16));
  static const std::vector<double> bfloat16 = all_magnitudes(format_of(DType::kBFloat16));
  const double magnitude = (dtype == DType::kFloat16 ? float16 : bfloat16)[bits % kSignBit];
  return bits >= kSignBit ? -magnitude : magnitude;
}

std::uint16_t encode_half(DType dtype, double value) {
  const HalfFormat format = format_of(dtype);
  const int sign = std::signbit(value) ? kSignBit : 0;
  if (std::isnan(value)) return sign + kSignBit - 1;
  if (std::isinf(value)) return sign + format.infinity();
  if (value == 0) return sign;
  const int least_exponent = 1 - format.bias;
  const int exponent = std::max(std::ilogb(value), least_exponent);
  const double steps = std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent));
  const int bits = ((exponent - least_exponent) << format.fraction_bits) + static_cast<int>(steps);
  return sign + std::min(bits, format.infinity());
}

std::int64_t read_integer(DType dtype, const std::byte* element) {
  switch (dtype) {
    case DType::kBool:
      return read<std::uint8_t>(element) != 0 ? 1 : 0;
    case DType::kInt8:
      return read<std::int8_t>(element);
    case DType::kInt16:
      return read<std::int16_t>(element);
    case DType::kInt32:
      return read<std::int32_t>(element);
    case DType::kUInt8:
      return read<std::uint8_t>(element);
    case DType::kUInt16:
      return read<std::uint16_t>(element);
    case DType::kUInt32:
      return read<std::uint32_t>(element);
    default:
      return read<std::int64_t>(element);
  }
}

void write_integer(DType dtype, std::byte* element, std::int64_t value) {
  if (dtype == DType::kBool) return write(element, value != 0);
  switch (item_size(dtype)) {
    case 1:
      return write(element, static_cast<std::uint8_t>(value));
    case 2:
      return write(element, static_cast<std::uint16_t>(value));
    case 4:
      return write(element, static_cast<std::uint32_t>(value));
    default:
      return write(element, value);
  }
}

double read_number(DType dtype, const std::byte* element) {
  switch (dtype) {
    case DType::kFloat16:
    case DType::kBFloat16:
      return decode_half(dtype, read<std::uint16_t>(element));
    case DType::kFloat32:
      return read<float>(element);
    case DType::kFloat64:
      return read<double>(element);
    case DType::kUInt64:
      return static_cast<double>(read<std::uint64_t>(element));
    default:
      return static_cast<double>(read_integer(dtype, element));
  }
}

void write_number(DType dtype, std::byte* element, double value) {
  switch (dtype) {
    case DType::kFloat16:
    case DType::kBFloat16:
      return write(element, encode_half(dtype, value));
    case DType::kFloat32:
      return write(element, static_cast<float>(value));
    case DType::kFloat64:
      return write(element, value);
    case DType::kComplex64:
      return write(element, std::complex<float>(static_cast<float>(value)));
    case DType::kComplex128:
      return write(element, std::complex<double>(value));
    default:
      return write_integer(dtype, element, static_cast<std::int64_t>(value));
  }
}

}  // namespace strew::test
