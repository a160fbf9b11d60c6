// Method::kDirect. A handful of entries on dense rows go straight to one kernel call: the tiles,
// blocks and passes of the other executors would take several times as long as the work.

#include "cpu/execution.h"

namespace strew::cpu {
namespace {

using List = std::array<std::uint32_t, plan::kMostDirectEntries + 1>;

/// Each output row is a segment, whether it has entries or not.
Outcome fold_every_row(const Execution& execution, const List& targets, const List& sources) {
  const Problem& problem = execution.problem;
  List starts;
  std::uint32_t entry = 0;
  for (std::uint32_t row = 0; row < problem.rows; ++row) {
    starts[row] = entry;
    while (entry < problem.entries && targets[entry] == row) ++entry;
  }
  if (entry < problem.entries) return Outcome::kUnsorted;
  starts[problem.rows] = entry;
  execution.kernels.fold(problem.fold)(
      {.segments = problem.rows,
       .starts = starts.data(),
       .columns = problem.columns,
       .source = {execution.source().rows(),
                  problem.sources.present ? sources.data() : kConsecutive.data()},
       .out = {execution.out().rows(), kConsecutive.data()},
       .divisor = problem.divisor});
  return Outcome::kDone;
}

}  // namespace

Outcome run_directly(const Execution& execution) {
  const Problem& problem = execution.problem;
  List targets;
  List sources;
  const auto resolve = [&](const IndexArray& indices, List& rows) {
    return !indices.present || execution.resolve(indices, 0, problem.entries, rows.data());
  };
  if (!resolve(problem.targets, targets) || !resolve(problem.sources, sources)) {
    return Outcome::kBadIndex;
  }
  if (problem.family == Family::kSegment) return fold_every_row(execution, targets, sources);

  const auto listed = [](const Window& window, const IndexArray& indices, const List& rows) {
    return ListedRows{window.rows(), indices.present ? rows.data() : kConsecutive.data()};
  };
  execution.kernels.apply(problem.fold)(
      {.entries = problem.entries,
       .columns = problem.columns,
       .table = listed(execution.out(), problem.targets, targets),
       .source = listed(execution.source(), problem.sources, sources),
       .table_step = problem.out_item_bytes(),
       .source_step = problem.source_item_bytes()});
  return Outcome::kDone;
}

}  // namespace strew::cpu
