// Reads indices several at a time, so that their loads are in flight together.
#pragma once

#include "core/index_array.h"
#include "cuda/kernels/table.h"

namespace strew::cuda {

/// The entries that a thread reads before it waits for any.
inline constexpr int kIndexBatch = 4;

using IndexBatch = Several<std::int64_t, kIndexBatch>;

/// The entries at kIndexBatch places, `step` apart, as far as those lie before `end`.
struct Entries {
  std::int64_t first;
  std::int64_t step;
  std::int64_t end;
  const std::uint32_t* order = nullptr;  ///< The entry at each place, if not the place itself.

  STREW_PORTABLE std::int64_t place(int k) const { return first + k * step; }
  STREW_PORTABLE bool has(int k) const { return place(k) < end; }
  STREW_PORTABLE std::int64_t operator[](int k) const {
    return order != nullptr ? order[place(k)] : place(k);
  }

  /// Deals out `count` entries so that a warp's reads coalesce, and neighbouring warps have
  /// neighbouring entries.
  STREW_PORTABLE static Entries of_thread(std::int64_t thread, std::int64_t count) {
    return {(thread & ~31) * kIndexBatch + (thread & 31), 32, count};
  }

  STREW_PORTABLE static std::int64_t threads_for(std::int64_t count) {
    return ceil_div(count, 32 * kIndexBatch) * 32;
  }
};

class IndexReader {
 public:
  IndexReader() = default;

  explicit IndexReader(const IndexArray& array) : array_(array) {
    if (!array.present) return;
    stride_ = array.entries.stride();
    const std::uint64_t spacings = reinterpret_cast<std::uintptr_t>(array.base) | stride_ |
                                   (array.depth > 1 ? array.coordinate_stride : 0);
    regular_ = (array.dtype == DType::kInt32 || array.dtype == DType::kInt64) &&
               array.entries.is_linear() && spacings % item_size(array.dtype) == 0;
  }

  /// Whether the indices are aligned, evenly spaced, and int32 or int64.
  bool is_regular() const { return regular_; }

  /// IndexArray::row of each entry, and kNoRow past their end.
  STREW_PORTABLE void rows(const Entries& entries, IndexBatch& rows) const {
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) {
      rows[k] = !entries.has(k) ? kNoRow : array_.present ? 0 : entries[k];
    }
    if (!array_.present) return;
    STREW_NO_UNROLL
    for (int axis = 0; axis < array_.depth; ++axis) {
      IndexBatch found = {};
      coordinates(entries, axis, found);
      STREW_UNROLL
      for (int k = 0; k < kIndexBatch; ++k) {
        const std::int64_t position = array_.position(found[k], axis);
        rows[k] = (rows[k] | position) < 0 ? kNoRow : rows[k] * array_.limits[axis] + position;
      }
    }
    if (!array_.has_origins()) return;
    for_each(entries, rows, [&](std::int64_t entry, std::int64_t row) {
      return row == kNoRow ? row : offset_along(&array_.origins, entry) + row * array_.row_step;
    });
  }

  STREW_PORTABLE std::int64_t row(std::int64_t entry) const {
    if (!array_.present) return entry;
    IndexBatch found;
    rows({entry, 1, entry + 1}, found);
    return found[0];
  }

  /// One coordinate of each entry as it is stored, and -1 past their end.
  STREW_PORTABLE void coordinates(const Entries& entries, int axis, IndexBatch& found) const {
    const std::byte* column = array_.base + axis * array_.coordinate_stride;
    if (!regular_) {
      for_each(entries, found, [&](std::int64_t entry, std::int64_t /*old*/) {
        return array_.coordinate_at(column + offset_along(&array_.entries, entry));
      });
    } else if (array_.dtype == DType::kInt64) {
      read_as<std::int64_t>(entries, column, found);
    } else {
      read_as<std::int32_t>(entries, column, found);
    }
  }

 private:
  /// Sets each value to f(entry, value), and -1 past the end, with one copy of f's code.
  template <class F>
  STREW_PORTABLE static void for_each(const Entries& entries, IndexBatch& batch, F f) {
    STREW_NO_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) {
      shift_in(batch, entries.has(k) ? f(entries[k], batch[0]) : -1);
    }
  }

  template <class Index>
  STREW_PORTABLE void read_as(const Entries& entries, const std::byte* column,
                              IndexBatch& found) const {
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) {
      found[k] = entries.has(k) ? read_input<Index>(column + entries[k] * stride_) : -1;
    }
  }

  bool regular_ = false;
  std::int64_t stride_ = 0;
  IndexArray array_ = {};
};

/// Both index arrays of a problem.
struct EntryReader {
  IndexReader targets;
  IndexReader sources;

  /// An entry that either array drops has the target kNoRow.
  STREW_PORTABLE void rows(const Entries& entries, IndexBatch& to, IndexBatch& from) const {
    targets.rows(entries, to);
    sources.rows(entries, from);
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) to[k] = from[k] == kNoRow ? kNoRow : to[k];
  }
};

}  // namespace strew::cuda
