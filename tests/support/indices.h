// Random indices: which rows they name, in what order, and how they are spelled.
#pragma once

#include <strew/operators.h>

#include <cstdint>
#include <vector>

#include "support/array.h"
#include "support/random.h"

namespace strew::test {

enum class Spread : std::uint8_t {
  kUniform,
  kZipf,
  kHot,        ///< 70% on one row.
  kOneRow,     ///< All on one row.
  kDistinct,   ///< No duplicates, as far as the rows allow.
  kOneLongRow  ///< 257 to 260 on one row, if there are as many, and the rest on the others.
};

enum class Order : std::uint8_t {
  kShuffled,
  kSorted,
  kNearlySorted,  ///< One entry is out of place, which a sample is likely to miss.
};

/// `entries` numbers in [0, rows); zeros if there are no rows.
std::vector<std::int64_t> random_rows(std::int64_t entries, std::int64_t rows, Spread spread,
                                      Order order, Random& random);

struct Spelling {
  DType dtype = DType::kInt64;
  Layout layout = Layout::kContiguous;
  /// Some coordinates are negative under kWrap, and out of bounds under kDrop.
  Bounds strays = Bounds::kRaise;
  bool only_negative_strays = false;
};

/// An array of `shape` that holds each of `rows` as coordinates on the axes `limits`.
Array spell_rows(const std::vector<std::int64_t>& rows, Dims limits, const Dims& shape,
                 const Spelling& spelling, Random& random);

/// The offsets of `segments` segments, each as long as `rows` has entries for it.
Array spell_offsets(const std::vector<std::int64_t>& rows, std::int64_t segments,
                    const Spelling& spelling);

/// The largest value of an integer dtype, up to 2^63 - 1.
std::int64_t largest_value(DType dtype);

}  // namespace strew::test
