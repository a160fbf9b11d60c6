// Chooses among the strategies.

#include "plan/planner.h"

#include "plan/batches.h"
#include "plan/cost.h"
#include "plan/scratch.h"
#include "plan/softmax_tables.h"
#include "plan/tuning.h"

namespace strew::plan {
namespace {

constexpr const char* kSmallCallRule = "a small call: one worker folds it";

bool is_small(const Problem& problem) {
  return work_bytes(problem) <= static_cast<double>(kTuning.small_call_bytes);
}

/// Estimates would take a good part of the time that they could save a small call, unless it goes
/// through a strided array element by element.
bool is_worth_estimating(const Problem& problem) {
  const bool is_dense = problem.out.has_dense_rows(problem.out_item_bytes()) &&
                        problem.source.has_dense_rows(problem.source_item_bytes());
  return !is_small(problem) ||
         (problem.entries > kRunLength &&
          2 * work_bytes(problem) > static_cast<double>(kTuning.small_call_bytes)) ||
         (!is_dense && problem.entries * problem.columns > kTuning.small_strided_elements);
}

/// The strategy that folds row by row, or copies for a gather.
Strategy row_strategy(const Problem& problem) {
  return problem.family == Family::kScatter ? Strategy::kSplitByIndex : Strategy::kGrid;
}

Schedule on_workers(const Request& request, Strategy strategy, int workers) {
  if (strategy == Strategy::kSplitByColumn && request.problem.batches >= std::max(workers, 2)) {
    return batched_schedule(request, workers);
  }
  return strategy == Strategy::kSplitByColumn ? arrange(request, strategy, 1, workers)
                                              : arrange(request, strategy, workers, 1);
}

const char* merit(const Schedule& schedule) {
  switch (schedule.method) {
    case Method::kGather:
      return "least estimated time: each tile copies its own part of the output";
    case Method::kLastWriter:
      return "least estimated time: many updates are overwritten, so only the last are copied";
    case Method::kSoftmaxTables:
      return "least estimated time: the maxima and sums are folded into tables, with no sort";
    case Method::kBatches:
      return "least estimated time: each batch is folded by itself, with its rows in place";
    case Method::kSegments:
      if (schedule.uses_groups) return "least estimated time: the Groups have sorted the entries";
      return schedule.sort_workers > 0
                 ? "least estimated time: after a sort, each output row is written once"
                 : "least estimated time: the rows come in order, so each is written once";
    default:
      if (schedule.relays_runs())
        return "least estimated time: rows are few, so each worker folds whole runs of them";
      if (schedule.has_copies())
        return "least estimated time: the table is small, and order cannot matter";
      if (schedule.owns_tables) return "least estimated time: each worker has tables of its own";
      if (schedule.owns_rows())
        return "least estimated time: scanning the indices costs less than a sort";
      return schedule.tiles() > 1 ? "least estimated time: rows are wide enough to share"
                                  : "least estimated time: one worker streams the entries in order";
  }
}

/// Whether each of `workers` could have cache lines of the source to itself.
bool columns_divide(const Problem& problem, int workers) {
  const std::int64_t item_bytes = problem.source_item_bytes();
  return workers == 1 || problem.columns * item_bytes >= workers * kCacheLine ||
         layout_of(problem.source, item_bytes) == Layout::kColumnMajor;
}

/// On many cores, a scan of all indices by every worker would hold them all for little gain.
bool mostly_rescans(const Request& request, const Schedule& schedule, double time) {
  const bool rescans = schedule.tiles() > 1 && schedule.method != Method::kBatches &&
                       (schedule.picks_entries() || schedule.row_parts == 1);
  return rescans && request.machine.cores >= kTuning.many_cores &&
         static_cast<double>(request.problem.entries) * resolve_cost(request) >
             kTuning.most_rescan_share * time;
}

Schedule cheapest_schedule(const Request& request) {
  const Problem& problem = request.problem;
  Schedule best;
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](const Schedule& schedule) {
    if (!is_within_limit(request, schedule)) return;
    const double time = estimate(request, schedule);
    if (time < least && !mostly_rescans(request, schedule, time)) {
      least = time;
      best = schedule;
    }
  };

