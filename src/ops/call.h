// The steps that every operator takes between checking its arguments and returning its result.
#pragma once

#include <strew/operators.h>

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "ops/addressing.h"
#include "ops/backend.h"

namespace strew::ops {

/// An index argument, and the table that it addresses.
struct IndexArgument {
  const char* name = nullptr;
  const Indices* indices = nullptr;
  const char* table = nullptr;  ///< Null if the limit is num_segments.
  Addressing addressing = {};
};

class Call {
 public:
  Call(std::string_view op, Device device, const Context& context);

  /// Checks `out`, or else allocates the result, whose axes outside `rows` are columns. It comes
  /// after problem.fold and problem.start are set, and before any input is read.
  Tensor make_output(const std::optional<View>& out, DType dtype, const Dims& shape,
                     AxisRange rows);

  /// The same for the positions of a max or min, if the options ask for them.
  template <class Options>
  void make_positions(const Options& options, bool has_them, const Dims& shape, AxisRange rows) {
    if (options.return_arg || options.arg_out) {
      make_positions(options.return_arg, options.arg_out, has_them, shape, rows);
    }
  }

  /// Sees the axes `rows` of `view` as rows, and the rest as columns of `element`s. If the view
  /// overlaps an output, the matrix is a copy.
  void read_matrix(Matrix& matrix, Named<ConstView> view, AxisRange rows, DType element) {
    if (!overlaps_output(view)) return describe(matrix, view.value, rows, element);
    describe(matrix, copy_of(view), rows, element);
  }

  /// Likewise for problem.targets or problem.sources, which address a table of `shape`.
  void read_indices(IndexArray& array, const IndexArgument& argument, const Dims& shape,
                    Bounds bounds);

  /// Sets problem.fill.
  void read_fill(const Scalar& fill, DType dtype);

  /// The largest of some one-coordinate ids + 1, or 0.
  std::int64_t count_segments(Named<ConstView> ids, Bounds bounds) const;

  /// Runs the problem, and throws IndexError for a bad index.
  void run();

  /// Groups the problem's targets, and throws likewise.
  std::shared_ptr<const Grouping> group(bool compact);

  Problem problem;

 private:
  template <class Void>
  static void describe(Matrix& matrix, const BasicView<Void>& view, AxisRange rows, DType element) {
    matrix.base = static_cast<std::byte*>(const_cast<void*>(view.data()));
    matrix.rows.append(view, rows);
    matrix.columns.append(view, {0, rows.begin});
    matrix.columns.append(view, {rows.end, view.rank()});
    if (item_size(element) != item_size(view.dtype())) matrix.columns.append(2, item_size(element));
  }

  void make_positions(std::optional<Tensor>* returned, const std::optional<View>& out,
                      bool has_them, const Dims& shape, AxisRange rows);
  Tensor checked_output(Named<View> out, DType dtype, const Dims& shape) const;
  Tensor new_output(DType dtype, const Dims& shape, bool zeroed) const;

  /// The extent of an argument, which must lie apart from the workspace.
  template <class Array>
  Extent checked_extent(Named<Array> array) const {
    const Extent extent = extent_of(array.value);
    if (workspace_extent_.meets(extent)) refuse_workspace_overlap(array.name);
    return extent;
  }
  [[noreturn]] void refuse_workspace_overlap(const char* argument) const;

  bool overlaps_output(Named<ConstView> view) const {
    if (problem.out_is_fresh || context_.shapes_only) return false;
    const Extent extent = checked_extent(view);
    return out_extent_.meets(extent) || positions_extent_.meets(extent);
  }
  ConstView copy_of(Named<ConstView> input);
  [[noreturn]] void report(const BadIndex& bad) const;

  std::string_view op_;
  const Context& context_;
  Backend& backend_;
  Extent out_extent_;
  Extent positions_extent_;
  Extent workspace_extent_;
  IndexArgument targets_;
  IndexArgument sources_;
  std::optional<Tensor> positions_;
  std::optional<Tensor>* returned_positions_ = nullptr;
  std::vector<std::shared_ptr<void>> copies_;
  std::size_t copied_bytes_ = 0;
};

/// The fold that copies values of `dtype`.
constexpr Fold copying_fold(DType dtype) {
  return {Reduction::kUpdate, unsigned_of_size(std::min(item_size(dtype), 8))};
}

}  // namespace strew::ops
