// Random elements that make a wrong order, a lost entry or a wrong rounding show in the result.
#pragma once

#include <cstdint>

#include "support/array.h"
#include "support/random.h"

namespace strew::test {

/// These describe floats. Integers take any bits, but for kFactors (odd) and kSpecial (the ends of
/// their range); bools are evenly, mostly true or mostly false.
enum class Values : std::uint8_t {
  kOrdinary,     ///< Full significands over a few octaves, so that every add rounds.
  kFactors,      ///< Near 1 or -1, so that long products stay finite.
  kCancelling,   ///< Small ones among large ones that cancel: order shows in a half type too.
  kTiny,         ///< Signed zeros, subnormals and the least normal numbers.
  kRareSpecial,  ///< Ordinary, with a few of kSpecial.
  kSpecial,      ///< Half are NaNs of any sign and payload, infinities, zeros or the largest.
};

Array random_values(DType dtype, const Dims& shape, Layout layout, Values values, Random& random);

}  // namespace strew::test
