// From a strategy and a grid to all that its executor needs to know.

#include "plan/cost.h"
#include "plan/planner.h"
#include "plan/scratch.h"
#include "plan/tuning.h"

namespace strew::plan {
namespace {

constexpr std::int64_t kCacheLine = 64;

bool table_is_small(const Problem& problem) {
  return problem.rows <= kTuning.most_rows_per_entry * problem.entries;
}

bool out_holds_partials(const Problem& problem) {
  return problem.fold.partial_dtype() == problem.fold.out_dtype();
}

bool tables_have_dense_rows(const Problem& problem) {
  const std::int64_t item = problem.out_item_bytes();
  return problem.out.has_dense_rows(item) &&
         (problem.start != Start::kData || problem.data.has_dense_rows(item));
}

RunGuard run_guard(const Request& request) {
  const Problem& problem = request.problem;
  if (!problem.fold.folds_in_runs() || problem.entries <= kRunLength) return RunGuard::kNone;
  // Counters are the cheaper while they fit a near cache, and the proof needs few duplicates.
  const bool counters_are_cheap =
      problem.rows <= 4 * problem.entries &&
      (problem.rows <= request.machine.l2_bytes / 2 || problem.rows <= problem.entries / 4);
  return counters_are_cheap || request.stats.has_long_row ? RunGuard::kCounters : RunGuard::kProof;
}

bool can_stream(const Request& request) {
  const Problem& problem = request.problem;
  if (problem.family == Family::kGather || problem.fold.reduction == Reduction::kWeightedAdd ||
      needs_wide_ids(problem) || !problem.out.is_linear() || !problem.source.is_linear()) {
    return false;
  }
  if (!out_holds_partials(problem) || problem.divisor != Divisor::kNone) {
    return tables_have_dense_rows(problem) && table_is_small(problem);
  }
  return table_is_small(problem) || run_guard(request) != RunGuard::kCounters;
}

/// How many rows ahead to prefetch, among `rows` of `row_bytes` that are visited in no order.
int prefetch_depth(const Machine& machine, std::int64_t rows, std::int64_t row_bytes) {
  if (rows * row_bytes <= machine.l2_bytes / 2 || row_bytes > kTuning.widest_prefetched_row)
    return 0;
  return static_cast<int>(std::clamp<std::int64_t>(kTuning.prefetch_bytes / row_bytes,
                                                   kTuning.least_prefetch, kTuning.most_prefetch));
}

void arrange_stream(const Request& request, Schedule& schedule) {
  const Problem& problem = request.problem;
  const bool starts = needs_start(problem, request.stats);
  schedule.run_guard = run_guard(request);
  // Every tile meets all of a single block before it writes.
  const bool must_check = !problem.out_is_fresh && problem.bounds() != Bounds::kDrop &&
                          (starts || problem.entries > kBlock || schedule.has_copies());
  schedule.shadows = !out_holds_partials(problem) ||
                     (must_check && schedule.run_guard != RunGuard::kProof &&
                      tables_have_dense_rows(problem) && shadow_beats_check(request));
  if (schedule.run_guard == RunGuard::kProof || (must_check && !schedule.shadows)) {
    schedule.check_workers = check_workers(request);
    const std::int64_t tuple_bytes = problem.targets.depth * item_size(problem.targets.dtype);
    schedule.keeps_rows =
        problem.entries > kBlock && tuple_bytes * schedule.tiles() > 8 && !schedule.has_copies();
  }
  if (starts && !schedule.shadows) schedule.start_workers = start_workers(request);
  if (schedule.shadows || schedule.has_copies() || problem.divisor != Divisor::kNone) {
    schedule.finish_workers = finish_workers(request, schedule);
  }
  if (!request.stats.sorted) {
    schedule.table_prefetch =
        prefetch_depth(request.machine, problem.rows, partial_row_bytes(problem));
  }
}

void arrange_sort(const Request& request, Schedule& schedule) {
  const std::int64_t entries = request.problem.entries;
  schedule.sort_workers = 1;
  if (entries <= kTuning.insertion_sort_entries) return;
  schedule.sort_workers = sort_workers(request, schedule.tiles());
  const auto per_worker = static_cast<std::uint64_t>(entries / schedule.sort_workers);
  const int widest =
      std::clamp(static_cast<int>(std::bit_width(per_worker)) - 1, 4, kTuning.most_digit_bits);
  const int bits = std::max(key_bits(request.problem), 1);
  schedule.digit_bits = static_cast<int>(ceil_div(bits, ceil_div(bits, widest)));
}

void arrange_segments(const Request& request, Schedule& schedule) {
  const Problem& problem = request.problem;
  schedule.trusts_order = request.stats.sorted;
  if (!schedule.trusts_order) {
    arrange_sort(request, schedule);
  } else if (!problem.out_is_fresh) {
    schedule.check_workers = check_workers(request);
  }
  // Tiles start the empty rows between their segments, unless those are most of the work.
  if (needs_start(problem, request.stats) &&
      2 * touched_rows(request) < static_cast<double>(problem.rows)) {
    schedule.start_workers = start_workers(request);
  }
  if (problem.start != Start::kZero) {
    schedule.table_prefetch =
        prefetch_depth(request.machine, problem.rows, problem.columns * problem.out_item_bytes());
  }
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

  const std::int64_t row_bytes = problem.columns * problem.source_item_bytes();
  const bool reads_sources_in_order =
      !problem.sources.present &&
      (method == Method::kSegments ? request.stats.sorted
                                   : method != Method::kLastWriter && schedule.column_parts == 1 &&
                                         (!schedule.owns_rows() || row_bytes < kCacheLine));
  if (!reads_sources_in_order && strategy != Strategy::kFullLoad) {
    schedule.source_prefetch = prefetch_depth(request.machine, problem.source_rows, row_bytes);
  }

  if (method == Method::kStream) {
    arrange_stream(request, schedule);
  } else if (method == Method::kSegments) {
    arrange_segments(request, schedule);
  } else if (method == Method::kLastWriter) {
    if (needs_start(problem, request.stats)) schedule.start_workers = start_workers(request);
  } else if (!problem.out_is_fresh && problem.bounds() != Bounds::kDrop &&
             (problem.entries > kBlock || schedule.row_parts > 1)) {
    schedule.check_workers = check_workers(request);
  }
  lay_out_scratch(problem, schedule);
  return schedule;
}

bool is_within_limit(const Request& request, const Schedule& schedule) {
  return static_cast<double>(schedule.scratch.bytes) <
         scratch_limit(request.problem, request.machine.cores);
}

}  // namespace

bool can_serve(const Request& request, Strategy strategy) {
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
      if (!can_stream(request)) return false;
      break;
    case Strategy::kPrivateCopies:
      if (problem.fold.folds_in_runs() || !can_stream(request) || !table_is_small(problem)) {
        return false;
      }
      break;
    default:
      return false;
  }
  return is_within_limit(request, arrange(request, strategy, request.machine.cores, 1));
}

