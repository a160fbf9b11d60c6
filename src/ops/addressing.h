// Which axes of a table, of an index array and of the values play which part.
#pragma once

#include <strew/groups.h>

#include <string_view>

#include "core/layout.h"

namespace strew::ops {

/// The values are the table with the axes of the entries in place of those of the rows: the updates
/// of a scatter, the result of a gather.
struct Addressing {
  AxisRange rows;  ///< Of the table. The axes before and after them are columns.
  AxisRange
      indexed;  ///< Those of `rows` that coordinates name. The rest pair up with the entries'.
  AxisRange
      entries;  ///< Of the index array. It is broadcast along others, or has coordinates there.

  AxisRange value_rows() const { return {rows.begin, rows.begin + entries.size()}; }
};

/// An argument's name, for errors.
template <class T>
struct Named {
  const char* name;
  const T& value;
};

/// Tuples of coordinates name the axes of the table after `paired`.
Addressing address_tuples(std::string_view op, const Indices& indices, Named<Dims> table,
                          int paired);

/// Each index names a slice along an axis.
Addressing address_slices(std::string_view op, Named<Indices> indices, Named<Dims> table, int axis);

/// Each index names an element along an axis. Axes along which the indices are broadcast become
/// columns, where they can.
Addressing address_elements(std::string_view op, const Indices& indices, const Dims& data,
                            int axis);

/// An axis of `table`, which counts from the last if it is negative.
int find_axis(std::string_view op, Named<Dims> table, int axis);

/// `shape` with the axes `replaced` giving way to `sizes`.
Dims replace_axes(std::string_view op, const Dims& shape, AxisRange replaced,
                  std::span<const std::int64_t> sizes);

inline std::span<const std::int64_t> sizes_of(const Dims& shape, AxisRange axes) {
  return {shape.begin() + axes.begin, shape.begin() + axes.end};
}

inline Dims values_shape(std::string_view op, const Addressing& addressing, const Dims& table,
                         const ConstView& indices) {
  return replace_axes(op, table, addressing.rows, sizes_of(indices.shape(), addressing.entries));
}

}  // namespace strew::ops
