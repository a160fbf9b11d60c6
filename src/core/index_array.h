// Turns the caller's indices, of any type, depth and layout, into row numbers.
#pragma once

#include <strew/bounds.h>

#include "core/grouping.h"
#include "core/layout.h"
#include "core/portable.h"

namespace strew {

/// Stands for the row of an entry that is out of bounds.
inline constexpr std::int64_t kNoRow = -1;

/// One tuple of `depth` coordinates per entry.
struct IndexArray {
  bool present = false;  ///< If not, entry i names row i.
  const std::byte* base = nullptr;
  DType dtype = DType::kInt64;
  Bounds bounds = Bounds::kRaise;
  Axes entries;
  int depth = 1;
  std::int64_t coordinate_stride = 0;
  /// The length of the axis that each coordinate indexes.
  std::int64_t limits[kMaxRank];  // NOLINT(modernize-avoid-c-arrays): read by device code
  /// Where the table has axes that no coordinate names, an entry's row is origins.offset(entry) +
  /// row_step * the row-major number of its coordinates.
  Axes origins;
  std::int64_t row_step = 1;
  /// Set if these are the ids of a Groups, which need no check.
  const Grouping* grouping = nullptr;

  STREW_PORTABLE bool has_origins() const { return origins.rank > 0 || row_step != 1; }
  STREW_PORTABLE bool may_drop() const { return present && bounds == Bounds::kDrop; }
  STREW_PORTABLE bool may_fail() const {
    return present && bounds != Bounds::kDrop && grouping == nullptr;
  }

  /// The coordinate stored at an address. A uint64 past 2^63 comes back as 2^63 - 1, which is just
  /// as far out of any bounds.
  STREW_PORTABLE std::int64_t coordinate_at(const std::byte* address) const {
    switch (dtype) {
      case DType::kInt64:
        return load<std::int64_t>(address);
      case DType::kInt32:
        return load<std::int32_t>(address);
      case DType::kInt16:
        return load<std::int16_t>(address);
      case DType::kInt8:
        return load<std::int8_t>(address);
      case DType::kUInt32:
        return load<std::uint32_t>(address);
      case DType::kUInt16:
        return load<std::uint16_t>(address);
      case DType::kUInt8:
        return load<std::uint8_t>(address);
      default:
        return load<std::int64_t>(address) < 0 ? INT64_MAX : load<std::int64_t>(address);
    }
  }

  /// The position that a coordinate names on its axis, or kNoRow.
  STREW_PORTABLE std::int64_t position(std::int64_t coordinate, int axis) const {
    if (bounds == Bounds::kWrap && coordinate < 0) coordinate += limits[axis];
    return coordinate >= 0 && coordinate < limits[axis] ? coordinate : kNoRow;
  }

  /// The row that an entry names, or kNoRow.
  STREW_PORTABLE std::int64_t row(std::int64_t entry) const {
    if (!present) return entry;
    const std::byte* tuple = base + entries.offset(entry);
    std::int64_t flat = 0;
    for (int axis = 0; axis < depth; ++axis) {
      const std::int64_t found = position(coordinate_at(tuple + axis * coordinate_stride), axis);
      if (found == kNoRow) return kNoRow;
      flat = flat * limits[axis] + found;
    }
    return origins.offset(entry) + flat * row_step;
  }
};

}  // namespace strew
