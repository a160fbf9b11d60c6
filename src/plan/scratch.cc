#include "plan/scratch.h"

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

void lay_out_stream(const Problem& problem, const Schedule& schedule, ScratchLayout& layout) {
  const int tables = schedule.has_copies() ? schedule.row_parts : 1;
  if (schedule.keeps_rows) reserve(layout, &ScratchLayout::kept_rows, 1, problem.entries, 4);
  if (const int in_scratch = schedule.shadows ? tables : tables - 1; in_scratch > 0) {
    reserve(layout, &ScratchLayout::tables, in_scratch, problem.rows, partial_row_bytes(problem));
  }
  if (problem.divisor != Divisor::kNone) {
    reserve(layout, &ScratchLayout::row_counts, tables * schedule.column_parts, problem.rows, 4);
  }
  if (schedule.run_guard == RunGuard::kCounters) {
    reserve(layout, &ScratchLayout::run_counts, schedule.column_parts, problem.rows, 1);
    const std::int64_t totals = most_run_totals(problem);
    // The first column part is the widest.
    const std::int64_t width = tile_of(problem, schedule, {}, 0).columns.size();
    const std::int64_t values = times(totals, width * problem.partial_item_bytes());
    reserve(layout, &ScratchLayout::run_totals, schedule.tiles(), 1,
            4 * run_total_slots(totals) + totals * std::int64_t{sizeof(RunTotal)} + values);
  }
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
  const std::int64_t piece = piece_length(problem.fold);
  if (problem.entries > (schedule.row_parts > 1 ? piece : kBlock)) {
    const std::int64_t pieces = problem.entries / piece;
    reserve(layout, &ScratchLayout::long_segments, 1, pieces + schedule.row_parts, 8);
    if (problem.fold.reduction != Reduction::kUpdate) {
      reserve(layout, &ScratchLayout::slots, 1, 2 * pieces + 1, partial_row_bytes(problem));
    }
    if (problem.fold.reduction == Reduction::kWeightedAdd) {
      reserve(layout, &ScratchLayout::weight_slots, 1, 2 * pieces + 1,
              weight_slot_bytes(problem, schedule));
    }
  }
  if (needs_packing(problem)) {
    const std::int64_t all = times(std::min(problem.entries, kBlock), partial_row_bytes(problem));
    reserve(layout, &ScratchLayout::packs, 2 * schedule.tiles(), 1,
            std::min(all, kTuning.pack_bytes));
  }
}

}  // namespace

bool needs_packing(const Problem& problem) {
  if (problem.fold.reduction == Reduction::kUpdate) return false;
  const std::int64_t item = problem.out_item_bytes();
  return needs_wide_ids(problem) || !problem.source.has_dense_rows(problem.source_item_bytes()) ||
         !problem.out.has_dense_rows(item) ||
         (problem.start == Start::kData && !problem.data.has_dense_rows(item));
}

void lay_out_scratch(const Problem& problem, Schedule& schedule) {
  ScratchLayout& layout = schedule.scratch;
  if (schedule.run_guard == RunGuard::kProof) {
    reserve(layout, &ScratchLayout::proof_counts, schedule.check_workers, proof_buckets(problem),
            1);
  }
  if (schedule.method == Method::kStream) {
    lay_out_stream(problem, schedule, layout);
  } else if (schedule.method == Method::kSegments) {
    lay_out_segments(problem, schedule, layout);
  } else if (schedule.method == Method::kLastWriter) {
    reserve(layout, &ScratchLayout::tables, schedule.row_parts, problem.rows, 4);
  }
}

double scratch_limit(const Problem& problem, int workers) {
  const auto row_bytes = static_cast<double>(problem.columns * problem.source_item_bytes());
  return static_cast<double>(problem.entries) * (32 + 0.02 * row_bytes) +
         workers * double{16 << 20};
}

}  // namespace strew::plan