  const Strategy by_rows =
      applies(request, Strategy::kFullLoad) ? Strategy::kFullLoad : row_strategy(problem);
  const bool can_own = applies(request, Strategy::kOwnedRows);
  const bool can_copy = applies(request, Strategy::kPrivateCopies);
  for (int workers = 1;; workers = std::min(4 * workers, request.machine.cores)) {
    consider(on_workers(request, by_rows, workers));
    if (columns_divide(problem, workers))
      consider(arrange(request, Strategy::kSplitByColumn, 1, workers));
    if (problem.batches >= std::max(workers, 2)) consider(batched_schedule(request, workers));
    if (can_copy && (workers > 1 || problem.fold.reduction == Reduction::kUpdate)) {
      consider(on_workers(request, Strategy::kPrivateCopies, workers));
    }
    if (suits_softmax_tables(problem)) consider(softmax_tables_schedule(request, workers));
    if (can_own && workers > 1) consider(on_workers(request, Strategy::kOwnedRows, workers));
    if (const int parts = most_column_parts(problem, workers, kTuning.least_column_block);
        parts > 1) {
      consider(arrange(request, row_strategy(problem), workers / parts, parts));
    }
    // More workers cannot win back the cost of starting them.
    if (workers == request.machine.cores || least < 2 * kTuning.fork) break;
  }
  best.rule = merit(best);
  return best;
}

bool small_call_streams(const Request& request) {
  const Problem& problem = request.problem;
  // A stream reads a row before it writes it, which maps a zeroed page twice.
  if (problem.family == Family::kGather || problem.out_is_zeroed) return false;
  if (request.stats.grouped ||
      (problem.finds_positions && problem.columns > kTuning.least_packed_columns))
    return false;
  const bool divides = problem.divisor != Divisor::kNone;
  const bool passes_over_table = !out_holds_partials(problem) || divides;
  if (request.stats.sorted) {
    return problem.family == Family::kScatter && !passes_over_table &&
           problem.entries <= std::max(4 * problem.rows, kTuning.insertion_sort_entries);
  }
  const std::int64_t row_bytes = partial_row_bytes(problem) + (divides ? kCacheLine : 0);
  return !passes_over_table ||
         problem.rows * row_bytes <= kTuning.small_table_bytes_per_entry * problem.entries;
}

Schedule small_schedule(const Request& request) {
  const Strategy strategy =
      small_call_streams(request) ? Strategy::kSplitByColumn : row_strategy(request.problem);
  Schedule schedule = arrange(request, strategy, 1, 1);
  schedule.rule = kSmallCallRule;
  return schedule;
}

Schedule empty_schedule(const Request& request) {
  const Problem& problem = request.problem;
  Schedule schedule;
  schedule.strategy = row_strategy(problem);
  schedule.rule = "nothing to fold";
  if (problem.entries > 0 && problem.may_fail()) {
    schedule.check_workers = check_workers(request);
  }
  if (out_rows(problem) > 0 && problem.columns > 0 && needs_start(problem, request.stats)) {
    schedule.start_workers = start_workers(request);
  }
  return schedule;
}

}  // namespace

bool suits_direct_call(const Problem& problem) {
  if (problem.entries > kMostDirectEntries || problem.entries == 0 || problem.columns == 0 ||
      problem.may_drop() || problem.family == Family::kDot || problem.finds_positions ||
      problem.start == Start::kIdentity || !is_small(problem) || needs_wide_ids(problem) ||
      !problem.source.has_dense_rows(problem.source_item_bytes()) ||
      !problem.out.has_dense_rows(problem.out_item_bytes())) {
    return false;
  }
  if (problem.family == Family::kSegment) {
    return problem.rows <= std::min(kMostDirectEntries, 2 * problem.entries) &&
           problem.fold.reduction != Reduction::kWeightedAdd;
  }
  return problem.start == Start::kInPlace && out_holds_partials(problem);
}

const Schedule& direct_schedule(const Problem& problem) {
  constexpr auto direct = [](Strategy strategy, bool trusts_order) {
    return Schedule{.strategy = strategy,
                    .rule = kSmallCallRule,
                    .method = Method::kDirect,
                    .trusts_order = trusts_order};
  };
  static constexpr Schedule kScatter = direct(Strategy::kSplitByColumn, false);
  static constexpr Schedule kSegments = direct(Strategy::kGrid, true);
  static constexpr Schedule kGather = direct(Strategy::kGrid, false);
  if (problem.family == Family::kScatter) return kScatter;
  return problem.family == Family::kSegment ? kSegments : kGather;
}

