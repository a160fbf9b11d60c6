// Chooses among the strategies.

#include "plan/planner.h"

#include "plan/cost.h"
#include "plan/scratch.h"
#include "plan/tuning.h"

namespace strew::plan {
namespace {

bool is_small(const Problem& problem) {
  return work_bytes(problem) <= static_cast<double>(kTuning.small_call_bytes);
}

/// The strategy that folds row by row, or copies for a gather.
Strategy row_strategy(const Problem& problem) {
  return problem.family == Family::kScatter ? Strategy::kSplitByIndex : Strategy::kGrid;
}

Schedule on_workers(const Request& request, Strategy strategy, int workers) {
  return strategy == Strategy::kSplitByColumn ? arrange(request, strategy, 1, workers)
                                              : arrange(request, strategy, workers, 1);
}

const char* merit(const Schedule& schedule) {
  switch (schedule.method) {
    case Method::kGather:
      return "least estimated time: each tile copies its own part of the output";
    case Method::kLastWriter:
      return "least estimated time: many updates are overwritten, so only the last are copied";
    case Method::kSegments:
      return schedule.sort_workers > 0
                 ? "least estimated time: after a sort, each output row is written once"
                 : "least estimated time: the rows come in order, so each is written once";
    default:
      if (schedule.has_copies())
        return "least estimated time: the table is small, and order cannot matter";
      if (schedule.owns_rows())
        return "least estimated time: scanning the indices costs less than a sort";
      return schedule.tiles() > 1 ? "least estimated time: rows are wide enough to share"
                                  : "least estimated time: one worker streams the entries in order";
  }
}

Schedule cheapest_schedule(const Request& request) {
  const Problem& problem = request.problem;
  Schedule best;
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](const Schedule& schedule) {
    if (const double time = estimate(request, schedule); time < least) {
      least = time;
      best = schedule;
    }
  };

  const Strategy by_rows =
      can_serve(request, Strategy::kFullLoad) ? Strategy::kFullLoad : row_strategy(problem);
  const bool can_own = can_serve(request, Strategy::kOwnedRows);
  const bool can_copy = can_serve(request, Strategy::kPrivateCopies);
  for (int workers = 1;; workers = std::min(4 * workers, request.machine.cores)) {
    consider(on_workers(request, by_rows, workers));
    consider(on_workers(request, Strategy::kSplitByColumn, workers));
    if (can_copy && (workers > 1 || problem.fold.reduction == Reduction::kUpdate)) {
      consider(on_workers(request, Strategy::kPrivateCopies, workers));
    }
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

Schedule small_schedule(const Request& request) {
  const Problem& problem = request.problem;
  const bool streams = problem.family == Family::kScatter && problem.entries <= kRunLength &&
                       problem.fold.partial_dtype() == problem.fold.dtype;
  Schedule schedule =
      arrange(request, streams ? Strategy::kSplitByColumn : row_strategy(problem), 1, 1);
  schedule.rule = "a small call: one worker folds it";
  return schedule;
}

Schedule empty_schedule(const Request& request) {
  const Problem& problem = request.problem;
  Schedule schedule;
  schedule.strategy = row_strategy(problem);
  schedule.rule = "nothing to fold";
  if (problem.entries > 0 && problem.bounds() != Bounds::kDrop) {
    schedule.check_workers = check_workers(request);
  }
  if (problem.rows > 0 && problem.columns > 0 && needs_start(problem, request.stats)) {
    schedule.start_workers = start_workers(request);
  }
  return schedule;
}

}  // namespace

Schedule choose_schedule(const Request& request, Rules rules, Strategy forced) {
  const Problem& problem = request.problem;
  if (problem.entries == 0 || problem.rows == 0 || problem.columns == 0)
    return empty_schedule(request);
  if (forced != Strategy::kAuto && can_serve(request, forced)) {
    Schedule schedule = on_workers(request, forced, request.machine.cores);
    schedule.rule = "forced by the caller";
    return schedule;
  }
  if (rules == Rules::kPublished) return published_schedule(request);
  return is_small(problem) && (problem.entries <= kRunLength || problem.family != Family::kScatter)
             ? small_schedule(request)
             : cheapest_schedule(request);
}

int sample_size(const Problem& problem) {
  const double affordable = work_bytes(problem) / static_cast<double>(kTuning.bytes_per_sample);
  const std::int64_t most = std::min<std::int64_t>(problem.entries, IndexStats::kMostSamples);
  const auto samples = static_cast<int>(std::min(affordable, static_cast<double>(most)));
  return samples < std::min<std::int64_t>(most, 16) ? 0 : samples;
}

Schedule only_the_check(const Problem& problem, const Schedule& schedule) {
  Schedule check;
  check.check_workers = 1;
  check.trusts_order = schedule.trusts_order;
  if (schedule.run_guard == RunGuard::kProof) check.run_guard = RunGuard::kProof;
  lay_out_scratch(problem, check);
  return check;
}

Plan to_plan(const Request& request, const Schedule& schedule) {
  const Problem& problem = request.problem;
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
    plan.tiles.push_back(tile_of(problem, schedule, request.stats, index));
  }
  return plan;
}

}  // namespace strew::plan
