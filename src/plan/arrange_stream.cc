// The details of Method::kStream.

#include "core/rules.h"
#include "plan/cost.h"
#include "plan/details.h"
#include "plan/scratch.h"

namespace strew::plan {
namespace {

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

}  // namespace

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

}  // namespace strew::plan
