// How far ahead the kernels fetch.

#include "plan/cost.h"
#include "plan/details.h"
#include "plan/scratch.h"

namespace strew::plan {
namespace {

/// How many rows ahead to prefetch, among `rows` of `row_bytes` that are visited in no order.
int prefetch_depth(const Machine& machine, std::int64_t rows, std::int64_t row_bytes) {
  if (rows * row_bytes <= machine.l2_bytes / 2) return 0;
  return static_cast<int>(std::clamp<std::int64_t>(kTuning.prefetch_bytes / row_bytes,
                                                   kTuning.least_prefetch, kTuning.most_prefetch));
}

}  // namespace

int stream_prefetch_depth(const Machine& machine, std::int64_t rows, std::int64_t row_bytes) {
  return row_bytes > kTuning.widest_prefetched_row ? 0 : prefetch_depth(machine, rows, row_bytes);
}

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

bool lookahead_pays(const Request& request) {
  return request.problem.entries > kBlock &&
         work_bytes(request.problem) > static_cast<double>(request.machine.l3_bytes);
}

}  // namespace strew::plan
