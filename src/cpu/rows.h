// Moving rows between arrays of any layout.
#pragma once

#include <array>

#include "core/problem.h"
#include "cpu/kernels/kernels.h"

namespace strew::cpu {

/// As FoldJob::starts, this makes every segment empty.
inline constexpr BlockList<std::uint32_t> kZeros = {};

/// A matrix from some row and column on.
class Window {
 public:
  Window(const Matrix& matrix, std::int64_t item_bytes)
      : base_(matrix.base),
        stride_(matrix.rows.rank == 0 ? item_bytes : matrix.rows.stride()),
        step_(matrix.columns.rank == 0 ? item_bytes : matrix.columns.stride()),
        item_bytes_(item_bytes),
        uneven_(matrix.is_linear() ? nullptr : &matrix) {}

  /// Dense rows, `stride` bytes apart.
  Window(std::byte* base, std::int64_t stride, std::int64_t item_bytes)
      : base_(base), stride_(stride), step_(item_bytes), item_bytes_(item_bytes) {}

  Window from(std::int64_t row, std::int64_t column) const {
    Window moved = *this;
    if (uneven_) {
      moved.row_ += row;
      moved.column_ += column;
    } else if (base_ != nullptr) {  // An operand that the call lacks stays null.
      moved.base_ = at(row, column);
    }
    return moved;
  }

  std::byte* at(std::int64_t row, std::int64_t column) const {
    return uneven_ ? uneven_->at(row_ + row, column_ + column)
                   : base_ + row * stride_ + column * step_;
  }

  /// How many columns from `column` on are step() apart.
  std::int64_t even_columns(std::int64_t column) const {
    if (!uneven_ || uneven_->columns.is_linear()) return INT64_MAX;
    const std::int64_t inner = uneven_->columns.sizes[uneven_->columns.rank - 1];
    return inner - (column_ + column) % inner;
  }

  bool is_linear() const { return uneven_ == nullptr; }
  bool has_linear_rows() const { return uneven_ == nullptr || uneven_->rows.is_linear(); }
  bool is_dense() const { return is_linear() && step_ == item_bytes_; }
  /// Whether each row of `columns` goes on where the last one ends.
  bool is_one_row(std::int64_t columns) const { return is_linear() && stride_ == columns * step_; }
  bool is_contiguous(std::int64_t columns) const { return is_dense() && is_one_row(columns); }
  /// Whether neighbours in a column are nearer than neighbours in a row.
  bool is_column_major() const {
    return std::abs(step_) > std::max(std::abs(stride_), item_bytes_);
  }

  /// Of a window that is not linear, this serves only to say so.
  Window transposed() const {
    Window turned = *this;
    std::swap(turned.stride_, turned.step_);
    return turned;
  }

  /// The first column, over and over.
  Window repeated_column() const {
    Window repeated = *this;
    repeated.step_ = 0;
    return repeated;
  }

  /// The base is that of a linear window.
  Rows rows() const { return {base_, stride_}; }
  std::int64_t step() const { return step_; }
  std::int64_t item_bytes() const { return item_bytes_; }

 private:
  std::byte* base_;
  std::int64_t stride_;
  std::int64_t step_;
  std::int64_t item_bytes_;
  const Matrix* uneven_ = nullptr;  ///< Set if offsets are not linear.
  std::int64_t row_ = 0;
  std::int64_t column_ = 0;
};

/// At most kBlock rows of a window: those that `ids` names or, without it, the first.
template <class Id>
struct Selection {
  Window window;
  const Id* ids = nullptr;
  int prefetch = 0;

  std::int64_t row(std::int64_t position) const {
    return ids ? static_cast<std::int64_t>(ids[position]) : position;
  }
  Selection from_column(std::int64_t column) const {
    return {window.from(0, column), ids, prefetch};
  }
  Selection from_position(std::int64_t position) const {
    return ids ? Selection{window, ids + position, prefetch} : Selection{window.from(position, 0)};
  }

  /// Whether kernels can take listed().
  bool is_listable() const { return window.is_linear() && has_listable_rows(); }
  bool has_listable_rows() const { return window.has_linear_rows() && (sizeof(Id) == 4 || !ids); }
  bool is_foldable() const { return is_listable() && window.is_dense(); }
  ListedRows listed() const {
    if constexpr (sizeof(Id) == 4) {
      if (ids) return {window.rows(), ids, prefetch};
    }
    return {window.rows(), kConsecutive.data(), prefetch};
  }
};

/// Applies `columns` elements of `count` listable source rows to table rows, in order. Columns are
/// independent, so column-major arrays are taken a few columns at a time.
template <class Id>
void apply_rows(ApplyRows kernel, const Selection<Id>& table, const Selection<Id>& source,
                std::int64_t count, std::int64_t columns, const Lookahead* lookahead = nullptr,
                const RunCounter& runs = {}) {
  constexpr std::int64_t kColumnsAtOnce = 8;
  // A run ends in all columns at once.
  const bool in_strips = count > 1 && runs.counts == nullptr &&
                         (table.window.is_column_major() || source.window.is_column_major());
  const std::int64_t width = in_strips ? kColumnsAtOnce : columns;
  for (std::int64_t column = 0; column < columns; column += width) {
    kernel({.entries = count,
            .columns = std::min(width, columns - column),
            .table = table.from_column(column).listed(),
            .source = source.from_column(column).listed(),
            .table_step = table.window.step(),
            .source_step = source.window.step(),
            .runs = runs,
            .lookahead = std::exchange(lookahead, nullptr)});
  }
}

/// apply_rows on the first `rows` rows of linear windows, however many.
void apply_all(ApplyRows kernel, const Window& table, const Window& source, std::int64_t rows,
               std::int64_t columns);

template <class Id>
void copy_rows(const Kernels& kernels, const Selection<Id>& to, const Selection<Id>& from,
               std::int64_t count, std::int64_t columns, const Lookahead* lookahead = nullptr);

/// copy_rows on the first `rows` rows, however many.
void copy_all(const Kernels& kernels, const Window& to, const Window& from, std::int64_t rows,
              std::int64_t columns);

/// Sets each element of the first `rows` rows to `pattern`: 16 bytes, as in Problem::fill.
void fill_all(const Window& to, std::int64_t rows, std::int64_t columns,
              const std::array<std::byte, 16>& pattern = {}, std::int64_t first_column = 0);

}  // namespace strew::cpu
