// What the CPU planner knows, and what it decides. The public Plan is a summary of a Schedule.
#pragma once

#include <strew/plan.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "core/problem.h"

namespace strew::plan {

/// Executors take entries this many at a time, so that their lists stay in the first cache.
inline constexpr std::int64_t kBlock = 2048;

inline constexpr std::int64_t kCacheLine = 64;

/// The least bytes in a row, and in a column, that the kernels transpose.
inline constexpr std::int64_t kTransposedBytes = 16;

/// Method::kDirect takes at most this many entries, and as many segments.
inline constexpr std::int64_t kMostDirectEntries = kRunLength;

/// Parts of a table in scratch that different tiles write lie this many bytes apart.
inline constexpr std::int64_t kTileGap = 256;

/// What a sample, or a failed attempt, has shown about the target rows.
struct IndexStats {
  static constexpr int kMostSamples = 256;

  bool sorted = false;        ///< Ascending and all in bounds, as far as is known.
  bool grouped = false;       ///< Groups have sorted them, and no source is known to drop one.
  bool has_long_row = false;  ///< Some row may have more than one run.
  bool out_is_zeroed = false;
  bool is_uniform = false;  ///< Then equal ranges of rows are fairer than the sample's quantiles.
  std::int64_t hot_row = 0;
  double hot_share = 0;  ///< Of the entries, those on the commonest row.
  double skew = 0;  ///< Of the entries, those on rows that recur more often than chance has it.
  int samples = 0;
  std::array<std::int64_t, kMostSamples> sampled_rows;  ///< Ascending.
};

/// The executor. Several strategies share each.
enum class Method : std::uint8_t {
  kNothing,        ///< No element gets a contribution.
  kDirect,         ///< One kernel call, for a few entries.
  kGather,         ///< Copies a source row to each output row.
  kStream,         ///< Applies entries to a table in input order.
  kLastWriter,     ///< Notes the last entry of each row, and copies only that.
  kSegments,       ///< Folds each row's entries together, in registers.
  kDot,            ///< Multiplies pairs of rows.
  kBatches,        ///< Runs another schedule on each batch.
  kSoftmaxTables,  ///< Runs one schedule for the maxima, and one for the sums.
};

/// How a stream keeps the run rule.
enum class RunGuard : std::uint8_t {
  kNone,
  kProof,     ///< The check shows that no row passes one run, or the call is planned again.
  kCounters,  ///< A byte per row tells when a run ends.
};

/// `count` equal pieces of scratch.
struct Region {
  std::int64_t offset = 0;
  std::int64_t piece_bytes = 0;
};

/// Only the regions of the schedule's method take up space.
struct ScratchLayout {
  Region kept_rows;     ///< A 32-bit row per entry.
  Region proof_counts;  ///< Per checking worker.
  Region packs;         ///< One or more per tile: rows that the kernels cannot reach in place.
  Region strips;        ///< Per tile.
  Region inner;         ///< Per schedule that runs within this one at a time.

  // Streams.
  Region tables;      ///< Per private table: partial results, or last writers.
  Region run_counts;  ///< Per column part or private table.
  Region row_counts;  ///< Likewise, for divisors.
  Region row_marks;   ///< Likewise, a byte for whether a row has any entry.
  Region run_totals;  ///< Per tile, or one for a relay.

  // A relay: the counts are per slice, and the rest per share after the first.
  Region earlier_counts;
  Region relay_sizes;
  Region head_states;
  Region head_lists;  ///< Two each.
  Region run_rows;
  Region run_values;

  // Segments.
  Region pairs;         ///< The two buffers of the sort.
  Region digit_counts;  ///< Per sorting worker.
  Region cuts;
  Region long_segments;
  Region slots;       ///< Partial results of the pieces of long segments.
  Region side_slots;  ///< The sums of their weights, or their winners.

  // A softmax: per long segment, or with tables per row.
  Region maxima;
  Region sums;
  Region terms;  ///< Per entry.

  std::int64_t bytes = 0;
};

struct Schedule {
  Strategy strategy = Strategy::kAuto;
  const char* rule = "";
  Method method = Method::kNothing;
  int row_parts = 1;
  int column_parts = 1;

  /// Workers for the passes around the fold; 0 if there is no such pass.
  int check_workers = 0;
  int start_workers = 0;  ///< They write every output row's start value.
  int sort_workers = 0;
  int merge_workers = 0;  ///< They join private copies, and write the output.

  bool trusts_order = false;  ///< The segments are folded as the caller gave them.
  bool uses_groups = false;   ///< They are folded in the order of the Groups.
  bool owns_tables = false;   ///< Owners of rows take whole tables, whose entries are consecutive.
  bool fills_empty_rows = false;    ///< The stream starts from the identity, which is not the fill.
  bool writes_small_pages = false;  ///< Most pages of the zeroed output stay untouched.
  bool looks_ahead = false;         ///< Kernels prefetch the indices of the next block.
  bool keeps_rows = false;          ///< The check leaves its row numbers for the fold.
  bool shadows = false;          ///< The stream goes into scratch, and the output is written last.
  bool packs_source = false;     ///< The stream makes strided source rows dense.
  bool peels_hot_row = false;    ///< The stream folds IndexStats::hot_row apart, in registers.
  bool bypasses_caches = false;  ///< The gather's output is too large to be worth caching.
  bool transposes_out = false;   ///< The gather's output is column-major, and written from a pack.
  RunGuard run_guard = RunGuard::kNone;
  int digit_bits = 0;     ///< Per pass of the sort.
  double row_weight = 0;  ///< In equal shares of segments, a row counts as so many entries.
  int table_prefetch = 0;
  int source_prefetch = 0;
  std::int64_t strip_columns = 0;  ///< If not 0, tiles copy the source into dense strips.
  std::int64_t inner_scratch = 0;  ///< Of the schedules that this one runs.
  ScratchLayout scratch = {};

