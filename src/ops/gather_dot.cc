// gather_dot.

#include <strew/operators.h>

#include <algorithm>

#include "ops/call.h"
#include "ops/checks.h"

namespace strew {

Tensor gather_dot(const ConstView& a, const Indices& a_indices, const ConstView& b,
                  const Indices& b_indices, const GatherDotOptions& options,
                  const Context& context) {
  using ops::fail;
  constexpr std::string_view kOp = "gather_dot";
  const DType dtype = a.dtype();
  if (!is_real_float(dtype))
    fail<TypeError>(kOp, "a has dtype ", dtype, ", but must be a real float");
  if (b.dtype() != dtype) fail<TypeError>(kOp, "b has dtype ", b.dtype(), ", but a has ", dtype);
  const ops::ArrayChecks check = {kOp, a.device(), context};
  check.values("a", a);
  check.indices("a_indices", a_indices);
  check.values("b", b);
  check.indices("b_indices", b_indices);
  if (a_indices.rank() != 1 || a_indices.shape() != b_indices.shape()) {
    fail<ValueError>(kOp, "a_indices has shape ", a_indices.shape(), " and b_indices ",
                     b_indices.shape(), ", but they must be 1-D and equally long");
  }
  const auto in_a = ops::address_slices(kOp, {"a_indices", a_indices}, {"a", a.shape()}, 0);
  const auto in_b = ops::address_slices(kOp, {"b_indices", b_indices}, {"b", b.shape()}, 0);
  const auto row = ops::sizes_of(a.shape(), {in_a.rows.end, a.rank()});
  if (row.empty() ||
      !std::ranges::equal(row, ops::sizes_of(b.shape(), {in_b.rows.end, b.rank()}))) {
    fail<ValueError>(kOp, "a has shape ", a.shape(), " and b ", b.shape(),
                     ", but their rows need one shape, with at least one axis");
  }

  ops::Call call(kOp, a.device(), context);
  Problem& problem = call.problem;
  problem.family = Family::kDot;
  problem.fold = {Reduction::kAdd, dtype};
  Dims shape = a_indices.shape();
  shape.append(row.first(row.size() - 1));
  Tensor out = call.make_output(options.out, dtype, shape, {0, 1});
  problem.heads = problem.columns;
  problem.columns *= row.back();
  problem.source_rows = ops::product(a.shape(), in_a.rows);
  problem.rows = ops::product(b.shape(), in_b.rows);
  call.read_indices(problem.sources, {"a_indices", &a_indices, "a", in_a}, a.shape(),
                    options.bounds);
  call.read_indices(problem.targets, {"b_indices", &b_indices, "b", in_b}, b.shape(),
                    options.bounds);
  call.read_matrix(problem.source, {"a", a}, in_a.rows, dtype);
  call.read_matrix(problem.data, {"b", b}, in_b.rows, dtype);
  call.run();
  return out;
}

}  // namespace strew
