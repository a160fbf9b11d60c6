// From a strategy and a grid to all that its executor needs to know.

#include "plan/cost.h"
#include "plan/details.h"
#include "plan/scratch.h"

namespace strew::plan {
namespace {

void arrange_gather(const Request& request, Schedule& schedule) {
  const Problem& problem = request.problem;
  if (!problem.out_is_fresh && problem.may_fail() &&
      (problem.entries > kBlock || schedule.row_parts > 1)) {
    schedule.check_workers = check_workers(request);
    schedule.keeps_rows = rows_are_worth_keeping(problem, problem.sources, schedule.column_parts);
  }
  schedule.strip_columns = strip_columns(request, schedule);
  const std::int64_t tile_bytes = widest_tile(problem, schedule) * problem.out_item_bytes();
  schedule.transposes_out =
      layout_of(problem.out, problem.out_item_bytes()) == Layout::kColumnMajor &&
      tile_bytes >= kTransposedBytes && tile_bytes < kTuning.least_unpacked_row_bytes;
  // Fresh pages are in the cache already, where the kernel has cleared them.
  const std::int64_t row_bytes = problem.columns * problem.out_item_bytes();
  schedule.bypasses_caches =
      !problem.out_is_fresh &&
      problem.rows * row_bytes > kTuning.least_bypassed_caches * request.machine.l3_bytes &&
      problem.source.has_dense_rows(problem.source_item_bytes()) &&
      problem.out.has_dense_rows(problem.out_item_bytes()) &&
      (schedule.column_parts == 1
           ? problem.out.rows.stride() == row_bytes
           : row_bytes / schedule.column_parts >= 2 * kTuning.least_unpacked_row_bytes);
}

Method method_of(const Request& request, Strategy strategy) {
  const Problem& problem = request.problem;
  if (problem.family == Family::kGather) return Method::kGather;
  switch (strategy) {
    case Strategy::kPrivateCopies:
      return problem.fold.reduction == Reduction::kUpdate ? Method::kLastWriter : Method::kStream;
    case Strategy::kOwnedRows:
      return Method::kStream;
    case Strategy::kSplitByColumn:
      return can_stream(request) ? Method::kStream : Method::kSegments;
    default:
      return Method::kSegments;
  }
}

Schedule arrange_method(const Request& request, Strategy strategy, Method method, int row_parts,
                        int column_parts) {
  const Problem& problem = request.problem;
  Schedule schedule;
  schedule.strategy = strategy;
  schedule.method = method;
  const std::int64_t divisible = strategy == Strategy::kOwnedRows ? problem.rows : problem.entries;
  schedule.row_parts = static_cast<int>(std::min<std::int64_t>(row_parts, divisible));
  schedule.column_parts = static_cast<int>(std::min<std::int64_t>(column_parts, problem.columns));
  schedule.owns_tables = schedule.owns_rows() && problem.entry_shape.tables >= schedule.row_parts;

  const std::int64_t row_bytes = problem.columns * problem.source_item_bytes();
  const bool reads_sources_in_order =
      !problem.sources.present &&
      (method == Method::kSegments ? request.stats.sorted
                                   : method != Method::kLastWriter && schedule.column_parts == 1 &&
                                         (!schedule.picks_entries() || row_bytes < kCacheLine));
  // A fold's branches keep the hardware's prefetcher from reaching the rate of memory.
  const bool outruns_hardware = method == Method::kSegments && row_bytes >= kCacheLine &&
                                problem.source_rows * row_bytes > request.machine.l3_bytes;
  if ((!reads_sources_in_order || outruns_hardware) && strategy != Strategy::kFullLoad) {
    schedule.source_prefetch =
        method == Method::kSegments
            ? fold_prefetch_depth(request, schedule)
            : stream_prefetch_depth(request.machine, problem.source_rows, row_bytes);
  }

  schedule.looks_ahead = lookahead_pays(request);

  if (method == Method::kStream) {
    arrange_stream(request, schedule);
  } else if (method == Method::kSegments) {
    arrange_segments(request, schedule);
  } else if (method == Method::kLastWriter) {
    if (needs_start(problem, request.stats)) schedule.start_workers = start_workers(request);
  } else {
    arrange_gather(request, schedule);
  }
  schedule.writes_small_pages =
      request.stats.out_is_zeroed && !schedule.shadows && !schedule.has_copies() &&
      (method != Method::kStream || problem.divisor == Divisor::kNone) && small_pages_pay(request);
  lay_out_scratch(problem, schedule);
  return schedule;
}

}  // namespace

std::int64_t strip_columns(const Request& request, const Schedule& schedule) {
  const Problem& problem = request.problem;
  const std::int64_t item_bytes = problem.source_item_bytes();
  if (problem.source.has_dense_rows(item_bytes) || problem.source_rows == 0 ||
      problem.source_rows > kTuning.most_rows_per_entry * problem.entries ||
      !strips_pay(request, schedule)) {
    return 0;
  }
  // The contract allows 32 bytes per index, of which a sort takes 16.
  const std::int64_t most_bytes =
      kTuning.most_strip_bytes +
      (needs_wide_ids(problem) ? 0 : 12 * problem.entries / schedule.tiles());
  const std::int64_t column_bytes = problem.source_rows * item_bytes;
  const std::int64_t columns = widest_tile(problem, schedule);
  const std::int64_t cached = std::max(request.machine.l2_bytes / 2 / column_bytes,
                                       kTuning.least_strip_row_bytes / item_bytes);
  const std::int64_t most = std::min(most_bytes / column_bytes, cached);
  if (most < std::min(columns, kTuning.least_packed_columns)) return 0;
  return ceil_div(columns, ceil_div(columns, most));
}

bool is_within_limit(const Request& request, const Schedule& schedule) {
  return schedule.method == Method::kSegments || schedule.scratch.bytes == 0 ||
         static_cast<double>(schedule.scratch.bytes) <
             scratch_limit(request.problem, request.machine.cores);
}

bool applies(const Request& request, Strategy strategy) {
  const Problem& problem = request.problem;
  switch (strategy) {
    case Strategy::kFullLoad:
      return problem.family == Family::kSegment &&
             problem.source_rows * problem.columns * problem.source_item_bytes() <=
                 request.machine.l2_bytes;
    case Strategy::kGrid:
      return problem.family != Family::kScatter;
    case Strategy::kSplitByColumn:
      return true;
    case Strategy::kSplitByIndex:
      return problem.family == Family::kScatter;
    case Strategy::kOwnedRows:
      return can_stream(request);
    case Strategy::kPrivateCopies:
      return !problem.finds_positions && table_is_small(problem) && can_stream(request);
    default:
      return false;
  }
}

Schedule arrange(const Request& request, Strategy strategy, int row_parts, int column_parts) {
  Schedule schedule =
      arrange_method(request, strategy, method_of(request, strategy), row_parts, column_parts);
  if (strategy == Strategy::kSplitByColumn && !is_within_limit(request, schedule)) {
    schedule = arrange_method(request, strategy, Method::kSegments, row_parts, column_parts);
  }
  return schedule;
}

Schedule dot_schedule(const Request& request, Strategy forced) {
  const auto& [problem, machine, stats] = request;
  Schedule schedule = {.strategy = Strategy::kGrid,
                       .rule = "each worker multiplies the rows of its own entries",
                       .method = Method::kDot};
  const int workers =
      forced == Strategy::kGrid ? machine.cores : best_workers(dot_cost(request), machine.cores);
  schedule.row_parts = static_cast<int>(std::min<std::int64_t>(workers, problem.entries));
  if (!problem.out_is_fresh && problem.may_fail() &&
      (problem.entries > kBlock || schedule.row_parts > 1)) {
    schedule.check_workers = check_workers(request);
  }
  const std::int64_t row_bytes =
      std::max<std::int64_t>(problem.columns * problem.source_item_bytes(), 1);
  schedule.source_prefetch = stream_prefetch_depth(machine, problem.source_rows, 2 * row_bytes);
  schedule.table_prefetch = stream_prefetch_depth(machine, problem.rows, 2 * row_bytes);
  schedule.looks_ahead = lookahead_pays(request);
  lay_out_scratch(problem, schedule);
  return schedule;
}

}  // namespace strew::plan
