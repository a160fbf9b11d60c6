// What the GPU planner knows about a device, and every number that it goes by.
#pragma once

#include <cstdint>

namespace strew::plan {

struct GpuMachine {
  int multiprocessors = 1;
  std::int64_t shared_bytes = 48 << 10;  ///< The most that one block of threads can have.
};

/// The defaults are estimates for an H100. None changes a bit of any result.
struct GpuTuning {
  /// Blocks that each read all indices may read this many between them.
  std::int64_t most_rescanned_indices = 3 << 20;

  /// Atomics beat a sort for rows up to this size, and for any rows in a call up to this size.
  std::int64_t widest_atomic_row_bytes = 32;
  std::int64_t most_atomic_call_bytes = 16 << 20;
  /// Shared memory of a block for a private copy of a small table, or else for its hottest rows.
  std::int64_t private_table_bytes = 32 << 10;
  std::int64_t hot_rows_bytes = 2 << 10;
  std::int64_t atomic_blocks_per_multiprocessor = 4;

  /// A table with an item per output row is worth clearing up to so many rows per entry.
  std::int64_t most_rows_per_winner = 4;
  std::int64_t most_rows_per_span = 1;
  /// A table of so many winners costs less to clear than any sort.
  std::int64_t most_free_winners = 1 << 18;

  /// Scatters with more entries take CUB's device-wide sort.
  std::int64_t most_entries_sorted_in_one_launch = 8 << 20;
  /// A team of that one launch has a multiple of so many entries, itself a multiple of 128.
  std::int64_t sorted_entries_step = 2048;

  /// Rows of eight slabs or more are folded a slab at a time.
  std::int64_t slab_blocks = 128;

  /// Few dot products are spread over so many teams, of which none has fewer than the second.
  std::int64_t dot_teams_per_multiprocessor = 16;
  std::int64_t least_team_products = 4;

  /// Row numbers past this do not fit the 32 bits of a sort key or its payload.
  std::int64_t most_narrow_rows = INT32_MAX;
};

}  // namespace strew::plan