Schedule choose_schedule(const Request& request, Rules rules, Strategy forced) {
  const Problem& problem = request.problem;
  if (problem.family == Family::kDot && problem.entries > 0 && problem.heads > 0) {
    return dot_schedule(request, forced);
  }
  if (problem.entries == 0 || problem.rows == 0 || problem.columns == 0)
    return empty_schedule(request);
  const bool forces_tables = forced == Strategy::kOwnedRows && suits_softmax_tables(problem);
  if (forces_tables || (forced != Strategy::kAuto && applies(request, forced))) {
    const int workers = request.machine.cores;
    Schedule schedule = forces_tables ? softmax_tables_schedule(request, workers)
                                      : on_workers(request, forced, workers);
    schedule.rule = "forced by the caller";
    if (is_within_limit(request, schedule)) return schedule;
  }
  if (rules == Rules::kPublished) return published_schedule(request);
  return is_worth_estimating(problem) ? cheapest_schedule(request) : small_schedule(request);
}

IndexStats cautious_stats(const Problem& problem, const IndexStats& found) {
  IndexStats stats;
  stats.grouped = found.grouped && !problem.sources.may_drop();
  stats.sorted = stats.grouped && found.sorted;
  stats.has_long_row = true;
  return stats;
}

std::int64_t workspace_bytes(const Request& request, Rules rules, Strategy forced) {
  Problem problem = request.problem;
  std::int64_t most = 0;
  const auto cover = [&](const IndexStats& stats) {
    most = std::max(
        most, choose_schedule({problem, request.machine, stats}, rules, forced).scratch.bytes);
  };
  while (true) {
    IndexStats stats = cautious_stats(problem, request.stats);
    cover(stats);
    stats.has_long_row = false;
    cover(stats);
    stats.sorted = true;
    cover(stats);
    if (problem.start != Start::kData) return most;
    problem.start = Start::kInPlace;
  }
}

int sample_size(const Problem& problem) {
  if (is_small(problem)) return 0;
  const double bytes = work_bytes(problem);
  const double affordable = std::clamp<double>(bytes / kTuning.bytes_per_first_sample,
                                               kTuning.least_samples, kTuning.first_samples) +
                            bytes / kTuning.bytes_per_later_sample;
  const std::int64_t most = std::min<std::int64_t>(problem.entries, IndexStats::kMostSamples);
  return static_cast<int>(std::min(affordable, static_cast<double>(most)));
}

Schedule only_the_check(const Problem& problem, const Schedule& schedule) {
  Schedule check;
  check.check_workers = 1;
  check.trusts_order = schedule.trusts_order;
  check.uses_groups = schedule.uses_groups;
  if (schedule.run_guard == RunGuard::kProof) check.run_guard = RunGuard::kProof;
  lay_out_scratch(problem, check);
  return check;
}

Plan to_plan(const Problem& problem, const Schedule& schedule, const IndexStats& stats,
             const Machine* machine) {
  if (schedule.method == Method::kBatches && schedule.column_parts == 1) {
    const OneBatch batch({problem, *machine, stats}, 1);
    Plan plan = to_plan(problem, batch.schedule, stats, machine);
    plan.rule = "least estimated time: all workers share each batch in turn; this is the first";
    plan.scratch_bytes = schedule.scratch.bytes;
    if (batch.schedule.tiles() > 1) return plan;
  }
  Plan plan = {.strategy = schedule.strategy,
               .rule = schedule.rule,
               .sorts = schedule.sort_workers > 0,
               .workers = schedule.tiles(),
               .entries = problem.entries,
               .rows = problem.rows,
               .columns = problem.columns,
               .row_parts = schedule.row_parts,
               .column_parts = schedule.column_parts,
               .tiles = {},
               .scratch_bytes = static_cast<std::size_t>(schedule.scratch.bytes)};
  for (int index = 0; index < schedule.tiles(); ++index) {
    plan.tiles.push_back(tile_of(problem, schedule, stats, index));
    if (schedule.owns_tables) plan.tiles.back().rows = {0, problem.rows};
  }
  return plan;
}

}  // namespace strew::plan
