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

/// Method::kDirect takes at most this many entries, and as many segments.
inline constexpr std::int64_t kMostDirectEntries = 64;

/// Parts of a table in scratch that different tiles write lie this many bytes apart.
inline constexpr std::int64_t kTileGap = 256;

/// What a sample, or a failed attempt, has shown about the target rows.
struct IndexStats {
  static constexpr int kMostSamples = 256;

  bool sorted = false;        ///< Ascending and all in bounds, as far as is known.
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
  kNothing,     ///< No element gets a contribution.
  kDirect,      ///< One kernel call, for a few entries.
  kGather,      ///< Copies a source row to each output row.
  kStream,      ///< Applies entries to a table in input order.
  kLastWriter,  ///< Notes the last entry of each row, and copies only that.
  kSegments,    ///< Folds each row's entries together, in registers.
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
  Region tables;        ///< Per private table: partial results, or last writers.
  Region run_counts;    ///< Per column part.
  Region row_counts;    ///< For divisors; per column part or private table.
  Region run_totals;    ///< Per tile.
  Region pairs;         ///< The two buffers of the sort.
  Region digit_counts;  ///< Per sorting worker.
  Region cuts;
  Region long_segments;
  Region slots;         ///< Partial results of the pieces of long segments.
  Region weight_slots;  ///< The sums of their weights.
  Region packs;   ///< Per tile, and two in segments: rows that the kernels cannot reach in place.
  Region strips;  ///< Per tile.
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

  bool trusts_order = false;        ///< The segments are folded as the caller gave them.
  bool writes_small_pages = false;  ///< Most pages of the zeroed output stay untouched.
  bool looks_ahead = false;         ///< Kernels prefetch the indices of the next block.
  bool keeps_rows = false;          ///< The check leaves its row numbers for the fold.
  bool shadows = false;          ///< The stream goes into scratch, and the output is written last.
  bool packs_source = false;     ///< The stream makes strided source rows dense.
  bool peels_hot_row = false;    ///< The stream folds IndexStats::hot_row apart, in registers.
  bool bypasses_caches = false;  ///< The gather's output is too large to be worth caching.
  RunGuard run_guard = RunGuard::kNone;
  int digit_bits = 0;     ///< Per pass of the sort.
  double row_weight = 0;  ///< In equal shares of segments, a row counts as so many entries.
  int table_prefetch = 0;
  int source_prefetch = 0;
  std::int64_t strip_columns = 0;  ///< If not 0, tiles copy the source into dense strips.
  ScratchLayout scratch = {};

  int tiles() const { return row_parts * column_parts; }
  bool owns_rows() const { return strategy == Strategy::kOwnedRows && row_parts > 1; }
  /// Each row part streams into a table of its own.
  bool has_copies() const { return strategy == Strategy::kPrivateCopies && row_parts > 1; }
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

/// Whether the output needs more than its contributions written.
inline bool needs_start(const Problem& problem, const IndexStats& stats) {
  return problem.start == Start::kData || (problem.start == Start::kZero && !stats.out_is_zeroed);
}

/// A long segment is folded in pieces of this many entries. Sums that widen have no runs to
/// respect, and take longer pieces so that their partial results stay within the scratch bound.
inline std::int64_t piece_length(Fold fold) {
  const bool widens = item_size(fold.out_dtype()) > item_size(fold.dtype);
  return widens && !fold.folds_in_runs() ? 4 * kRunLength : kRunLength;
}

}  // namespace strew::plan
