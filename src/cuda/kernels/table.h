// A Matrix in few enough bytes to keep launches cheap.
#pragma once

#include "core/layout.h"
#include "cuda/kernels/memory.h"

namespace strew::cuda {

/// Axes::offset as a loop that is not unrolled, since each kernel has several copies of it.
STREW_PORTABLE std::int64_t offset_along(const Axes* axes, std::int64_t position) {
  if (axes->rank == 0) return 0;
  std::int64_t bytes = 0;
  STREW_NO_UNROLL
  for (int axis = axes->rank - 1; axis > 0; --axis) {
    const std::int64_t size = axes->sizes[axis];
    const auto rest = static_cast<std::int64_t>(static_cast<std::uint64_t>(position) / size);
    bytes += (position - rest * size) * axes->strides[axis];
    position = rest;
  }
  return bytes + position * axes->strides[0];
}

struct Table {
  std::byte* base = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
  /// If not 0, the columns come in batches of so many, as they do around a middle axis.
  std::int64_t batch_columns = 0;
  std::int64_t batch_stride = 0;
  /// In device memory, for axes that these strides do not describe; otherwise null.
  const Axes* row_axes = nullptr;
  const Axes* column_axes = nullptr;
  bool aligned = true;

  STREW_PORTABLE std::int64_t row_offset(std::int64_t row) const {
    return row_axes == nullptr ? row * row_stride : offset_along(row_axes, row);
  }

  /// The address of a column in row 0.
  STREW_PORTABLE std::byte* column_base(std::int64_t column) const {
    if (column_axes != nullptr) return base + offset_along(column_axes, column);
    if (batch_columns == 0) return base + column * column_stride;
    const auto batch =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(column) / batch_columns);
    return base + batch * batch_stride + (column - batch * batch_columns) * column_stride;
  }

  STREW_PORTABLE std::byte* at(std::int64_t row, std::int64_t column) const {
    return column_base(column) + row_offset(row);
  }

  STREW_PORTABLE bool is_linear() const {
    return batch_columns == 0 && row_axes == nullptr && column_axes == nullptr;
  }

  /// Whether the rows of a column can be read with no more than a multiplication.
  STREW_PORTABLE bool is_regular() const { return aligned && row_axes == nullptr; }

  /// Plans give an unaligned table units of one element only.
  template <class U>
  STREW_PORTABLE U get(const std::byte* address) const {
    if constexpr (sizeof(U) > 1 && sizeof(U) <= 8) {
      if (!aligned) return static_cast<U>(read_unaligned(address, sizeof(U)));
    }
    return read<U>(address);
  }

  template <class U>
  STREW_PORTABLE void put(std::byte* address, U unit) const {
    if constexpr (sizeof(U) > 1 && sizeof(U) <= 8) {
      if (!aligned) return write_unaligned(address, sizeof(U), unit);
    }
    write(address, unit);
  }
};

}  // namespace strew::cuda
