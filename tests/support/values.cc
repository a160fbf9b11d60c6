#include "support/values.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/elements.h"

namespace strew::test {
namespace {

int fraction_bits(DType dtype) {
  if (dtype == DType::kBFloat16) return 7;
  if (dtype == DType::kFloat16) return 10;
  return dtype == DType::kFloat32 ? 23 : 52;
}

bool draws_special(Values values, Random& random) {
  return (values == Values::kSpecial && random.one_in(2)) ||
         (values == Values::kRareSpecial && random.one_in(200));
}

void draw_float(DType dtype, std::byte* element, Values values, Random& random) {
  const std::uint64_t sign_bit = std::uint64_t{1} << (8 * item_size(dtype) - 1);
  const std::uint64_t least_normal = std::uint64_t{1} << fraction_bits(dtype);
  const std::uint64_t infinity = sign_bit - least_normal;
  const std::uint64_t fraction = random.bits() % least_normal;
  const bool negative = random.one_in(2);
  const auto write_bits = [&](std::initializer_list<std::uint64_t> choices) {
    const std::uint64_t bits = random.pick(choices) + (negative ? sign_bit : 0);
    write_integer(dtype, element, static_cast<std::int64_t>(bits));
  };
  if (draws_special(values, random)) {
    return write_bits(
        {0, 1, infinity - 1, infinity, infinity + 1, infinity + fraction, sign_bit - 1});
  }
  if (values == Values::kTiny) return write_bits({0, 0, 1, fraction, least_normal + fraction});

  double magnitude = 1 + random.fraction();
  if (values == Values::kFactors) {
    magnitude = (62.5 + magnitude) / (65.5 - magnitude);
  } else if (values == Values::kCancelling) {
    magnitude = random.one_in(8) ? 0x1p14 : magnitude * 0x1p-8;
  } else {
    magnitude = std::ldexp(magnitude, random.between(-4, 4));
  }
  write_number(dtype, element, negative ? -magnitude : magnitude);
}

std::int64_t draw_integer(DType dtype, Values values, Random& random) {
  if (dtype == DType::kBool) {
    if (values == Values::kFactors || values == Values::kSpecial) return random.one_in(64) ? 0 : 1;
    return random.one_in(values == Values::kOrdinary ? 2 : 64) ? 1 : 0;
  }
  const std::uint64_t sign_bit = std::uint64_t{1} << (8 * item_size(dtype) - 1);
  std::uint64_t bits = random.bits();
  if (values == Values::kFactors) bits |= 1;
  if (draws_special(values, random)) {
    bits = random.pick<std::uint64_t>({0, 1, sign_bit - 1, sign_bit, ~std::uint64_t{0}});
  }
  return static_cast<std::int64_t>(bits);
}

}  // namespace

Array random_values(DType dtype, const Dims& shape, Layout layout, Values values, Random& random) {
  const DType part = part_of(dtype);
  const std::int64_t step = item_size(part);
  Bytes packed(product(shape) * item_size(dtype));
  // Copying an earlier element is much cheaper than drawing one.
  const std::int64_t drawn = std::min<std::int64_t>(std::ssize(packed) / step, 1024);
  for (std::int64_t at = 0; at < std::ssize(packed); at += step) {
    if (at >= drawn * step) {
      std::memcpy(&packed[at], &packed[random.below(drawn) * step], step);
    } else if (kind_of(part) == Kind::kFloat) {
      draw_float(part, &packed[at], values, random);
    } else {
      write_integer(part, &packed[at], draw_integer(part, values, random));
    }
  }
  Array array(dtype, shape, layout);
  array.assign(packed);
  return array;
}

}  // namespace strew::test
