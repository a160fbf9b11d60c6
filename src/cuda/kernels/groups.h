// The entries in the order of their output rows, and how to find a row's runs in that order.
#pragma once

#include "core/index_array.h"
#include "core/reduction.h"
#include "cuda/kernels/memory.h"

namespace strew::cuda {

/// Each level of the run rule joins 2^kLevelBits totals of the level below.
inline constexpr int kLevelBits = 8;
static_assert(1 << kLevelBits == kRunLength);

/// A place in sorted order.
using Position = std::uint32_t;

/// The entry, or the source row, at each position.
struct Order {
  const std::uint32_t* ids = nullptr;  ///< If null, each position is its own id.

  STREW_PORTABLE std::uint32_t operator[](Position position) const {
    return ids != nullptr ? ids[position] : position;
  }
};

/// Output rows, in 32 or 64 bits.
struct Keys {
  void* base = nullptr;
  bool wide = false;

  STREW_PORTABLE std::int64_t operator[](std::int64_t position) const {
    return wide ? static_cast<const std::int64_t*>(base)[position]
                : static_cast<const std::uint32_t*>(base)[position];
  }

  STREW_PORTABLE void set(std::int64_t position, std::int64_t key) const {
    if (wide) {
      static_cast<std::int64_t*>(base)[position] = key;
    } else {
      static_cast<std::uint32_t*>(base)[position] = static_cast<std::uint32_t>(key);
    }
  }

  /// The first position in [low, high) whose key is over `key`, else `high`.
  STREW_PORTABLE std::int64_t first_after(std::int64_t key, std::int64_t low,
                                          std::int64_t high) const {
    while (low < high) {
      const std::int64_t middle = low + (high - low) / 2;
      if ((*this)[middle] > key) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }
};

/// The positions of one row.
struct alignas(8) Span {
  Position begin;
  Position end;

  STREW_PORTABLE Position size() const { return end - begin; }
};

/// Piece `number` of a row that is cut into pieces of one length.
struct Piece {
  std::int64_t row = kNoRow;  ///< If there is no such piece.
  Span span = {0, 0};         ///< Of the whole row.
  std::int64_t number = 0;
};

/// Rows that are longer than 2^bits are cut into pieces of that length, and each piece has a slot
/// for its total. No list of pieces is built: every multiple of the length is a mark, a whole piece
/// covers exactly one mark and takes the slot of that number, and a last piece that covers none
/// takes the spare slot of the mark before it.
struct Cut {
  int bits;
  std::int64_t entries;
  std::int64_t longest;  ///< No row has more entries.

  STREW_PORTABLE std::int64_t length() const { return std::int64_t{1} << bits; }
  STREW_PORTABLE std::int64_t pieces(std::int64_t count) const {
    return (count + length() - 1) >> bits;
  }
  STREW_PORTABLE std::int64_t marks() const { return pieces(entries); }
  STREW_PORTABLE std::int64_t slots() const { return longest > length() ? 2 * marks() : 0; }
  STREW_PORTABLE Cut next_level() const { return {bits + kLevelBits, entries, longest}; }

  STREW_PORTABLE std::int64_t slot(Span row, std::int64_t number) const {
    const std::int64_t mark = pieces(row.begin) + number;
    return mark << bits < row.end ? mark : marks() + mark - 1;
  }
};

struct RowGroups {
  /// Dropped entries have the key `rows`, and so come last.
  Keys keys = {};
  std::int64_t rows = 0;
  Cut runs = {};
  /// One per row, or null where that would be out of proportion to the entries.
  Span* row_spans = nullptr;
  /// Otherwise one per kRunLength positions: that of the first one's row, unless the row is short.
  Span* mark_spans = nullptr;

  STREW_PORTABLE std::int64_t entries() const { return runs.entries; }

  STREW_PORTABLE bool key_changes_at(std::int64_t position) const {
    return position == 0 || keys[position - 1] != keys[position];
  }

  /// The piece that has this slot.
  STREW_PORTABLE Piece piece(Cut cut, std::int64_t slot) const {
    const bool spare = slot >= cut.marks();
    const std::int64_t mark = (spare ? slot - cut.marks() : slot) << cut.bits;
    const std::int64_t row = keys[mark];
    if (row == rows) return {};
    const Span span = row_spans != nullptr ? row_spans[row] : mark_spans[mark >> kLevelBits];
    if (span.size() <= cut.length()) return {};
    const std::int64_t number = ((mark - span.begin) >> cut.bits) + (spare ? 1 : 0);
    const bool exists = number < cut.pieces(span.size()) && cut.slot(span, number) == slot;
    return exists ? Piece{row, span, number} : Piece{};
  }

  /// The row that begins at a position, if one does and it is a single run.
  STREW_PORTABLE Piece short_row_at(std::int64_t position) const {
    const std::int64_t row = keys[position];
    if (row == rows || !key_changes_at(position)) return {};
    // Most rows here have one entry, so the search begins nearby.
    std::int64_t reach = 1;
    for (; position + reach < entries() && keys[position + reach] == row; reach *= 2) {
      if (reach == runs.length()) return {};
    }
    const std::int64_t end =
        keys.first_after(row, position + reach / 2 + 1, lesser(position + reach, entries()));
    return {row, {static_cast<Position>(position), static_cast<Position>(end)}, 0};
  }
};

}  // namespace strew::cuda