  int tiles() const { return row_parts * column_parts; }
  bool owns_rows() const {
    return method == Method::kStream && strategy == Strategy::kOwnedRows && row_parts > 1;
  }
  /// Each tile reads all indices, and picks out its own entries.
  bool picks_entries() const { return owns_rows() && !owns_tables; }
  /// Each row part streams into a table of its own.
  bool has_copies() const { return strategy == Strategy::kPrivateCopies && row_parts > 1; }
  /// The copies hand the run rule on to each other; see cpu/run_relay.h.
  bool relays_runs() const { return has_copies() && run_guard == RunGuard::kCounters; }
  /// A stream's tiles leave their tables in scratch until all have met their indices.
  bool writes_out_later() const { return has_copies() || (owns_tables && shadows); }
};

/// Part `index` of `parts` nearly equal parts of [0, total).
inline Range share(std::int64_t total, int parts, int index) {
  if (parts == 1) return {0, total};
  const auto cut = [&](std::int64_t i) { return total / parts * i + std::min(i, total % parts); };
  return {cut(index), cut(index + 1)};
}

/// Tile `index`, which is row_part * column_parts + column_part.
Tile tile_of(const Problem& problem, const Schedule& schedule, const IndexStats& stats, int index);

/// Whether row numbers and positions need more than 32 bits.
inline bool needs_wide_ids(const Problem& problem) {
  return std::max({problem.entries, problem.rows, problem.source_rows}) >=
         std::numeric_limits<std::uint32_t>::max();
}

/// The 32-bit row numbers that a check has kept of some indices, once `base` is set to them.
inline IndexArray as_kept_rows(const IndexArray& indices, std::int64_t entries, std::int64_t rows) {
  IndexArray kept;
  kept.present = true;
  kept.dtype = rows <= std::numeric_limits<std::int32_t>::max() ? DType::kInt32 : DType::kUInt32;
  kept.bounds = indices.may_drop() ? Bounds::kDrop : Bounds::kRaise;
  kept.entries.append(entries, sizeof(std::uint32_t));
  kept.limits[0] = rows;
  return kept;
}

/// How the elements of a row lie.
enum class Layout : std::uint8_t {
  kDense,
  kAlternate,    ///< Every second element, or one element repeated.
  kColumnMajor,  ///< Far apart, with those of the next row beside them.
  kStepped,
  kUneven,  ///< No one stride leads from row to row, or from column to column.
};

inline Layout layout_of(const Matrix& matrix, std::int64_t item_bytes) {
  if (matrix.has_dense_rows(item_bytes)) return Layout::kDense;
  if (!matrix.is_linear()) return Layout::kUneven;
  if (matrix.rows.stride() == item_bytes) return Layout::kColumnMajor;
  const std::int64_t step = matrix.columns.stride();
  return step == 0 || step == 2 * item_bytes ? Layout::kAlternate : Layout::kStepped;
}

/// Whether a stream can fold in the output itself.
inline bool out_holds_partials(const Problem& problem) {
  return problem.fold.partial_dtype() == problem.fold.out_dtype();
}

inline std::int64_t out_rows(const Problem& problem) {
  const bool is_per_entry = problem.family == Family::kDot || problem.softmax == Softmax::kShares;
  return is_per_entry ? problem.entries : problem.rows;
}

/// Whether the outputs need more than their contributions written.
inline bool needs_start(const Problem& problem, const IndexStats& stats) {
  if (problem.softmax == Softmax::kShares) return problem.may_drop();
  if (problem.start == Start::kZero) return !stats.out_is_zeroed;
  return problem.start != Start::kInPlace || problem.finds_positions;
}

/// Whether a fold in another order than the input's must know each entry's position. Otherwise its
/// source row is enough.
inline bool needs_positions(const Problem& problem) {
  return !problem.sources.present || problem.finds_positions ||
         problem.fold.reduction == Reduction::kWeightedAdd;
}

/// Whether one pass folds all heads. Otherwise each takes a pass, and has a divisor of its own.
inline bool folds_heads_together(const Problem& problem) {
  return problem.fold.reduction == Reduction::kWeightedAdd && problem.heads > 1 &&
         problem.divisor == Divisor::kNone;
}

/// A long segment is folded in pieces of this many entries. Where results are wider than values
/// and there are no runs to respect, longer pieces keep them within the scratch bound.
inline std::int64_t piece_length(const Problem& problem) {
  const Fold fold = problem.fold;
  const bool widens =
      item_size(fold.out_dtype()) > item_size(fold.dtype) || problem.finds_positions;
  return widens && !fold.folds_in_runs() ? 4 * kRunLength : kRunLength;
}

}  // namespace strew::plan
