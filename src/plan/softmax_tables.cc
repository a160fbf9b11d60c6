#include "plan/softmax_tables.h"

#include "core/rules.h"
#include "plan/cost.h"
#include "plan/memory_cost.h"
#include "plan/scratch.h"

namespace strew::plan {
namespace {

Matrix contiguous(std::int64_t rows, std::int64_t columns, std::int64_t item_bytes) {
  Matrix matrix;
  matrix.rows.append(rows, columns * item_bytes);
  matrix.columns.append(columns, item_bytes);
  return matrix;
}

bool is_contiguous(const Matrix& matrix, std::int64_t columns, std::int64_t item_bytes) {
  return matrix.columns.is_dense(item_bytes) && matrix.rows.is_dense(columns * item_bytes);
}

}  // namespace

SoftmaxSteps::SoftmaxSteps(const Request& whole, int workers)
    : machine(whole.machine), stats(whole.stats) {
  machine.cores = workers;
  // Nothing is left to guess, so neither step can fail after the output has been written.
  stats.sorted = stats.grouped = stats.out_is_zeroed = false;
  stats.has_long_row = true;
  const auto plan = [&](Step& step, Fold fold, Start start) {
    Problem& problem = step.problem = whole.problem;
    problem.softmax = Softmax::kNone;
    problem.fold = fold;
    problem.start = start;
    problem.fill = start == Start::kZero ? decltype(problem.fill){} : identity_pattern(fold);
    problem.batches = 1;
    problem.targets = as_kept_rows(problem.targets, problem.entries, problem.rows);
    problem.source = contiguous(problem.entries, problem.columns, item_size(fold.dtype));
    problem.out = contiguous(problem.rows, problem.columns, item_size(fold.dtype));
    problem.out_is_fresh = true;
    step.schedule = choose_schedule({problem, machine, stats}, Rules::kMeasured, Strategy::kAuto);
  };
  plan(max, {Reduction::kMax, whole.problem.fold.dtype}, Start::kIdentity);
  plan(sum, whole.problem.fold.join(), Start::kZero);
}

bool suits_softmax_tables(const Problem& problem) {
  const std::int64_t item_bytes = problem.source_item_bytes();
  return problem.softmax != Softmax::kNone && !needs_wide_ids(problem) &&
         problem.rows <= problem.entries &&
         partial_row_bytes(problem) <= kTuning.softmax_part_bytes &&
         is_contiguous(problem.source, problem.columns, item_bytes) &&
         is_contiguous(problem.out, problem.columns, item_bytes);
}

Schedule softmax_tables_schedule(const Request& request, int workers) {
  Schedule schedule;
  schedule.strategy = Strategy::kOwnedRows;
  schedule.method = Method::kSoftmaxTables;
  schedule.row_parts = static_cast<int>(std::min<std::int64_t>(workers, request.problem.entries));
  const SoftmaxSteps steps(request, schedule.row_parts);
  schedule.inner_scratch =
      std::max(steps.max.schedule.scratch.bytes, steps.sum.schedule.scratch.bytes);
  schedule.looks_ahead = steps.sum.schedule.looks_ahead;
  schedule.table_prefetch = steps.sum.schedule.table_prefetch;
  lay_out_scratch(request.problem, schedule);
  return schedule;
}

double softmax_tables_cost(const Request& request, const Schedule& schedule) {
  const Problem& problem = request.problem;
  const SoftmaxSteps steps(request, schedule.row_parts);
  const double bytes = real(partial_row_bytes(problem));
  const double entries = real(problem.entries);
  const double mapping = kTuning.copy_entry +
                         visit_cost(request.machine, bytes, real(problem.rows) * bytes) +
                         sweep_cost(request.machine, 2 * bytes, 2 * entries * bytes);
  const double per_entry = resolve_cost(request) +
                           (problem.softmax == Softmax::kShares ? 2 : 1) * mapping +
                           bytes / request.machine.vector_bytes * kTuning.softmax_vector;
  double total = entries * per_entry / schedule.row_parts + 2 * fork_cost(schedule.row_parts) +
                 kTuning.softmax_tables_setup;
  for (const SoftmaxSteps::Step* step : {&steps.max, &steps.sum}) {
    total += estimate({step->problem, steps.machine, steps.stats}, step->schedule);
  }
  return total;
}

}  // namespace strew::plan
