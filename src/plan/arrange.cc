// From a strategy and a grid to all that its executor needs to know.

#include "core/rules.h"
#include "plan/cost.h"
#include "plan/planner.h"
#include "plan/scratch.h"
#include "plan/tuning.h"

namespace strew::plan {
namespace {

bool table_is_small(const Problem& problem) {
  return problem.rows <= kTuning.most_rows_per_entry * problem.entries;
}

bool tables_have_dense_rows(const Problem& problem) {
  const std::int64_t item = problem.out_item_bytes();
  return problem.out.has_dense_rows(item) &&
         (problem.start != Start::kData || problem.data.has_dense_rows(item));
}

RunGuard run_guard(const Request& request) {
  const Problem& problem = request.problem;
  if (!problem.fold.folds_in_runs() || problem.longest_row() <= kRunLength) return RunGuard::kNone;
  // Counters are the cheaper while they fit a near cache, and the proof needs few duplicates.
  const bool counters_are_cheap =
      problem.rows <= 4 * problem.entries &&
      (problem.rows / problem.entry_shape.tables <= request.machine.l2_bytes / 2 ||
       problem.rows <= problem.entries / 4);
  return counters_are_cheap || request.stats.has_long_row ? RunGuard::kCounters : RunGuard::kProof;
}

/// Whether a row that no entry meets gets another value than it started from.
bool fills_empty_rows(const Problem& problem) {
  return problem.start == Start::kIdentity && problem.fill != identity_pattern(problem.fold);
}

bool can_stream(const Request& request) {
  const Problem& problem = request.problem;
  if (problem.family == Family::kGather || problem.fold.reduction == Reduction::kWeightedAdd ||
      needs_wide_ids(problem) || !problem.out.is_linear() || !problem.source.is_linear()) {
    return false;
  }
  if (problem.softmax != Softmax::kNone) return false;
  if (problem.finds_positions) return !problem.sources.present && problem.positions.is_linear();
  if (!out_holds_partials(problem) || problem.divisor != Divisor::kNone ||
      fills_empty_rows(problem)) {
    return tables_have_dense_rows(problem) && table_is_small(problem);
  }
  return table_is_small(problem) || run_guard(request) != RunGuard::kCounters;
}

/// How many rows ahead to prefetch, among `rows` of `row_bytes` that are visited in no order.
int prefetch_depth(const Machine& machine, std::int64_t rows, std::int64_t row_bytes) {
  if (rows * row_bytes <= machine.l2_bytes / 2) return 0;
  return static_cast<int>(std::clamp<std::int64_t>(kTuning.prefetch_bytes / row_bytes,
                                                   kTuning.least_prefetch, kTuning.most_prefetch));
}

/// A stream takes a row whole, so the hardware's prefetcher has time to follow a wide one.
int stream_prefetch_depth(const Machine& machine, std::int64_t rows, std::int64_t row_bytes) {
  return row_bytes > kTuning.widest_prefetched_row ? 0 : prefetch_depth(machine, rows, row_bytes);
}

/// A fold takes its source rows eight vectors at a time.
int fold_prefetch_depth(const Request& request, const Schedule& schedule) {
  const Problem& problem = request.problem;
  const Machine& machine = request.machine;
  const std::int64_t row_bytes = widest_tile(problem, schedule) * problem.source_item_bytes();
  const std::int64_t strip_bytes = std::min(
      row_bytes, ceil_div(8 * std::int64_t{machine.vector_bytes} * problem.source_item_bytes(),
                          problem.partial_item_bytes()));
  const int depth =
      prefetch_depth(machine, problem.source_rows * row_bytes / strip_bytes, strip_bytes);
  if (problem.entries / problem.rows >= depth && problem.fold.reduction != Reduction::kUpdate)
    return depth;
  // Short segments prefetch the rows of later ones, whole, which must stay cached until their turn.
  const std::int64_t cached = machine.l2_bytes / 4 / row_bytes;
  return 4 * cached < kTuning.least_prefetch
             ? 0
             : static_cast<int>(std::min<std::int64_t>(
                   depth, std::max<std::int64_t>(cached, kTuning.least_prefetch)));
}

bool stream_packs_source(const Problem& problem, const Schedule& schedule) {
  const Layout layout = layout_of(problem.source, problem.source_item_bytes());
  if (layout == Layout::kDense) return false;
  // A copy is as quick straight into the table, unless it transposes.
  if (problem.fold.reduction == Reduction::kUpdate && layout != Layout::kColumnMajor) return false;
  return widest_tile(problem, schedule) >= kTuning.least_packed_columns &&
         stream_pack_bytes(problem, schedule) <= kTuning.most_strip_bytes;
}

bool shadow_is_wanted(const Request& request, const Schedule& schedule, bool must_check) {
  const Problem& problem = request.problem;
  if (problem.finds_positions) return false;
  const bool saves_check = must_check && schedule.run_guard != RunGuard::kProof;
  const bool has_reason =
      saves_check || schedule.tiles() > 1 || !problem.out.has_dense_rows(problem.out_item_bytes());
  if (!has_reason || !table_is_small(problem)) return false;
  const int tables = schedule.has_copies() ? schedule.row_parts : 1;
  const double bytes = tables * static_cast<double>(problem.rows * partial_row_bytes(problem));
  return bytes < kTuning.most_shadow_bytes &&
         2 * bytes < scratch_limit(problem, request.machine.cores) &&
         shadow_pays(request, schedule, saves_check);
}

/// Whether `readers` would rather read 32-bit row numbers than the indices once more.
bool rows_are_worth_keeping(const Problem& problem, const IndexArray& indices, int readers) {
  return problem.entries > kBlock && !needs_wide_ids(problem) && indices.present &&
         indices.depth * item_size(indices.dtype) * readers > 8;
}

void arrange_stream(const Request& request, Schedule& schedule) {
  const auto& [problem, machine, stats] = request;
  const bool starts = needs_start(problem, stats);
  const bool relays = schedule.has_copies() && problem.fold.folds_in_runs();
  schedule.run_guard = relays ? RunGuard::kCounters : run_guard(request);
  schedule.packs_source = !problem.finds_positions && stream_packs_source(problem, schedule);
  schedule.fills_empty_rows = fills_empty_rows(problem);
  // Every tile meets all of a single block before it writes.
  const bool must_check =
      !problem.out_is_fresh && problem.may_fail() &&
      (starts || problem.entries > kBlock || schedule.has_copies() || schedule.owns_tables);
  schedule.shadows =
      !out_holds_partials(problem) || shadow_is_wanted(request, schedule, must_check);
  const bool has_dense_table =
      schedule.shadows || problem.out.has_dense_rows(problem.out_item_bytes());
  schedule.packs_source &= has_dense_table;
  schedule.peels_hot_row = stats.hot_share >= kTuning.least_peeled_share && has_dense_table &&
                           problem.fold.reduction != Reduction::kUpdate &&
                           !problem.finds_positions &&
                           problem.source.has_dense_rows(problem.source_item_bytes());
  if (schedule.run_guard == RunGuard::kProof || (must_check && !schedule.shadows)) {
    schedule.check_workers = check_workers(request);
    schedule.keeps_rows = !schedule.has_copies() &&
                          rows_are_worth_keeping(problem, problem.targets,
                                                 schedule.owns_tables ? 1 : schedule.tiles());
  }
  if (starts && !schedule.shadows) schedule.start_workers = start_workers(request);
  if (schedule.has_copies()) schedule.merge_workers = merge_workers(request, schedule);
  if (!stats.sorted) {
    schedule.table_prefetch = stream_prefetch_depth(
        machine, problem.rows / problem.entry_shape.tables,
        partial_row_bytes(problem) + (problem.finds_positions ? 8 * problem.columns : 0));
  }
}

/// The columns of a dense strip of the source, or 0 if tiles read the source in place.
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
  const IndexStats& stats = request.stats;
  schedule.uses_groups = stats.grouped;
  schedule.trusts_order = stats.sorted && !stats.grouped;
  if (stats.grouped) {
    // The fold does not meet the sources of entries that the Groups dropped.
    const bool is_unchecked = problem.sources.present && !problem.sources.grouping;
    if (is_unchecked && (!problem.out_is_fresh || problem.targets.may_drop())) {
      schedule.check_workers = check_workers(request);
    }
  } else if (!stats.sorted) {
    arrange_sort(request, schedule);
  } else if (!problem.out_is_fresh) {
    schedule.check_workers = check_workers(request);
  }
  if ((problem.sources.present || !stats.sorted) && problem.fold.reduction != Reduction::kUpdate &&
      problem.softmax == Softmax::kNone) {
    schedule.strip_columns = strip_columns(request, schedule);
  }
  // Tiles start the empty rows between their segments, unless those are most of the work or are
  // best transposed.
  const bool transposes = problem.start == Start::kData &&
                          layout_of(problem.data, problem.out_item_bytes()) == Layout::kColumnMajor;
  if (needs_start(problem, request.stats) &&
      (transposes || problem.softmax == Softmax::kShares ||
       2 * touched_rows(request) < static_cast<double>(problem.rows))) {
    schedule.start_workers = start_workers(request);
  }
  if (schedule.row_parts > 1 && request.stats.skew > kTuning.most_even_skew) {
    schedule.row_weight = row_weight(request, schedule);
  }
  if (problem.start == Start::kData || problem.start == Start::kInPlace) {
    schedule.table_prefetch = stream_prefetch_depth(request.machine, problem.rows,
                                                    problem.columns * problem.out_item_bytes());
  }
}

bool lookahead_pays(const Request& request) {
  return request.problem.entries > kBlock &&
         work_bytes(request.problem) > static_cast<double>(request.machine.l3_bytes);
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

/// The border between rows that is nearest to a position in the sample.
std::int64_t row_cut(const IndexStats& stats, int position) {
  const std::int64_t* sample = stats.sampled_rows.data() + position;
  const auto [first, end] = std::equal_range(stats.sampled_rows.data(),
                                             stats.sampled_rows.data() + stats.samples, *sample);
  return *sample + (sample - first > end - sample ? 1 : 0);
}

}  // namespace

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

Schedule grouping_schedule(const Request& request) {
  Schedule schedule = {.method = Method::kSegments, .row_parts = request.machine.cores};
  arrange_sort(request, schedule);
  lay_out_scratch(request.problem, schedule);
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
  std::int64_t unit = problem.columns >= line * schedule.column_parts ? line : 1;
  if (schedule.method == Method::kBatches) unit = problem.columns / problem.batches;
  const Range units =
      share(ceil_div(problem.columns, unit), schedule.column_parts, index % schedule.column_parts);
  tile.columns = {units.begin * unit, std::min(units.end * unit, problem.columns)};

  const int parts = schedule.row_parts;
  const int part = index / schedule.column_parts;
  if (!schedule.owns_rows()) {
    tile.entries = share(problem.entries, parts, part);
  } else if (schedule.owns_tables) {
    const std::int64_t tables = problem.entry_shape.tables;
    const auto [first, end] = share(tables, parts, part);
    tile.entries = {problem.entries / tables * first, problem.entries / tables * end};
    tile.rows = {problem.rows / tables * first, problem.rows / tables * end};
  } else if (stats.samples < 2 * parts || stats.is_uniform) {
    tile.rows = share(problem.rows, parts, part);
  } else {
    if (part > 0) tile.rows.begin = row_cut(stats, stats.samples * part / parts);
    if (part + 1 < parts) tile.rows.end = row_cut(stats, stats.samples * (part + 1) / parts);
  }
  return tile;
}

}  // namespace strew::plan
