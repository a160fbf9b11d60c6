// An array of any strides, seen as rows of columns.
#pragma once

#include <strew/tensor.h>

#include "core/portable.h"

namespace strew {

/// The axes from `begin` up to, but not including, `end`.
struct AxisRange {
  int begin = 0;
  int end = 0;

  constexpr int size() const { return end - begin; }
  constexpr bool contains(int axis) const { return axis >= begin && axis < end; }
};

/// Some axes of an array as one long axis. Neighbours whose strides allow it are merged, and axes
/// of length 1 are left out, so that most arrays need a single stride.
struct Axes {
  /// One more than an array has, for the two parts of a complex number.
  static constexpr int kCapacity = kMaxRank + 1;

  int rank = 0;
  // Plain arrays, because device code cannot index a std::array. Only `rank` values are set.
  std::int64_t sizes[kCapacity];    // NOLINT(modernize-avoid-c-arrays)
  std::int64_t strides[kCapacity];  // NOLINT(modernize-avoid-c-arrays)

  /// Adds an axis that varies faster than those so far.
  void append(std::int64_t size, std::int64_t stride) {
    if (size == 1) return;
    std::int64_t span = 0;
    if (rank > 0 && !__builtin_mul_overflow(size, stride, &span) && span == strides[rank - 1]) {
      sizes[rank - 1] *= size;
    } else {
      sizes[rank++] = size;
    }
    strides[rank - 1] = stride;
  }

  template <class Void>
  void append(const BasicView<Void>& view, AxisRange axes) {
    for (int axis = axes.begin; axis < axes.end; ++axis) {
      append(view.shape()[axis], view.strides()[axis]);
    }
  }

  /// Whether offset(i) is i * stride().
  STREW_PORTABLE bool is_linear() const { return rank <= 1; }

  /// The stride of the fastest axis.
  STREW_PORTABLE std::int64_t stride() const { return rank == 0 ? 0 : strides[rank - 1]; }

  /// Whether elements of `item_bytes` lie side by side.
  STREW_PORTABLE bool is_dense(std::int64_t item_bytes) const {
    return rank == 0 || (rank == 1 && strides[0] == item_bytes);
  }

  /// The byte offset of the element at a row-major position.
  STREW_PORTABLE std::int64_t offset(std::int64_t position) const {
    if (rank == 0) return 0;
    std::int64_t bytes = 0;
    for (int axis = rank - 1; axis > 0; --axis) {
      bytes += position % sizes[axis] * strides[axis];
      position /= sizes[axis];
    }
    return bytes + position * strides[0];
  }
};

/// Inputs have this type too; no back end writes to them.
struct Matrix {
  std::byte* base = nullptr;
  Axes rows;
  Axes columns;

  STREW_PORTABLE std::byte* at(std::int64_t row, std::int64_t column) const {
    return base + rows.offset(row) + columns.offset(column);
  }

  /// Whether one stride leads from row to row, and one from column to column.
  STREW_PORTABLE bool is_linear() const { return rows.is_linear() && columns.is_linear(); }

  /// Whether rows are evenly spaced, and each is one block of memory.
  STREW_PORTABLE bool has_dense_rows(std::int64_t item_bytes) const {
    return rows.is_linear() && columns.is_dense(item_bytes);
  }
};

}  // namespace strew
