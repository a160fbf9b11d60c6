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

/// Nanoseconds for one cache line, and what a miss of each cache adds.
struct LineCosts {
  double l1;
  double l2;
  double l3;
  double memory;
};

/// Costs are nanoseconds of one worker, fitted to the times of `python -m bench sweep`.
struct Tuning {
  // Sizes.
  int most_workers = 1024;
  std::int64_t small_call_bytes = 96 << 10;  ///< Under this, a call is not worth estimating.
  std::int64_t small_strided_elements = 2048;
  std::int64_t small_table_bytes_per_entry = 256;  ///< That such a call streams through scratch.
  std::int64_t bytes_per_first_sample = 8 << 10;   ///< Of work, for each index that is sampled.
  std::int64_t bytes_per_later_sample = 128 << 10;
  int least_samples = 16;
  int first_samples = 32;
  std::int64_t least_scanned_per_worker = 16 << 10;
  std::int64_t pack_bytes = 256 << 10;
  std::int64_t softmax_part_bytes = 16 << 10;
  std::int64_t stream_pack_bytes = 32 << 10;
  std::int64_t least_packed_columns = 4;      ///< In a stream.
  std::int64_t most_shadow_bytes = 48 << 20;  ///< More would not be kept for the next call.
  std::int64_t most_strip_bytes = 12 << 20;
  std::int64_t least_strip_row_bytes = 512;  ///< For which a strip is kept within the second cache.
  std::int64_t least_unpacked_row_bytes = 4 << 10;  ///< In a gather that bypasses the caches.
  std::int64_t least_bypassed_caches = 3;           ///< The size of its output, in third caches.
  std::int64_t least_column_block = 4 << 10;        ///< In a grid.
  std::int64_t insertion_sort_entries = 24;
  int most_digit_bits = 11;
  int most_unfetched_digit_bits = 9;  ///< With more, the sort prefetches where it writes.
  /// Anything table-sized is planned only for at most this many rows per entry.
  std::int64_t most_rows_per_entry = 16;
  double least_peeled_share = 0.25;
  int many_cores = 16;
  double most_rescan_share = 0.1;  ///< On so many, of a call's time.
  double most_even_skew = 0.1;
  double small_pages_per_huge = 32;  ///< As many take the kernel as long to map.

  // Prefetching.
  std::int64_t prefetch_bytes = 12 << 10;
  int least_prefetch = 8;
  int most_prefetch = 128;
  std::int64_t widest_prefetched_row = 8 << 10;

  // Memory.
  double usable_cache = 0.24;
  LineCosts random_line = {0.0072, 0.076, 0.51, 0.58};
  LineCosts next_line = {0.16, 0.12, 0.22, 0.93};
  double column_major_line = 1.8;  ///< Times the cost of a random line.
  double huge_page = 59000;        ///< Mapping and clearing it.
  double small_page = 3800;
  double read_before_write = 1.7;  ///< Times that, for a zeroed page that is mapped twice.
  double alternate_byte = 0.02;
  double transposed_byte = 0.035;
  double packed_element = 0.23;
  double uneven_element = 0.67;

  // Workers.
  double fork = 2200;  ///< Starting and joining them, and the cache lines that change hands.
  double fork_per_worker = 42;
  double shared_stream_line = 1.5;
  double shared_strided_row = 20;
  double overrun_bytes = 39000;  ///< How far a column part disturbs the next.
  double cut_row = 0.33;     ///< Of those bytes of a source row, the share that is fetched in vain.
  double handed_line = 0.5;  ///< One that a start pass leaves in another core's cache.
  double shared_border_line = 3.9;
  double shared_segment_line = 2.3;
  double owner_imbalance = 0.08;
  double skewed_rows = 0.77;  ///< How strongly skew crowds the rows into one part.

  // Indices.
  double index_byte = 0.015;
  double select = 0.072;
  double check_setup = 59;
  double shared_kept_row = 0.15;  ///< Reading one that another worker wrote.
  double proof = 0.24;
  double kept_row = 0.09;

  // Streams.
  double short_transposed = 0.68;  ///< What a short band adds to a transposition.
  double stream_setup = 160;
  double shadow_setup = 150;
  double counters_setup = 530;
  double shadow_passes = 6.1;
  double apply_single = 0.78;
  double apply_entry = 0.56;
  double apply_vector = 0.57;
  double apply_rest = 0.24;  ///< A last vector that overlaps.
  double apply_stepped_half = 1;
  double apply_stepped = 0.13;
  double run_counter = 0.17;
  double row_counter = 1.2;
  double row_mark = 0.3;
  double apply_winner = 1.2;  ///< Per element.
  double relay_count = 0.3;
  double relay_search = 0.8;
  double relay_row = 8;
  double relay_run = 10;
  double softmax_tables_setup = 1500;
  double batch_setup = 60;
  double divided_row = 4.8;
  double spilled_line = 1;  ///< Not fitted: four trips on a bus of 256 GB/s.
  double merged_line = 1.9;
  double chained_single = 0.41;  ///< Waiting for the last write to the same row.
  double chained_row = 2.2;
  double chained_rest = 2.7;  ///< A load that spans two writes waits for both to finish.

  // Segments.
  double segments_setup = 240;
  double segment_entry = 0.15;
  double fold_entry = 0.073;
  double fold_vector = 0.14;
  double packed_row = 0.13;  ///< Per vector that passes through a pack.
  double weight = 0.81;
  double fold_segment = 2.3;
  double segment_vector = 0.62;
  double mispredicted_segment = 1.3;
  double fold_winner = 0.5;  ///< Per vector.
  double softmax_entry = 2;
  double softmax_vector = 4;
  double looked_up_source = 0.5;
  double dot_head = 1.5;

  // Sorting.
  double sort_entry = 0.75;
  double sort_pass = 1.5;
  double sort_chained = 0.17;
  double sort_bytes = 59;  ///< Moved per entry and pass.
  double sort_digit = 0.63;
  double sort_shared_digit = 7.4;

  // Copying.
  double copy_entry = 0.4;
  double copy_vector = 0.082;
  double last_writer = 0.24;
  double last_writer_row = 0.9;
};

inline constexpr PublishedTuning kPublished;
inline constexpr Tuning kTuning;

/// The most table rows for which the published rules take a full load, on a CPU or a GPU.
constexpr std::int64_t most_full_load_rows(std::int64_t entries, int workers) {
  return (entries + entries / kPublished.full_load_tolerance) / workers;
}

}  // namespace strew::plan
