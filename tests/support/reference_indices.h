// The reference's reading of index arguments.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "support/call.h"

namespace strew::test {

inline constexpr std::int64_t kDropped = -1;

/// The row that each of `entries` tuples names in a table whose indexed axes are `limits`.
std::vector<std::int64_t> rows_named(const ConstView& indices, std::int64_t entries,
                                     const Dims& limits, Bounds bounds);

/// The largest id + 1, and at least 0.
std::int64_t count_segments(const ConstView& ids);

/// What the accessors of Groups give.
struct PlainGroups {
  std::vector<std::int64_t> ids;
  Dims shape;
  std::optional<Array> keys = std::nullopt;
};

PlainGroups reference_groups(const ConstView& array, const Grouped& grouped);

}  // namespace strew::test
