// The scalar forms of IdKernels: for tails, rare layouts, and 64-bit row numbers.
#pragma once

#include "cpu/kernels/kernels.h"

namespace strew::cpu {

template <class Id>
bool resolve_one_by_one(const IndexArray& indices, std::int64_t first, std::int64_t count,
                        Id* rows) {
  bool all_inside = true;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t row = indices.row(first + i);
    static_assert(static_cast<Id>(kNoRow) == kDropped<Id>);
    rows[i] = static_cast<Id>(row);
    all_inside &= row != kNoRow;
  }
  return all_inside;
}

/// Continues IdKernels::find_segments over `positions`, with `segments` found so far.
template <class Id>
std::int64_t find_more_segments(const Id* rows, Range positions, std::int64_t segments,
                                Id* segment_rows, std::uint32_t* starts) {
  bool decreases = false;
  for (std::int64_t i = positions.begin; i < positions.end; ++i) {
    segment_rows[segments] = rows[i];
    starts[segments] = static_cast<std::uint32_t>(i);
    segments += rows[i] != rows[i - 1];
    decreases |= rows[i] < rows[i - 1];
  }
  starts[segments] = static_cast<std::uint32_t>(positions.end);
  return decreases ? 0 : segments;
}

}  // namespace strew::cpu
