// scatter_nd and its reductions.

#include <strew/operators.h>

#include "ops/call.h"
#include "ops/checks.h"
#include "ops/locking.h"

namespace strew {
namespace ops {
namespace {

Fold scatter_fold(std::string_view op, Reduction reduction, DType dtype) {
  if (reduction == Reduction::kUpdate) return copying_fold(dtype);
  if (dtype == DType::kBool) {
    if (reduction == Reduction::kSub) fail<TypeError>(op, "bool values cannot be subtracted");
    const bool is_or = reduction == Reduction::kAdd || reduction == Reduction::kMax;
    return {is_or ? Reduction::kMax : Reduction::kMin, DType::kUInt8};
  }
  if (is_complex(dtype)) {
    if (reduction != Reduction::kAdd && reduction != Reduction::kSub) {
      fail<TypeError>(op, "data has dtype ", dtype, ", but must be real");
    }
    return {reduction, part_of_complex(dtype)};
  }
  const Fold fold = {reduction, dtype};
  return is_integer(dtype) && !fold.selects() ? Fold{reduction, unsigned_of_size(item_size(dtype))}
                                              : fold;
}

/// Whether two views of one shape put each element at the same address.
bool are_same_array(const View& out, const ConstView& data) {
  bool same = out.data() == data.data();
  for (int axis = 0; same && axis < data.rank(); ++axis) {
    same = data.shape()[axis] == 1 || out.strides()[axis] == data.strides()[axis];
  }
  return same;
}

/// `data` is null for a scatter into zeros.
Tensor scatter(std::string_view op, Reduction reduction, const ConstView* data, const Dims& shape,
               const ConstView& indices, const ConstView& updates, const ScatterOptions& options,
               const Context& context) {
  const DType dtype = updates.dtype();
  const Device device = data ? data->device() : updates.device();
  const char* table = data ? "data" : "the result";
  if (data) {
    check_array(op, "data", *data, device);
    if (data->dtype() != dtype) {
      fail<TypeError>(op, "updates has dtype ", dtype, ", but data has ", data->dtype());
    }
  }
  const Fold fold = scatter_fold(op, reduction, dtype);
  check_indices(op, "indices", indices, device);
  check_array(op, "updates", updates, device);
  const int depth = check_depth(op, indices, shape.size(), table);
  const int batch_axes = indices.rank() - 1;
  const Dims updates_shape = join_shapes(op, indices.shape(), batch_axes, shape, depth);
  const bool is_scalar = updates.rank() == 0 && batch_axes > 0;
  if (!is_scalar && updates.shape() != updates_shape) {
    fail<ValueError>(op, "updates has shape ", updates.shape(), ", but indices of shape ",
                     indices.shape(), " into ", table, " of shape ", shape, " need ",
                     updates_shape);
  }
  if (is_scalar) check_shape(op, "updates", dtype, updates_shape);

  // The locks outlive the call's copies, which read `data` too.
  std::optional<ExtentLock> lock;
  std::shared_ptr<void> device_lock;
  Call call(op, device, context);
  Problem& problem = call.problem;
  problem.family = Family::kScatter;
  problem.fold = fold;
  problem.start = data ? Start::kData : Start::kZero;
  Tensor out = call.make_output(options.out, dtype, shape);
  if (data && options.use_locking && !context.plan_only) {
    lock.emplace(extent_of(out), extent_of(*data));
    device_lock = backend_for(device).lock(device, extent_of(out), extent_of(*data), context);
  }

  if (data && options.out && are_same_array(out, *data)) {
    problem.start = Start::kInPlace;
  } else if (data) {
    call.read_matrix(problem.data, *data, depth, fold.dtype);
  }
  problem.entries = problem.source_rows = product(indices.shape(), 0, batch_axes);
  call.read_indices(problem.targets, indices, batch_axes, {shape.begin(), shape.begin() + depth},
                    options.bounds);
  if (is_scalar) {
    Dims no_strides;
    for (int axis = 0; axis < updates_shape.size(); ++axis) no_strides.push_back(0);
    call.read_matrix(problem.source, {updates.data(), dtype, updates_shape, no_strides, device},
                     batch_axes, fold.dtype);
  } else {
    call.read_matrix(problem.source, updates, batch_axes, fold.dtype);
  }
  call.run(out, depth, {"indices", &indices, table}, {});
  return out;
}

}  // namespace
}  // namespace ops

Tensor scatter_nd(const ConstView& indices, const ConstView& updates, const Dims& shape,
                  Bounds bounds, const Context& context) {
  return ops::scatter("scatter_nd", Reduction::kAdd, nullptr, shape, indices, updates,
                      {.bounds = bounds}, context);
}

Tensor scatter_nd_add(const ConstView& data, const ConstView& indices, const ConstView& updates,
                      const ScatterOptions& options, const Context& context) {
  return ops::scatter("scatter_nd_add", Reduction::kAdd, &data, data.shape(), indices, updates,
                      options, context);
}

Tensor scatter_nd_sub(const ConstView& data, const ConstView& indices, const ConstView& updates,
                      const ScatterOptions& options, const Context& context) {
  return ops::scatter("scatter_nd_sub", Reduction::kSub, &data, data.shape(), indices, updates,
                      options, context);
}

Tensor scatter_nd_mul(const ConstView& data, const ConstView& indices, const ConstView& updates,
                      const ScatterOptions& options, const Context& context) {
  return ops::scatter("scatter_nd_mul", Reduction::kMul, &data, data.shape(), indices, updates,
                      options, context);
}

Tensor scatter_nd_max(const ConstView& data, const ConstView& indices, const ConstView& updates,
                      const ScatterOptions& options, const Context& context) {
  return ops::scatter("scatter_nd_max", Reduction::kMax, &data, data.shape(), indices, updates,
                      options, context);
}

Tensor scatter_nd_min(const ConstView& data, const ConstView& indices, const ConstView& updates,
                      const ScatterOptions& options, const Context& context) {
  return ops::scatter("scatter_nd_min", Reduction::kMin, &data, data.shape(), indices, updates,
                      options, context);
}

Tensor scatter_nd_update(const ConstView& data, const ConstView& indices, const ConstView& updates,
                         const ScatterOptions& options, const Context& context) {
  return ops::scatter("scatter_nd_update", Reduction::kUpdate, &data, data.shape(), indices,
                      updates, options, context);
}

}  // namespace strew
