#include "support/indices.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "support/elements.h"

namespace strew::test {
namespace {

std::int64_t out_of_bounds(std::int64_t index, std::int64_t limit, const Spelling& spelling,
                           Random& random) {
  const std::int64_t largest = largest_value(spelling.dtype);
  const bool is_signed = kind_of(spelling.dtype) == Kind::kSigned;
  if (spelling.only_negative_strays && !is_signed) return index;
  // In an unsigned dtype, these negative values become large ones.
  if (spelling.only_negative_strays || random.one_in(2)) {
    return is_signed ? random.pick<std::int64_t>({-1, -limit - 1, -largest - 1}) : -1;
  }
  // The last is in bounds once it is cut to 32 bits.
  const bool is_wide = item_size(spelling.dtype) == 8;
  return random.pick({limit, largest, is_wide ? index + (std::int64_t{1} << 32) : limit});
}

}  // namespace

std::int64_t largest_value(DType dtype) {
  const int bits = 8 * item_size(dtype) - (kind_of(dtype) == Kind::kSigned ? 1 : 0);
  return std::numeric_limits<std::int64_t>::max() >> std::max(63 - bits, 0);
}

std::vector<std::int64_t> random_rows(std::int64_t entries, std::int64_t rows, Spread spread,
                                      Order order, Random& random) {
  std::vector<std::int64_t> named(entries, 0);
  if (rows <= 1 || entries == 0) return named;
  const std::int64_t hot = random.pick<std::int64_t>({0, rows - 1, random.below(rows)});
  const std::int64_t long_row_entries = random.between(257, 260);
  std::int64_t step = 1 + random.below(rows - 1);
  while (std::gcd(step, rows) != 1) --step;
  for (std::int64_t entry = 0; entry < entries; ++entry) {
    std::int64_t distance = 0;
    if (spread == Spread::kUniform || (spread == Spread::kHot && random.below(10) >= 7)) {
      distance = random.below(rows);
    } else if (spread == Spread::kZipf) {
      distance = (random.log_uniform(rows) - 1) * step;
    } else if (spread == Spread::kDistinct) {
      distance = entry * step;
    } else if (spread == Spread::kOneLongRow && entry >= long_row_entries) {
      distance = 1 + random.below(rows - 1);
    }
    named[entry] = (hot + distance) % rows;
  }
  if (order == Order::kShuffled) {
    random.shuffle(named);
    return named;
  }
  std::sort(named.begin(), named.end());
  if (order == Order::kNearlySorted) {
    // Where two rows meet, if that happens after this place; else the last entry joins the first.
    const auto place = named.begin() + random.below(entries);
    const auto next_row = std::upper_bound(place, named.end(), *place);
    if (next_row == named.end()) {
      named.back() = named.front();
    } else {
      std::iter_swap(next_row - 1, next_row);
    }
  }
  return named;
}

Array spell_rows(const std::vector<std::int64_t>& rows, Dims limits, const Dims& shape,
                 const Spelling& spelling, Random& random) {
  Array array(spelling.dtype, shape, spelling.layout);
  const int depth = limits.size();
  if (depth > 1 && array.strides()[array.rank() - 1] == 0) {
    // One stored value serves every axis, so it has to fit the shortest.
    const std::int64_t shortest = *std::min_element(limits.begin(), limits.end());
    for (int axis = 0; axis < depth; ++axis) limits[axis] = shortest;
  }
  const bool is_signed = kind_of(spelling.dtype) == Kind::kSigned;
  const std::int64_t stray_odds = depth * random.pick<std::int64_t>({3, 10, std::ssize(rows)});
  const std::int64_t step = item_size(spelling.dtype);
  Bytes packed(rows.size() * depth * step);
  for (std::int64_t entry = 0; entry < std::ssize(rows); ++entry) {
    std::int64_t rest = rows[entry];
    for (int axis = depth - 1; axis >= 0; --axis) {
      const std::int64_t limit = limits[axis];
      std::int64_t index = rest % std::max<std::int64_t>(limit, 1);
      rest /= std::max<std::int64_t>(limit, 1);
      if (spelling.strays != Bounds::kRaise && random.one_in(stray_odds)) {
        if (spelling.strays == Bounds::kDrop) {
          index = out_of_bounds(index, limit, spelling, random);
        } else if (is_signed) {
          index -= limit;
        }
      }
      write_integer(spelling.dtype, &packed[(entry * depth + axis) * step], index);
    }
  }
  array.assign(packed);
  return array;
}

Array spell_offsets(const std::vector<std::int64_t>& rows, std::int64_t segments,
                    const Spelling& spelling) {
  std::vector<double> offsets(segments + 1, 0);
  for (const std::int64_t row : rows) ++offsets[row + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const bool fits = std::ssize(rows) <= largest_value(spelling.dtype);
  return {Array::of(fits ? spelling.dtype : DType::kInt32, offsets),
          spelling.layout <= kLastWritableLayout ? spelling.layout : Layout::kContiguous};
}

}  // namespace strew::test
