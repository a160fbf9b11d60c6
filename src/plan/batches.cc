#include "plan/batches.h"

#include "plan/cost.h"
#include "plan/memory_cost.h"
#include "plan/scratch.h"

namespace strew::plan {
namespace {

/// The fastest axes, as far as they make up `count` elements.
Axes innermost(const Axes& all, std::int64_t count) {
  int first = all.rank;
  std::int64_t rest = count;
  while (first > 0 && rest >= all.sizes[first - 1]) rest /= all.sizes[--first];
  Axes axes;
  if (first > 0) axes.append(rest, all.strides[first - 1]);
  for (int axis = first; axis < all.rank; ++axis) axes.append(all.sizes[axis], all.strides[axis]);
  return axes;
}

/// Whether the batches read the row numbers of the check in place of the indices.
bool keeps_rows(const Request& whole) {
  return !needs_wide_ids(whole.problem) && whole.problem.targets.grouping == nullptr;
}

}  // namespace

OneBatch::OneBatch(const Request& whole, int parts)
    : problem(whole.problem), machine(whole.machine) {
  problem.columns /= std::exchange(problem.batches, 1);
  for (Matrix Problem::*matrix : kBatchedMatrices) {
    (problem.*matrix).columns = innermost((problem.*matrix).columns, problem.columns);
  }
  if (keeps_rows(whole)) {
    const bool gathers = problem.family == Family::kGather;
    IndexArray& indices = gathers ? problem.sources : problem.targets;
    indices = as_kept_rows(indices, problem.entries, gathers ? problem.source_rows : problem.rows);
  }
  problem.out_is_fresh = true;
  if (parts > 1) machine.cores = 1;
  schedule = choose_schedule({problem, machine, whole.stats}, Rules::kMeasured, Strategy::kAuto);
  needs_proof = schedule.run_guard == RunGuard::kProof;
  if (needs_proof) schedule.run_guard = RunGuard::kNone;
  schedule.check_workers = 0;
  schedule.keeps_rows = schedule.writes_small_pages = false;
}

Schedule batched_schedule(const Request& request, int parts) {
  Schedule schedule;
  schedule.strategy = Strategy::kSplitByColumn;
  schedule.method = Method::kBatches;
  schedule.column_parts = static_cast<int>(std::min<std::int64_t>(parts, request.problem.batches));
  const OneBatch batch(request, schedule.column_parts);
  schedule.check_workers = check_workers(request);
  schedule.keeps_rows = keeps_rows(request);
  schedule.trusts_order = batch.schedule.trusts_order;
  schedule.uses_groups = batch.schedule.uses_groups;
  schedule.run_guard = batch.needs_proof ? RunGuard::kProof : RunGuard::kNone;
  schedule.inner_scratch = batch.schedule.scratch.bytes;
  lay_out_scratch(request.problem, schedule);
  return schedule;
}

double batched_cost(const Request& request, const Schedule& schedule) {
  const Problem& problem = request.problem;
  const OneBatch batch(request, schedule.column_parts);
  // The estimate takes a batch's arrays to be in a cache, where the whole may not fit.
  const double bytes = real((problem.source_rows + out_rows(problem)) * batch.problem.columns *
                            problem.source_item_bytes());
  const double uncached = sweep_cost(request.machine, bytes, bytes * real(problem.batches)) -
                          sweep_cost(request.machine, bytes, bytes);
  const double each = kTuning.batch_setup + uncached / batch.schedule.tiles() +
                      estimate({batch.problem, batch.machine, request.stats}, batch.schedule);
  return real(ceil_div(problem.batches, schedule.column_parts)) * each;
}

}  // namespace strew::plan
