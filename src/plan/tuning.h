// Every number that the CPU planner goes by. None changes a bit of any result.
#pragma once

#include <array>
#include <cstdint>

namespace strew::plan {

/// The rules that were published for a many-core accelerator.
struct PublishedTuning {
  /// Full load allows a worker 1/20 more rows than it has entries.
  std::int64_t full_load_tolerance = 20;
  /// The least column block, for segments whose mean length is at least the first number.
  struct Floor {
    std::int64_t mean_length;
    std::int64_t bytes;
  };
  std::array<Floor, 4> column_floors = {{{8, 4 << 10}, {2, 8 << 10}, {1, 9 << 10}, {0, 10 << 10}}};
  std::int64_t least_entries_per_part = 5;
  std::int64_t columns_per_core = 128;
  /// Rows past this size move one at a time, given more than `entries_per_core`.
  std::int64_t batched_row_bytes = 4 << 10;
  std::int64_t entries_per_core = 64;
};

/// Nanoseconds for one cache line that lives in each level.
struct LineCosts {
  double l1;
  double l2;
  double l3;
  double memory;
};

/// Measured by `python -m bench sweep`. Costs are nanoseconds of one worker.
struct Tuning {
  // Sizes.
  int most_workers = 1024;
  std::int64_t small_call_bytes = 48 << 10;  ///< Under this, a call is not worth estimating.
  std::int64_t bytes_per_sample = 8 << 10;   ///< Of work, for each index that is sampled.
  std::int64_t least_scanned_per_worker = 16 << 10;
  std::int64_t pack_bytes = 256 << 10;
  std::int64_t least_column_block = 4 << 10;  ///< In a grid.
  std::int64_t insertion_sort_entries = 24;
  int most_digit_bits = 11;
  /// Anything table-sized is planned only for at most this many rows per entry.
  std::int64_t most_rows_per_entry = 16;

  // Prefetching.
  std::int64_t prefetch_bytes = 4 << 10;
  int least_prefetch = 4;
  int most_prefetch = 48;
  std::int64_t widest_prefetched_row = 8 << 10;

  // Costs.
  LineCosts random_line = {0, 0.35, 1.0, 3.5};
  LineCosts next_line = {0.1, 0.4, 0.8, 1.7};
  double fresh_line = 4;  ///< The kernel's time to map and clear it.
  double fork = 1200;     ///< Starting and joining the workers.
  double coordinate = 0.1;
  double select = 0.12;
  double proof = 0.6;
  double apply_entry = 0.5;
  double apply_vector = 0.45;
  double apply_stepped = 0.7;
  double run_counter = 0.3;
  double chained_entry = 2;  ///< Waiting for the last write to the same row.
  double fold_entry = 0.55;
  double fold_vector = 0.25;
  double fold_segment = 3;
  double mispredicted_segment = 6;
  double sort_pass = 1.3;
  double sort_digit = 0.6;
  double last_writer = 0.45;
};

inline constexpr PublishedTuning kPublished;
inline constexpr Tuning kTuning;

}  // namespace strew::plan
