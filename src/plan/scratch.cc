#include "plan/scratch.h"

#include "plan/softmax_tables.h"
#include "plan/tuning.h"

namespace strew::plan {
namespace {

constexpr std::int64_t kAlignment = 64;
/// More than any machine has, and small enough that sums of it do not overflow.
constexpr std::int64_t kTooMuch = std::int64_t{1} << 58;

std::int64_t times(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kTooMuch : std::min(product, kTooMuch);
}

void reserve(ScratchLayout& layout, Region ScratchLayout::*region, std::int64_t pieces,
             std::int64_t items, std::int64_t item_bytes) {
  const std::int64_t piece_bytes = round_up(times(items, item_bytes), kAlignment);
  layout.*region = {layout.bytes, piece_bytes};
  layout.bytes += times(pieces, piece_bytes);
}

void lay_out_relays(const Problem& problem, const Schedule& schedule, ScratchLayout& layout) {
  const int relays = schedule.row_parts - 1;
  const std::int64_t entries = ceil_div(problem.entries, schedule.row_parts);
  // Each list is written one place past its end.
  const std::int64_t heads = std::min(entries, times(problem.rows, kRunLength)) + 1;
  const std::int64_t runs = entries / kRunLength + 1;
  reserve(layout, &ScratchLayout::earlier_counts, relays * slices_per_share(schedule), 1,
          4 * problem.rows + kTileGap);
  reserve(layout, &ScratchLayout::relay_sizes, relays, 1, sizeof(RelaySizes));
  reserve(layout, &ScratchLayout::head_states, relays, problem.rows, 2);
  reserve(layout, &ScratchLayout::head_lists, 2 * relays, heads, 4);
  reserve(layout, &ScratchLayout::run_rows, relays, runs, 4);
  reserve(layout, &ScratchLayout::run_values, relays, runs, partial_row_bytes(problem));
}

void lay_out_softmax_tables(const Problem& problem, const Schedule& schedule,
                            ScratchLayout& layout) {
  reserve(layout, &ScratchLayout::kept_rows, 1, problem.entries, 4);
  reserve(layout, &ScratchLayout::maxima, 1, problem.rows,
          problem.columns * problem.source_item_bytes());
  reserve(layout, &ScratchLayout::sums, 1, problem.rows, partial_row_bytes(problem));
  if (!out_holds_terms(problem))
    reserve(layout, &ScratchLayout::terms, 1, problem.entries, partial_row_bytes(problem));
  reserve(layout, &ScratchLayout::packs, schedule.row_parts, 1, kTuning.softmax_part_bytes);
  reserve(layout, &ScratchLayout::inner, 1, 1, schedule.inner_scratch);
}

void lay_out_stream(const Problem& problem, const Schedule& schedule, ScratchLayout& layout) {
  const int tables = schedule.has_copies() ? schedule.row_parts : 1;
  const std::int64_t gaps = kTileGap * (schedule.has_copies() ? 1 : schedule.tiles());
  if (schedule.shadows || schedule.has_copies()) {
    reserve(layout, &ScratchLayout::tables, schedule.shadows ? tables : tables - 1, 1,
            times(problem.rows, partial_row_bytes(problem)) + gaps);
  }
  if (schedule.packs_source) {
    reserve(layout, &ScratchLayout::packs, schedule.tiles(), 1,
            stream_pack_bytes(problem, schedule));
  }
  if (problem.divisor != Divisor::kNone) {
    reserve(layout, &ScratchLayout::row_counts, tables * schedule.column_parts, 1,
            4 * problem.rows + gaps);
  }
  if (schedule.fills_empty_rows && !problem.finds_positions) {
    reserve(layout, &ScratchLayout::row_marks, tables * schedule.column_parts, 1,
            problem.rows + gaps);
  }
  if (schedule.run_guard == RunGuard::kCounters) {
    reserve(layout, &ScratchLayout::run_counts, tables * schedule.column_parts, 1,
            problem.rows + gaps);
    const std::int64_t totals = most_run_totals(problem);
    const std::int64_t values =
        times(totals, widest_tile(problem, schedule) * problem.partial_item_bytes());
    reserve(layout, &ScratchLayout::run_totals, schedule.tiles() / tables, 1,
            4 * run_total_slots(totals) + totals * std::int64_t{sizeof(RunTotal)} + values);
  }
}

void lay_out_packs(const Problem& problem, const Schedule& schedule, ScratchLayout& layout) {
  if (!needs_packing(problem)) return;
  const std::int64_t item_bytes = problem.finds_positions ? 8 : problem.partial_item_bytes();
  const std::int64_t all = times(std::min(problem.entries, kBlock) * item_bytes, problem.columns);
  const int packs = problem.softmax == Softmax::kNone ? kFoldPacks : kSoftmaxPacks;
  // Packs a whole number of pages apart would meet in the same sets of the first cache.
  constexpr std::int64_t kStagger = 5 * kCacheLine;
  reserve(layout, &ScratchLayout::packs, packs * schedule.tiles(), 1,
          std::min(all, kTuning.pack_bytes + kStagger));
  layout.bytes += kCacheLine;  // Kernels may read a vector past the weights in a pack.
}

void lay_out_segments(const Problem& problem, const Schedule& schedule, ScratchLayout& layout) {
  if (schedule.sort_workers > 0) {
    const int buffers = schedule.digit_bits > 0 ? 2 : 1;
    reserve(layout, &ScratchLayout::pairs, buffers, problem.entries,
            needs_wide_ids(problem) ? 16 : 8);
    // One more than the digits, for the number of entries that the worker holds.
    reserve(layout, &ScratchLayout::digit_counts, schedule.sort_workers,
            (1 << schedule.digit_bits) + 1, 8);
  }
  reserve(layout, &ScratchLayout::cuts, 1, schedule.row_parts + 1, sizeof(Cut));
  const std::int64_t piece = piece_length(problem);
  if (problem.entries > (schedule.row_parts > 1 ? piece : kBlock)) {
    const std::int64_t pieces = problem.entries / piece;
    reserve(layout, &ScratchLayout::long_segments, 1, pieces + schedule.row_parts, 8);
    if (problem.fold.reduction != Reduction::kUpdate) {
      reserve(layout, &ScratchLayout::slots, 1, 2 * pieces + 1, partial_row_bytes(problem));
    }
    if (problem.fold.reduction == Reduction::kWeightedAdd) {
      reserve(layout, &ScratchLayout::side_slots, 1, 2 * pieces + 1,
              weight_slot_bytes(problem, schedule));
    } else if (problem.finds_positions) {
      reserve(layout, &ScratchLayout::side_slots, 1, 2 * pieces + 1, 8 * problem.columns);
    } else if (problem.softmax != Softmax::kNone) {
      reserve(layout, &ScratchLayout::maxima, 1, pieces,
              problem.columns * problem.source_item_bytes());
    }
  }
  lay_out_packs(problem, schedule, layout);
}

}  // namespace

std::int64_t stream_pack_bytes(const Problem& problem, const Schedule& schedule) {
  const std::int64_t item_bytes = problem.source_item_bytes();
  const std::int64_t row_bytes = widest_tile(problem, schedule) * item_bytes;
  // Of a column-major source, enough rows to use several whole cache lines of each column.
  constexpr std::int64_t kColumnBytes = 256;
  std::int64_t rows = ceil_div(kTuning.stream_pack_bytes, row_bytes);
  if (layout_of(problem.source, item_bytes) == Layout::kColumnMajor) {
    rows = std::max(rows, std::min(kColumnBytes / item_bytes,
                                   ceil_div(kTuning.most_strip_bytes / 2, row_bytes)));
  }
  return std::min({rows, problem.entries, kBlock}) * row_bytes;
}

bool needs_packing(const Problem& problem) {
  if (problem.fold.reduction == Reduction::kUpdate) return false;
  const std::int64_t item = problem.out_item_bytes();
  const bool reads_data = problem.start == Start::kData || problem.family == Family::kDot;
  return needs_wide_ids(problem) || problem.softmax != Softmax::kNone ||
         folds_heads_together(problem) ||
         (problem.finds_positions && !problem.positions.has_dense_rows(8)) ||
         !problem.source.has_dense_rows(problem.source_item_bytes()) ||
         !problem.out.has_dense_rows(item) || (reads_data && !problem.data.has_dense_rows(item));
}

void lay_out_scratch(const Problem& problem, Schedule& schedule) {
  ScratchLayout& layout = schedule.scratch;
  if (schedule.run_guard == RunGuard::kProof) {
    reserve(layout, &ScratchLayout::proof_counts, schedule.check_workers, proof_buckets(problem),
            1);
  }
  if (schedule.keeps_rows) reserve(layout, &ScratchLayout::kept_rows, 1, problem.entries, 4);
  if (schedule.method == Method::kStream) {
    lay_out_stream(problem, schedule, layout);
    if (schedule.relays_runs()) lay_out_relays(problem, schedule, layout);
  } else if (schedule.method == Method::kSoftmaxTables) {
    lay_out_softmax_tables(problem, schedule, layout);
  } else if (schedule.method == Method::kSegments) {
    lay_out_segments(problem, schedule, layout);
  } else if (schedule.method == Method::kDot) {
    lay_out_packs(problem, schedule, layout);
  } else if (schedule.method == Method::kBatches) {
    reserve(layout, &ScratchLayout::inner, schedule.column_parts, 1, schedule.inner_scratch);
  } else if (schedule.method == Method::kLastWriter) {
    reserve(layout, &ScratchLayout::tables, schedule.row_parts, problem.rows, 4);
  } else if ((schedule.bypasses_caches || schedule.transposes_out) &&
             widest_tile(problem, schedule) * problem.out_item_bytes() <
                 kTuning.least_unpacked_row_bytes) {
    reserve(layout, &ScratchLayout::packs, schedule.tiles(), 1, kTuning.pack_bytes / 2);
  }
  if (schedule.strip_columns > 0) {
    reserve(layout, &ScratchLayout::strips, schedule.tiles(), problem.source_rows,
            schedule.strip_columns * problem.source_item_bytes());
  }
}

double scratch_limit(const Problem& problem, int workers) {
  const auto row_bytes = static_cast<double>(problem.columns * problem.source_item_bytes());
  return static_cast<double>(problem.entries) * (32 + 0.02 * row_bytes) +
         workers * double{16 << 20};
}

}  // namespace strew::plan
