// The steps that every operator takes between checking its arguments and returning its result.
#pragma once

#include <strew/operators.h>

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "ops/backend.h"

namespace strew::ops {

/// Which arguments a BadIndex is to be blamed on.
struct IndexNames {
  const char* argument;
  const ConstView* indices;
  const char* table;   ///< Null if the limit is num_segments.
  int first_axis = 0;  ///< The axis of `table` that coordinate 0 indexes.
};

class Call {
 public:
  Call(std::string_view op, Device device, const Context& context);

  /// Checks `out`, or else allocates the result. Comes before any input is read.
  Tensor make_output(const std::optional<View>& out, DType dtype, const Dims& shape);

  /// Sees the axes of `view` before `row_axes` as rows, and the rest as columns of `element`s. If
  /// the view overlaps the output, the matrix is a copy.
  void read_matrix(Matrix& matrix, const ConstView& view, int row_axes, DType element) {
    if (!overlaps_out(view)) return describe(matrix, view, row_axes, element);
    describe(matrix, copy_of(view), row_axes, element);
  }

  /// Likewise for indices whose axes from `entry_axes` on, if any, hold the coordinates.
  void read_indices(IndexArray& array, const ConstView& view, int entry_axes,
                    std::span<const std::int64_t> limits, Bounds bounds) {
    if (!overlaps_out(view)) return describe(array, view, entry_axes, limits, bounds);
    describe(array, copy_of(view), entry_axes, limits, bounds);
  }

  /// Runs the problem into `out`, and throws IndexError for a bad index.
  void run(const View& out, int row_axes, const IndexNames& targets, const IndexNames& sources);

  static void describe(IndexArray& array, const ConstView& view, int entry_axes,
                       std::span<const std::int64_t> limits, Bounds bounds);

  Problem problem;

 private:
  template <class Void>
  static void describe(Matrix& matrix, const BasicView<Void>& view, int row_axes, DType element) {
    matrix.base = static_cast<std::byte*>(const_cast<void*>(view.data()));
    matrix.rows.append(view, 0, row_axes);
    matrix.columns.append(view, row_axes, view.rank());
    if (item_size(element) != item_size(view.dtype())) matrix.columns.append(2, item_size(element));
  }

  bool overlaps_out(const ConstView& view) const {
    return !problem.out_is_fresh && out_extent_.meets(extent_of(view));
  }
  ConstView copy_of(const ConstView& view);
  [[noreturn]] void report(const BadIndex& bad, const IndexNames& names) const;

  std::string_view op_;
  const Context& context_;
  Backend& backend_;
  Extent out_extent_;
  std::vector<std::shared_ptr<void>> copies_;
  std::size_t copied_bytes_ = 0;
};

/// The fold that copies values of `dtype`.
constexpr Fold copying_fold(DType dtype) {
  return {Reduction::kUpdate, unsigned_of_size(std::min(item_size(dtype), 8))};
}

}  // namespace strew::ops
