// How a call is split between workers. A plan changes speed, never bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace strew {

/// What the planner knows about a CPU.
struct Machine {
  int cores = 1;
  std::int64_t l1_bytes = 32 << 10;  ///< Data cache, per core.
  std::int64_t l2_bytes = 1 << 20;   ///< Per core.
  std::int64_t l3_bytes = 32 << 20;  ///< Shared.
  int vector_bytes = 32;

  /// This machine, with get_num_threads() cores.
  static Machine current();
};

enum class Strategy : std::uint8_t {
  kAuto,           ///< Leave the choice to the planner.
  kFullLoad,       ///< Segments: each worker keeps the table cached and takes a share of entries.
  kGrid,           ///< Segments and gathers: entries and columns are cut into a grid of tiles.
  kSplitByColumn,  ///< Each worker applies every entry, in order, to its own columns.
  kSplitByIndex,   ///< Scatters: a stable sort by row; each worker folds a share of the entries.
  kOwnedRows,      ///< Each worker picks the entries of its own rows out of the index stream.
  kPrivateCopies,  ///< Where order cannot matter, workers fold into copies that are then merged.
};

/// Such as "split_by_column".
std::string_view name(Strategy strategy);

/// The thresholds that the planner goes by.
enum class Rules : std::uint8_t {
  kMeasured,   ///< Cost estimates from our own measurements.
  kPublished,  ///< Fixed rules for a many-core accelerator, with their published numbers.
};

/// The integers from `begin` up to, but not including, `end`.
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  constexpr std::int64_t size() const { return end - begin; }
  friend bool operator==(Range, Range) = default;
};

/// One task: those of `entries` that land in the output's `rows`, for `columns`. In a plan that
/// folds row by row, entries count in sorted order, and a cut moves to the start of a row or run:
/// the last one before it or, if the rows are skewed, one that evens out the work.
struct Tile {
  int worker = 0;
  Range entries;
  Range rows;
  Range columns;
};

struct Plan {
  Strategy strategy = Strategy::kAuto;
  std::string rule;  ///< Why this strategy was chosen.
  bool sorts = false;
  int workers = 1;
  std::int64_t entries = 0;  ///< Index tuples in the call.
  std::int64_t rows = 0;     ///< Rows of the output.
  std::int64_t columns = 0;  ///< Elements per row; a complex element may count as two.
  int row_parts = 1;         ///< Cuts across the entries or, for kOwnedRows, the rows.
  int column_parts = 1;
  std::vector<Tile> tiles;  ///< They cover entries x rows x columns exactly once.
  std::size_t scratch_bytes = 0;
};

/// A few lines for people to read.
std::string to_string(const Plan& plan);
std::ostream& operator<<(std::ostream& stream, const Plan& plan);

}  // namespace strew
