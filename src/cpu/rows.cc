#include "cpu/rows.h"

#include <cstring>

namespace strew::cpu {
namespace {

using Consecutive = Selection<std::uint32_t>;

/// The C library's copy is the faster from this size on: it need not read the lines that it writes.
constexpr std::int64_t kLeastLibraryCopy = 2048;

/// Past the size of a cache, the C library writes around the caches. That is the slower way into
/// fresh pages, which the kernel has just cleared in the cache.
void copy_bytes(std::byte* to, const std::byte* from, std::int64_t bytes) {
  constexpr std::int64_t kBytesAtOnce = 256 << 10;
  for (std::int64_t offset = 0; offset < bytes; offset += kBytesAtOnce) {
    std::memcpy(to + offset, from + offset, std::min(kBytesAtOnce, bytes - offset));
  }
}

/// Copies between a row-major and a column-major window, if that is what they are.
bool try_transposing(const Kernels& kernels, const Window& to, const Window& from,
                     std::int64_t rows, std::int64_t columns) {
  const std::int64_t item_bytes = to.item_bytes();
  if (std::min(rows, columns) * item_bytes < kTransposedBytes) return false;
  if (to.is_dense() && from.transposed().is_dense()) {
    kernels.moves->transpose(to.rows(), from.transposed().rows(), rows, columns, item_bytes);
  } else if (from.is_dense() && to.transposed().is_dense()) {
    kernels.moves->transpose(to.transposed().rows(), from.rows(), columns, rows, item_bytes);
  } else {
    return false;
  }
  return true;
}

ApplyRows copier(const Kernels& kernels, std::int64_t item_bytes) {
  return kernels.apply({Reduction::kUpdate, unsigned_of_size(static_cast<int>(item_bytes))});
}

/// Calls body(to, from, rows, columns) on parts of at most kBlock rows.
template <class Body>
void in_blocks(const Window& to, const Window& from, std::int64_t rows, std::int64_t columns,
               Body body) {
  if (rows > 0 && to.is_one_row(columns) && from.is_one_row(columns)) {
    return body(Consecutive{to}, Consecutive{from}, 1, rows * columns);
  }
  // Few enough that a strip of a column-major array leaves the other one's lines in the cache.
  constexpr std::int64_t kRowsAtOnce = 256;
  for (std::int64_t row = 0; row < rows; row += kRowsAtOnce) {
    body(Consecutive{to.from(row, 0)}, Consecutive{from.from(row, 0)},
         std::min(kRowsAtOnce, rows - row), columns);
  }
}

/// Takes the columns a stretch of even steps at a time and, where it must, the rows one by one.
template <class Id>
void copy_unlistable_rows(ApplyRows kernel, const Selection<Id>& to, const Selection<Id>& from,
                          std::int64_t count, std::int64_t columns) {
  const std::int64_t at_once = to.has_listable_rows() && from.has_listable_rows() ? count : 1;
  const auto listed = [&](const Selection<Id>& rows, std::int64_t position, std::int64_t column) {
    if (at_once == 1)
      return ListedRows{{rows.window.at(rows.row(position), column)}, kZeros.data()};
    ListedRows all = rows.listed();
    all.rows.base = rows.window.at(0, column);
    return all;
  };
  for (std::int64_t i = 0; i < count; i += at_once) {
    for (std::int64_t column = 0; column < columns;) {
      const std::int64_t width = std::min(
          {columns - column, to.window.even_columns(column), from.window.even_columns(column)});
      kernel({.entries = at_once,
              .columns = width,
              .table = listed(to, i, column),
              .source = listed(from, i, column),
              .table_step = to.window.step(),
              .source_step = from.window.step()});
      column += width;
    }
  }
}

template <class T>
void fill_stretch(std::byte* first, std::int64_t step, std::int64_t count, T even, T odd) {
  constexpr std::int64_t kItem = sizeof(T);
  if (step != kItem || even != odd) {
    for (std::int64_t i = 0; i < count; ++i) store(first + i * step, i % 2 == 0 ? even : odd);
  } else if (even == 0) {
    std::memset(first, 0, count * kItem);
  } else {
    for (std::int64_t i = 0; i < count; ++i) store(first + i * kItem, even);
  }
}

}  // namespace

void apply_all(ApplyRows kernel, const Window& table, const Window& source, std::int64_t rows,
               std::int64_t columns) {
  in_blocks(table, source, rows, columns,
            [&](const auto&... block) { apply_rows<std::uint32_t>(kernel, block...); });
}

template <class Id>
void copy_rows(const Kernels& kernels, const Selection<Id>& to, const Selection<Id>& from,
               std::int64_t count, std::int64_t columns, const Lookahead* lookahead) {
  if (!to.ids && !from.ids && try_transposing(kernels, to.window, from.window, count, columns)) {
    return;
  }
  const std::int64_t item_bytes = to.window.item_bytes();
  const std::int64_t bytes = columns * item_bytes;
  const bool dense = to.window.is_dense() && from.window.is_dense();
  if (dense && bytes >= kLeastLibraryCopy) {
    for (std::int64_t i = 0; i < count; ++i) {
      copy_bytes(to.window.at(to.row(i), 0), from.window.at(from.row(i), 0), bytes);
    }
  } else if (!to.is_listable() || !from.is_listable()) {
    copy_unlistable_rows(copier(kernels, item_bytes), to, from, count, columns);
  } else if (dense && !to.ids && to.window.is_one_row(columns) && bytes <= plan::kCacheLine &&
             std::has_single_bit(static_cast<std::uint64_t>(bytes))) {
    kernels.moves->collect(to.window.at(0, 0), from.listed(), count, bytes, lookahead);
  } else if (dense && (bytes == 2 || bytes == 4 || bytes == 8)) {
    copier(kernels, bytes)({.entries = count,
                            .columns = 1,
                            .table = to.listed(),
                            .source = from.listed(),
                            .lookahead = lookahead});
  } else {
    apply_rows(copier(kernels, item_bytes), to, from, count, columns, lookahead);
  }
}

template void copy_rows(const Kernels&, const Selection<std::uint32_t>&,
                        const Selection<std::uint32_t>&, std::int64_t, std::int64_t,
                        const Lookahead*);
template void copy_rows(const Kernels&, const Selection<std::uint64_t>&,
                        const Selection<std::uint64_t>&, std::int64_t, std::int64_t,
                        const Lookahead*);

void copy_all(const Kernels& kernels, const Window& to, const Window& from, std::int64_t rows,
              std::int64_t columns) {
  if (try_transposing(kernels, to, from, rows, columns)) return;
  in_blocks(to, from, rows, columns,
            [&](const auto&... block) { copy_rows<std::uint32_t>(kernels, block...); });
}

void fill_all(const Window& to, std::int64_t rows, std::int64_t columns,
              const std::array<std::byte, 16>& pattern, std::int64_t first_column) {
  const std::int64_t item_bytes = to.item_bytes();
  if (to.is_column_major() && to.is_linear() &&
      load<std::uint64_t>(&pattern[0]) == load<std::uint64_t>(&pattern[8])) {
    return fill_all(to.transposed(), columns, rows, pattern);
  }
  if (to.is_contiguous(columns)) columns *= std::exchange(rows, 1);
  visit_real_dtype(
      unsigned_of_size(static_cast<int>(item_bytes)), [&]<class Any>(std::type_identity<Any>) {
        using T = UnsignedOfSize<sizeof(Any)>;
        // The two halves of a complex128 take turns.
        const std::array values = {load<T>(&pattern[0]), load<T>(&pattern[8])};
        for (std::int64_t row = 0; row < rows; ++row) {
          for (std::int64_t column = 0, width = 0; column < columns; column += width) {
            width = std::min(columns - column, to.even_columns(column));
            fill_stretch(to.at(row, column), to.step(), width, values[(first_column + column) % 2],
                         values[(first_column + column + 1) % 2]);
          }
        }
      });
}

}  // namespace strew::cpu
