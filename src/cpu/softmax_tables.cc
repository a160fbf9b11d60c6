// Method::kSoftmaxTables.

#include "plan/softmax_tables.h"

#include "cpu/execution.h"
#include "plan/scratch.h"
#include "plan/tuning.h"

namespace strew::cpu {
namespace {

using Id = std::uint32_t;
using plan::ScratchLayout;

/// Sets each entry's row of `out` to step(its row of `in`, its target's row of `table`), or to 0 if
/// it was dropped. All three are contiguous, and `out` may be `in`.
void map_entries(const Execution& execution, SoftmaxKernels::Step step, const Window& out,
                 const Window& in, const Window& table) {
  const Problem& problem = execution.problem;
  const std::int64_t at_once =
      std::min(plan::kTuning.softmax_part_bytes / plan::partial_row_bytes(problem), kBlock);
  parallel_for(execution.context, execution.schedule.row_parts, [&](int worker) {
    const Range entries = plan::share(problem.entries, execution.schedule.row_parts, worker);
    const Window repeated(execution.piece(&ScratchLayout::packs, worker), table.rows().stride,
                          table.item_bytes());
    BlockList<Id> safe_rows;
    for (std::int64_t first = entries.begin; first < entries.end; first += at_once) {
      const std::int64_t count = std::min(at_once, entries.end - first);
      const Id* const rows = execution.kept_rows<Id>() + first;
      if (problem.may_drop())
        std::replace_copy(rows, rows + count, safe_rows.data(), kDropped<Id>, Id{0});
      copy_rows<Id>(
          execution.kernels, {repeated},
          {table, problem.may_drop() ? safe_rows.data() : rows, execution.schedule.table_prefetch},
          count, problem.columns);
      step(out.at(first, 0), in.at(first, 0), repeated.at(0, 0), count * problem.columns);
      for (std::int64_t i = 0; problem.may_drop() && i < count; ++i) {
        if (rows[i] == kDropped<Id>) fill_all(out.from(first + i, 0), 1, problem.columns);
      }
    }
  });
}

}  // namespace

Outcome softmax_by_tables(const Execution& execution) {
  const Problem& problem = execution.problem;
  const int workers = execution.schedule.row_parts;
  const plan::Schedule keeping = {
      .check_workers = workers, .keeps_rows = true, .scratch = execution.schedule.scratch};
  const Outcome found = check_indices(
      {problem, keeping, execution.stats, execution.kernels, execution.context, execution.scratch});
  if (found != Outcome::kDone) return found;

  const auto contiguous = [&](std::byte* base, std::int64_t item_bytes) {
    return Window(base, problem.columns * item_bytes, item_bytes);
  };
  const Window values = contiguous(problem.source.base, problem.source_item_bytes());
  const Window out = contiguous(problem.out.base, problem.source_item_bytes());
  const Window maxima =
      contiguous(execution.piece(&ScratchLayout::maxima), problem.source_item_bytes());
  const Window sums =
      contiguous(execution.piece(&ScratchLayout::sums), problem.partial_item_bytes());
  const Window terms =
      plan::out_holds_terms(problem)
          ? out
          : contiguous(execution.piece(&ScratchLayout::terms), problem.partial_item_bytes());

  plan::SoftmaxSteps steps({problem, *execution.machine, execution.stats}, workers);
  const auto fold = [&](plan::SoftmaxSteps::Step& step, const Window& table, const Window& source) {
    step.problem.targets.base = execution.piece(&ScratchLayout::kept_rows);
    step.problem.source.base = source.at(0, 0);
    step.problem.out.base = table.at(0, 0);
    execute({step.problem, step.schedule, steps.stats, execution.kernels, execution.context,
             execution.piece(&ScratchLayout::inner)});
  };
  const SoftmaxKernels& kernels = execution.kernels.softmax(problem.fold.dtype);
  fold(steps.max, maxima, values);
  map_entries(execution, kernels.terms, terms, values, maxima);
  fold(steps.sum, sums, terms);
  if (problem.softmax == Softmax::kShares) {
    map_entries(execution, kernels.shares, out, terms, sums);
  } else {
    parallel_for(execution.context, workers, [&](int worker) {
      const auto [first, end] = plan::share(problem.rows, workers, worker);
      kernels.log_sums(out.at(first, 0), maxima.at(first, 0), sums.at(first, 0),
                       (end - first) * problem.columns);
    });
  }
  return Outcome::kDone;
}

}  // namespace strew::cpu
