// scatter_nd, its reductions, and scatter_elements.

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

/// `data` is null for a scatter into zeros. address() is called once the arrays are known to be
/// sound.
template <class Options, class Address>
Tensor scatter(std::string_view op, Reduction reduction, const ConstView* data, Named<Dims> table,
               const Indices& indices, const ConstView& updates, const Options& options,
               const Context& context, Address address) {
  const DType dtype = updates.dtype();
  const Device device = data ? data->device() : updates.device();
  const Dims& shape = table.value;
  const ArrayChecks check = {op, device, context};
  if (data) {
    check.values("data", *data);
    if (data->dtype() != dtype) {
      fail<TypeError>(op, "updates has dtype ", dtype, ", but data has ", data->dtype());
    }
  }
  const Fold fold = scatter_fold(op, reduction, dtype);
  check.indices("indices", indices);
  check.values("updates", updates);
  const Addressing addressing = address();
  const Dims updates_shape = values_shape(op, addressing, shape, indices);
  const bool is_scalar = updates.rank() == 0 && addressing.entries.size() > 0;
  if (!is_scalar && updates.shape() != updates_shape) {
    fail<ValueError>(op, "updates has shape ", updates.shape(), ", but indices of shape ",
                     indices.shape(), " into ", table.name, " of shape ", shape, " need ",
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
  Tensor out = call.make_output(options.out, dtype, shape, addressing.rows);
  call.make_positions(options, reduction == Reduction::kMax || reduction == Reduction::kMin, shape,
                      addressing.rows);
  if constexpr (requires { options.use_locking; }) {
    if (data && options.use_locking && !context.plan_only) {
      lock.emplace(extent_of(out), extent_of(*data));
      device_lock = backend_for(device).lock(device, extent_of(out), extent_of(*data), context);
    }
  }

  if (data && options.out && are_same_array(out, *data) && !context.shapes_only) {
    problem.start = Start::kInPlace;
  } else if (data) {
    call.read_matrix(problem.data, {"data", *data}, addressing.rows, fold.dtype);
  }
  call.read_indices(problem.targets, {"indices", &indices, table.name, addressing}, shape,
                    options.bounds);
  problem.source_rows = problem.entries;
  if (is_scalar) {
    Dims no_strides;
    for (int axis = 0; axis < updates_shape.size(); ++axis) no_strides.push_back(0);
    const ConstView repeated(updates.data(), dtype, updates_shape, no_strides, device);
    call.read_matrix(problem.source, {"updates", repeated}, addressing.value_rows(), fold.dtype);
  } else {
    call.read_matrix(problem.source, {"updates", updates}, addressing.value_rows(), fold.dtype);
  }
  call.run();
  return out;
}

Tensor scatter_tuples(std::string_view op, Reduction reduction, const ConstView* data,
                      const Dims& shape, const Indices& indices, const ConstView& updates,
                      const ScatterOptions& options, const Context& context) {
  const Named<Dims> table = {data ? "data" : "the result", shape};
  return scatter(op, reduction, data, table, indices, updates, options, context,
                 [&] { return address_tuples(op, indices, table, 0); });
}

}  // namespace
}  // namespace ops

Tensor scatter_nd(const Indices& indices, const ConstView& updates, const Dims& shape,
                  Bounds bounds, const Context& context) {
  return ops::scatter_tuples("scatter_nd", Reduction::kAdd, nullptr, shape, indices, updates,
                             {.bounds = bounds}, context);
}

Tensor scatter_nd_into(const View& out, const Indices& indices, const ConstView& updates,
                       Bounds bounds, const Context& context) {
  return ops::scatter_tuples("scatter_nd", Reduction::kAdd, nullptr, out.shape(), indices, updates,
                             {.out = out, .bounds = bounds}, context);
}

Tensor scatter_nd_add(const ConstView& data, const Indices& indices, const ConstView& updates,
                      const ScatterOptions& options, const Context& context) {
  return ops::scatter_tuples("scatter_nd_add", Reduction::kAdd, &data, data.shape(), indices,
                             updates, options, context);
}

Tensor scatter_nd_sub(const ConstView& data, const Indices& indices, const ConstView& updates,
                      const ScatterOptions& options, const Context& context) {
  return ops::scatter_tuples("scatter_nd_sub", Reduction::kSub, &data, data.shape(), indices,
                             updates, options, context);
}

Tensor scatter_nd_mul(const ConstView& data, const Indices& indices, const ConstView& updates,
                      const ScatterOptions& options, const Context& context) {
  return ops::scatter_tuples("scatter_nd_mul", Reduction::kMul, &data, data.shape(), indices,
                             updates, options, context);
}

Tensor scatter_nd_max(const ConstView& data, const Indices& indices, const ConstView& updates,
                      const ScatterOptions& options, const Context& context) {
  return ops::scatter_tuples("scatter_nd_max", Reduction::kMax, &data, data.shape(), indices,
                             updates, options, context);
}

Tensor scatter_nd_min(const ConstView& data, const Indices& indices, const ConstView& updates,
                      const ScatterOptions& options, const Context& context) {
  return ops::scatter_tuples("scatter_nd_min", Reduction::kMin, &data, data.shape(), indices,
                             updates, options, context);
}

Tensor scatter_nd_update(const ConstView& data, const Indices& indices, const ConstView& updates,
                         const ScatterOptions& options, const Context& context) {
  return ops::scatter_tuples("scatter_nd_update", Reduction::kUpdate, &data, data.shape(), indices,
                             updates, options, context);
}

Tensor scatter_elements(const ConstView& data, const Indices& indices, const ConstView& updates,
                        const ScatterElementsOptions& options, const Context& context) {
  constexpr std::string_view kOp = "scatter_elements";
  constexpr std::array kReductions = {Reduction::kUpdate, Reduction::kAdd, Reduction::kSub,
                                      Reduction::kMul,    Reduction::kMax, Reduction::kMin};
  return ops::scatter(kOp, kReductions.at(static_cast<std::size_t>(options.reduce)), &data,
                      {"data", data.shape()}, indices, updates, options, context, [&] {
                        return ops::address_elements(kOp, indices, data.shape(), options.axis);
                      });
}

}  // namespace strew
