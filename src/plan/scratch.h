// The sizes of what executors keep in scratch.
#pragma once

#include <bit>

#include "plan/schedule.h"

namespace strew::plan {

/// The packs of a tile that folds segments or multiplies rows, and of one in a softmax.
inline constexpr int kFoldPacks = 4;
inline constexpr int kSoftmaxPacks = 5;

/// Where a row part of the sorted entries begins.
struct Cut {
  std::int64_t position;
  std::int64_t segment_start;  ///< Before `position` if the cut is inside a segment.
  std::int64_t first_row;      ///< The first output row that the part writes.
  std::int64_t long_segments;  ///< How many begin in the part.
};

/// A row's total of finished runs, or the total of such totals.
struct RunTotal {
  std::uint32_t row;
  std::uint32_t next_level;  ///< The number of its record, from 1; 0 for none.
  std::uint32_t members;
};

/// The lengths of the lists of a cpu::RunRelay.
struct RelaySizes {
  std::int64_t heads;
  std::int64_t runs;
};

/// A relay counts all shares but the last. Of two workers, each takes half of the first.
inline int slices_per_share(const Schedule& schedule) { return schedule.row_parts == 2 ? 2 : 1; }

/// The most RunTotals that a stream can need.
inline std::int64_t most_run_totals(const Problem& problem) {
  std::int64_t count = 0;
  for (std::int64_t runs = problem.entries / kRunLength; runs > 0; runs /= kRunLength) {
    count += std::min(runs, problem.rows);
  }
  return count;
}

/// The hash table that finds a row's RunTotal is at most half full.
inline std::int64_t run_total_slots(std::int64_t totals) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * totals + 2)));
}

/// Rows are hashed to this many counters, each of which expects a quarter of a run or less.
inline std::int64_t proof_buckets(const Problem& problem) {
  return static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>(4 * problem.entries / kRunLength + 2)));
}

/// Bytes of each row of a table of partial results in scratch.
inline std::int64_t partial_row_bytes(const Problem& problem) {
  return problem.columns * problem.partial_item_bytes();
}

/// Two column parts may share a head, so head h of part c has place h + c in a weight slot.
inline std::int64_t weight_slot_bytes(const Problem& problem, const Schedule& schedule) {
  return (problem.heads + schedule.column_parts) * problem.partial_item_bytes();
}

/// The bits that hold any row number.
inline int key_bits(const Problem& problem) {
  return static_cast<int>(
      std::bit_width(static_cast<std::uint64_t>(std::max<std::int64_t>(problem.rows - 1, 0))));
}

/// The columns of the widest tile, which is the first.
inline std::int64_t widest_tile(const Problem& problem, const Schedule& schedule) {
  return schedule.column_parts == 1 ? problem.columns
                                    : tile_of(problem, schedule, {}, 0).columns.size();
}

std::int64_t stream_pack_bytes(const Problem& problem, const Schedule& schedule);

/// Whether the fold kernels cannot reach some operand in place.
bool needs_packing(const Problem& problem);

/// Fills in schedule.scratch.
void lay_out_scratch(const Problem& problem, Schedule& schedule);

/// What a call on `workers` workers may use.
double scratch_limit(const Problem& problem, int workers);

}  // namespace strew::plan
