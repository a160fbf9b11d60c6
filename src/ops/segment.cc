// The segment and sparse segment reductions.

#include <strew/operators.h>

#include <algorithm>
#include <limits>

#include "ops/call.h"
#include "ops/checks.h"

namespace strew {
namespace ops {
namespace {

struct SegmentOperator {
  std::string_view name;
  Reduction reduction = Reduction::kAdd;
  Divisor divisor = Divisor::kNone;
  Softmax softmax = Softmax::kNone;

  bool selects() const { return reduction == Reduction::kMax || reduction == Reduction::kMin; }
};

struct SegmentTypes {
  Fold fold;
  DType result;
};

SegmentTypes segment_types(const SegmentOperator& op, DType dtype, bool is_weighted) {
  if (is_weighted && op.selects()) fail<ValueError>(op.name, "a max or a min takes no weights");
  if (is_real_float(dtype)) {
    return {{is_weighted ? Reduction::kWeightedAdd : op.reduction, dtype}, dtype};
  }
  if (is_weighted || op.divisor == Divisor::kSqrtCount || op.softmax != Softmax::kNone) {
    fail<TypeError>(op.name, "data has dtype ", dtype, ", but must be a real float",
                    is_weighted ? " to take weights" : "");
  }
  if (is_complex(dtype)) {
    if (op.reduction != Reduction::kAdd || op.divisor != Divisor::kNone) {
      fail<TypeError>(op.name, "data has dtype ", dtype, ", but must be real");
    }
    return {{Reduction::kAdd, part_of_complex(dtype)}, dtype};
  }
  if (op.selects()) return {{op.reduction, dtype == DType::kBool ? DType::kUInt8 : dtype}, dtype};
  if (op.divisor == Divisor::kCount) return {{Reduction::kAddAsDouble, dtype}, DType::kFloat64};
  const Reduction widening =
      op.reduction == Reduction::kMul ? Reduction::kMulAsInt64 : Reduction::kAddAsInt64;
  return {item_size(dtype) == 8 ? Fold{op.reduction, DType::kUInt64} : Fold{widening, dtype},
          is_unsigned_integer(dtype) ? DType::kUInt64 : DType::kInt64};
}

/// The axes of the segments in a result, which replace the axes `rows` of `data`.
template <class Options>
Dims segments_shape(const Call& call, const SegmentOperator& op, const Indices& segment_ids,
                    AxisRange rows, const Options& options) {
  const std::optional<std::int64_t>& count = options.num_segments;
  if (count && *count < 0) {
    fail<ValueError>(op.name, "num_segments is ", *count, ", but must not be negative");
  }
  if (const Groups* groups = segment_ids.groups()) {
    if (count && *count != groups->num_segments()) {
      fail<ValueError>(op.name, "num_segments is ", *count, ", but segment_ids is a Groups of ",
                       groups->num_segments(), " segments");
    }
    return groups->shape();
  }
  if (options.out && options.out->rank() > rows.begin && op.softmax != Softmax::kShares) {
    const Dims& shape = options.out->shape();
    if (count && *count != shape[rows.begin]) {
      fail<ValueError>(op.name, "num_segments is ", *count, ", but out has shape ", shape);
    }
    return {shape[rows.begin]};
  }
  return {count ? *count : call.count_segments({"segment_ids", segment_ids}, options.bounds)};
}

/// Sets up all but the problem's sources and weights, and returns the result.
template <class Options>
Tensor prepare(Call& call, const SegmentOperator& op, const SegmentTypes& types,
               const ConstView& data, AxisRange rows, const Indices& segment_ids,
               const Options& options) {
  Problem& problem = call.problem;
  problem.family = Family::kSegment;
  problem.fold = types.fold;
  problem.divisor = op.divisor;
  problem.softmax = op.softmax;
  problem.start = op.reduction == Reduction::kAdd && op.softmax == Softmax::kNone
                      ? Start::kZero
                      : Start::kIdentity;
  if (op.selects()) call.read_fill(options.fill, types.result);
  if (op.reduction == Reduction::kMul) call.read_fill(1, types.result);
  if (op.softmax == Softmax::kLogSumExp) {
    call.read_fill(-std::numeric_limits<double>::infinity(), types.result);
  }

  const Dims segments = segments_shape(call, op, segment_ids, rows, options);
  const Dims shape = replace_axes(op.name, data.shape(), rows, segments);
  const AxisRange segment_axes = {rows.begin, rows.begin + segments.size()};
  const bool keeps_shape = op.softmax == Softmax::kShares;
  Tensor out = call.make_output(options.out, types.result, keeps_shape ? data.shape() : shape,
                                keeps_shape ? rows : segment_axes);
  problem.rows = product(shape, segment_axes);
  call.make_positions(options, op.selects(), shape, segment_axes);

  call.read_indices(problem.targets,
                    {"segment_ids", &segment_ids, nullptr, {segment_axes, segment_axes, {0, 1}}},
                    shape, options.bounds);
  problem.source_rows = product(data.shape(), rows);
  call.read_matrix(problem.source, {"data", data}, rows, types.fold.dtype);
  return out;
}

Tensor segment(const SegmentOperator& op, const ConstView& data, const Indices& segment_ids,
               const SegmentOptions& options, const Context& context) {
  const SegmentTypes types = segment_types(op, data.dtype(), false);
  const ArrayChecks check = {op.name, data.device(), context};
  check.values("data", data);
  check.indices("segment_ids", segment_ids);
  const int axis = find_axis(op.name, {"data", data.shape()}, options.axis);
  if (segment_ids.rank() != 1 || segment_ids.shape()[0] != data.shape()[axis]) {
    fail<ValueError>(op.name, "segment_ids has shape ", segment_ids.shape(),
                     ", but must be 1-D and as long as axis ", axis, " of data, of shape ",
                     data.shape());
  }

  Call call(op.name, data.device(), context);
  Tensor out = prepare(call, op, types, data, {axis, axis + 1}, segment_ids, options);
  call.run();
  return out;
}

void check_weights(const ArrayChecks& check, const ConstView& weights, const ConstView& data,
                   AxisRange rows, std::int64_t entries, Fold fold) {
  if (weights.dtype() != data.dtype() && weights.dtype() != fold.partial_dtype()) {
    fail<TypeError>(check.op, "weights has dtype ", weights.dtype(), ", but data has ",
                    data.dtype());
  }
  check.values("weights", weights);
  const Dims& shape = weights.shape();
  if (shape.empty() || shape.size() - 1 > data.rank() - rows.end || shape[0] != entries ||
      !std::equal(shape.begin() + 1, shape.end(), data.shape().begin() + rows.end)) {
    fail<ValueError>(check.op, "weights has shape ", shape, ", but needs one row for each of ",
                     entries, " indices, and any further axes must match those of data, of shape ",
                     data.shape());
  }
}

Tensor sparse_segment(const SegmentOperator& op, const ConstView& data, const Indices& indices,
                      const Indices& segment_ids, const SparseSegmentOptions& options,
                      const Context& context) {
  const std::optional<ConstView>& weights = options.weights;
  const SegmentTypes types = segment_types(op, data.dtype(), weights.has_value());
  const ArrayChecks check = {op.name, data.device(), context};
  check.values("data", data);
  check.indices("indices", indices);
  check.indices("segment_ids", segment_ids);
  const Addressing addressing =
      address_slices(op.name, {"indices", indices}, {"data", data.shape()}, 0);
  if (indices.rank() != 1 || indices.shape() != segment_ids.shape()) {
    fail<ValueError>(op.name, "indices has shape ", indices.shape(), " and segment_ids ",
                     segment_ids.shape(), ", but they must be 1-D and equally long");
  }
  if (weights) check_weights(check, *weights, data, addressing.rows, indices.size(), types.fold);

  Call call(op.name, data.device(), context);
  Problem& problem = call.problem;
  Tensor out = prepare(call, op, types, data, addressing.rows, segment_ids, options);
  call.read_indices(problem.sources, {"indices", &indices, "data", addressing}, data.shape(),
                    options.bounds);
  if (weights) {
    problem.weight_dtype = weights->dtype();
    problem.heads = product(weights->shape(), {1, weights->rank()});
    call.read_matrix(problem.weights, {"weights", *weights}, {0, 1}, weights->dtype());
  }
  call.run();
  return out;
}

}  // namespace
}  // namespace ops

Tensor segment_sum(const ConstView& data, const Indices& segment_ids, const SegmentOptions& options,
                   const Context& context) {
  return ops::segment({"segment_sum"}, data, segment_ids, options, context);
}

Tensor segment_mean(const ConstView& data, const Indices& segment_ids,
                    const SegmentOptions& options, const Context& context) {
  return ops::segment({"segment_mean", Reduction::kAdd, Divisor::kCount}, data, segment_ids,
                      options, context);
}

Tensor segment_prod(const ConstView& data, const Indices& segment_ids,
                    const SegmentOptions& options, const Context& context) {
  return ops::segment({"segment_prod", Reduction::kMul}, data, segment_ids, options, context);
}

Tensor segment_max(const ConstView& data, const Indices& segment_ids, const SegmentOptions& options,
                   const Context& context) {
  return ops::segment({"segment_max", Reduction::kMax}, data, segment_ids, options, context);
}

Tensor segment_min(const ConstView& data, const Indices& segment_ids, const SegmentOptions& options,
                   const Context& context) {
  return ops::segment({"segment_min", Reduction::kMin}, data, segment_ids, options, context);
}

Tensor segment_softmax(const ConstView& data, const Indices& segment_ids,
                       const SegmentOptions& options, const Context& context) {
  return ops::segment({.name = "segment_softmax", .softmax = Softmax::kShares}, data, segment_ids,
                      options, context);
}

Tensor segment_logsumexp(const ConstView& data, const Indices& segment_ids,
                         const SegmentOptions& options, const Context& context) {
  return ops::segment({.name = "segment_logsumexp", .softmax = Softmax::kLogSumExp}, data,
                      segment_ids, options, context);
}

Tensor sparse_segment_sum(const ConstView& data, const Indices& indices, const Indices& segment_ids,
                          const SparseSegmentOptions& options, const Context& context) {
  return ops::sparse_segment({"sparse_segment_sum"}, data, indices, segment_ids, options, context);
}

Tensor sparse_segment_mean(const ConstView& data, const Indices& indices,
                           const Indices& segment_ids, const SparseSegmentOptions& options,
                           const Context& context) {
  return ops::sparse_segment({"sparse_segment_mean", Reduction::kAdd, Divisor::kCount}, data,
                             indices, segment_ids, options, context);
}

Tensor sparse_segment_sqrtn(const ConstView& data, const Indices& indices,
                            const Indices& segment_ids, const SparseSegmentOptions& options,
                            const Context& context) {
  return ops::sparse_segment({"sparse_segment_sqrtn", Reduction::kAdd, Divisor::kSqrtCount}, data,
                             indices, segment_ids, options, context);
}

Tensor sparse_segment_max(const ConstView& data, const Indices& indices, const Indices& segment_ids,
                          const SparseSegmentOptions& options, const Context& context) {
  return ops::sparse_segment({"sparse_segment_max", Reduction::kMax}, data, indices, segment_ids,
                             options, context);
}

Tensor sparse_segment_min(const ConstView& data, const Indices& indices, const Indices& segment_ids,
                          const SparseSegmentOptions& options, const Context& context) {
  return ops::sparse_segment({"sparse_segment_min", Reduction::kMin}, data, indices, segment_ids,
                             options, context);
}

}  // namespace strew
