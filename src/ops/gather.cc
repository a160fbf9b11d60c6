// gather_nd, gather and gather_elements.

#include <strew/operators.h>

#include "ops/call.h"
#include "ops/checks.h"

namespace strew {
namespace ops {
namespace {

/// address() is called once the arrays are known to be sound.
template <class Options, class Address>
Tensor copy_addressed(std::string_view op, const ConstView& data, const Indices& indices,
                      const Options& options, const Context& context, Address address) {
  const ArrayChecks check = {op, data.device(), context};
  check.values("data", data);
  check.indices("indices", indices);
  const Addressing addressing = address();

  Call call(op, data.device(), context);
  Problem& problem = call.problem;
  problem.family = Family::kGather;
  problem.fold = copying_fold(data.dtype());
  Tensor out = call.make_output(options.out, data.dtype(),
                                values_shape(op, addressing, data.shape(), indices),
                                addressing.value_rows());
  call.read_indices(problem.sources, {"indices", &indices, "data", addressing}, data.shape(),
                    options.bounds);
  if (problem.may_drop()) call.read_fill(options.fill, data.dtype());
  problem.source_rows = product(data.shape(), addressing.rows);
  call.read_matrix(problem.source, {"data", data}, addressing.rows, problem.fold.dtype);
  call.run();
  return out;
}

}  // namespace
}  // namespace ops

Tensor gather_nd(const ConstView& data, const Indices& indices, const GatherNdOptions& options,
                 const Context& context) {
  constexpr std::string_view kOp = "gather_nd";
  return ops::copy_addressed(kOp, data, indices, options, context, [&] {
    return ops::address_tuples(kOp, indices, {"data", data.shape()}, options.batch_dims);
  });
}

Tensor gather(const ConstView& data, const Indices& indices, const GatherOptions& options,
              const Context& context) {
  constexpr std::string_view kOp = "gather";
  return ops::copy_addressed(kOp, data, indices, options, context, [&] {
    return ops::address_slices(kOp, {"indices", indices}, {"data", data.shape()}, options.axis);
  });
}

Tensor gather_elements(const ConstView& data, const Indices& indices, const GatherOptions& options,
                       const Context& context) {
  constexpr std::string_view kOp = "gather_elements";
  return ops::copy_addressed(kOp, data, indices, options, context, [&] {
    return ops::address_elements(kOp, indices, data.shape(), options.axis);
  });
}

}  // namespace strew
