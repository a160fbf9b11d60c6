// Method::kBatches. Each batch is a problem of its own, with rows that the kernels reach in place.

#include "plan/batches.h"

#include "cpu/execution.h"

namespace strew::cpu {

Outcome run_batches(const Execution& execution) {
  const Problem& whole = execution.problem;
  const plan::Schedule& schedule = execution.schedule;
  const plan::OneBatch first({whole, *execution.machine, execution.stats}, schedule.column_parts);
  return execution.attempt(schedule.column_parts, [&](int worker) {
    Problem problem = first.problem;
    if (schedule.keeps_rows) {
      (problem.targets.present ? problem.targets : problem.sources).base =
          execution.piece(&plan::ScratchLayout::kept_rows);
    }
    const Execution part = {problem,           first.schedule,
                            execution.stats,   execution.kernels,
                            execution.context, execution.piece(&plan::ScratchLayout::inner, worker),
                            &first.machine};
    const Range batches = plan::share(whole.batches, schedule.column_parts, worker);
    for (std::int64_t batch = batches.begin; batch < batches.end; ++batch) {
      for (Matrix Problem::*matrix : plan::kBatchedMatrices) {
        if ((whole.*matrix).base)
          (problem.*matrix).base = (whole.*matrix).at(0, batch * problem.columns);
      }
      if (const Outcome found = execute(part); found != Outcome::kDone) return found;
    }
    return Outcome::kDone;
  });
}

}  // namespace strew::cpu
