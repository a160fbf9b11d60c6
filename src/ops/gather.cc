// gather_nd.

#include <strew/operators.h>

#include <algorithm>

#include "ops/call.h"
#include "ops/checks.h"

namespace strew {

Tensor gather_nd(const ConstView& data, const ConstView& indices, const GatherNdOptions& options,
                 const Context& context) {
  using ops::fail;
  constexpr std::string_view kOp = "gather_nd";
  ops::check_array(kOp, "data", data, data.device());
  ops::check_indices(kOp, "indices", indices, data.device());
  const int paired = options.batch_dims;
  const int entry_axes = indices.rank() - 1;
  if (paired < 0 || paired > std::clamp(entry_axes, 0, data.rank())) {
    fail<ValueError>(kOp, "batch_dims is ", paired, ", but data has shape ", data.shape(),
                     " and indices ", indices.shape());
  }
  const int depth = ops::check_depth(kOp, indices, data.rank() - paired, "data");
  const std::int64_t* sizes = data.shape().begin();
  if (!std::equal(sizes, sizes + paired, indices.shape().begin())) {
    fail<ValueError>(kOp, "batch_dims is ", paired, ", but data of shape ", data.shape(),
                     " and indices of shape ", indices.shape(), " differ on those axes");
  }

  ops::Call call(kOp, data.device(), context);
  Problem& problem = call.problem;
  problem.family = Family::kGather;
  problem.fold = ops::copying_fold(data.dtype());
  if (options.bounds == Bounds::kDrop) {
    if (!options.fill.store(data.dtype(), problem.fill.data())) {
      fail<ValueError>(kOp, "fill has no exact value in ", data.dtype());
    }
    const std::size_t item = item_size(data.dtype());
    for (std::size_t i = item; i < problem.fill.size(); ++i)
      problem.fill[i] = problem.fill[i - item];
  }
  Tensor out = call.make_output(
      options.out, data.dtype(),
      ops::join_shapes(kOp, indices.shape(), entry_axes, data.shape(), paired + depth));

  problem.entries = ops::product(indices.shape(), 0, entry_axes);
  problem.source_rows = ops::product(data.shape(), 0, paired + depth);
  call.read_indices(problem.sources, indices, entry_axes, {sizes + paired, sizes + paired + depth},
                    options.bounds);
  if (paired > 0) {
    problem.sources.entries_per_table = ops::product(indices.shape(), paired, entry_axes);
  }
  call.read_matrix(problem.source, data, paired + depth, problem.fold.dtype);
  call.run(out, entry_axes, {}, {"indices", &indices, "data", paired});
  return out;
}

}  // namespace strew