Schedule arrange(const Request& request, Strategy strategy, int row_parts, int column_parts) {
  Schedule schedule =
      arrange_method(request, strategy, method_of(request, strategy), row_parts, column_parts);
  if (strategy == Strategy::kSplitByColumn && !is_within_limit(request, schedule)) {
    schedule = arrange_method(request, strategy, Method::kSegments, row_parts, column_parts);
  }
  return schedule;
}

int most_column_parts(const Problem& problem, int workers, std::int64_t least_block_bytes) {
  const std::int64_t least_columns = ceil_div(least_block_bytes, problem.source_item_bytes());
  auto parts =
      static_cast<int>(std::clamp<std::int64_t>(problem.columns / least_columns, 1, workers));
  while (workers % parts != 0) --parts;
  return parts;
}

Tile tile_of(const Problem& problem, const Schedule& schedule, const IndexStats& stats, int index) {
  Tile tile = {index, {0, problem.entries}, {0, problem.rows}, {0, problem.columns}};
  if (schedule.tiles() == 1) return tile;

  // Where they can, column parts meet between cache lines.
  const std::int64_t line = kCacheLine / problem.out_item_bytes();
  const std::int64_t unit = problem.columns >= line * schedule.column_parts ? line : 1;
  const Range units =
      share(ceil_div(problem.columns, unit), schedule.column_parts, index % schedule.column_parts);
  tile.columns = {units.begin * unit, std::min(units.end * unit, problem.columns)};

  const int parts = schedule.row_parts;
  const int part = index / schedule.column_parts;
  if (!schedule.owns_rows()) {
    tile.entries = share(problem.entries, parts, part);
  } else if (stats.samples < 2 * parts) {
    tile.rows = share(problem.rows, parts, part);
  } else {
    if (part > 0) tile.rows.begin = stats.sampled_rows[stats.samples * part / parts];
    if (part + 1 < parts) tile.rows.end = stats.sampled_rows[stats.samples * (part + 1) / parts];
  }
  return tile;
}

}  // namespace strew::plan
