// sparse_segment_sum, _mean and _sqrtn.

#include <strew/operators.h>

#include <algorithm>
#include <limits>

#include "ops/call.h"
#include "ops/checks.h"

namespace strew {
namespace ops {
namespace {

struct SegmentTypes {
  Fold fold;
  DType result;
};

SegmentTypes segment_types(std::string_view op, Divisor divisor, DType dtype, bool is_weighted) {
  if (is_real_float(dtype)) {
    return {{is_weighted ? Reduction::kWeightedAdd : Reduction::kAdd, dtype}, dtype};
  }
  if (is_weighted || divisor == Divisor::kSqrtCount) {
    fail<TypeError>(op, "data has dtype ", dtype, ", but must be a real float",
                    is_weighted ? " to take weights" : "");
  }
  if (is_complex(dtype)) {
    if (divisor != Divisor::kNone)
      fail<TypeError>(op, "data has dtype ", dtype, ", but must be real");
    return {{Reduction::kAdd, part_of_complex(dtype)}, dtype};
  }
  if (divisor == Divisor::kCount) return {{Reduction::kAddAsDouble, dtype}, DType::kFloat64};
  return {item_size(dtype) == 8 ? Fold{Reduction::kAdd, DType::kUInt64}
                                : Fold{Reduction::kAddAsInt64, dtype},
          is_unsigned_integer(dtype) ? DType::kUInt64 : DType::kInt64};
}

void check_weights(std::string_view op, const ConstView& weights, const ConstView& data,
                   std::int64_t entries, Fold fold) {
  if (weights.dtype() != data.dtype() && weights.dtype() != fold.partial_dtype()) {
    fail<TypeError>(op, "weights has dtype ", weights.dtype(), ", but data has ", data.dtype());
  }
  check_array(op, "weights", weights, data.device());
  const Dims& shape = weights.shape();
  if (shape.empty() || shape.size() > data.rank() || shape[0] != entries ||
      !std::equal(shape.begin() + 1, shape.end(), data.shape().begin() + 1)) {
    fail<ValueError>(op, "weights has shape ", shape, ", but needs one row for each of ", entries,
                     " indices, and any further axes must match those of data, of shape ",
                     data.shape());
  }
}

std::int64_t count_segments(std::string_view op, const ConstView& segment_ids,
                            const SparseSegmentOptions& options, const Context& context) {
  const bool out_has_rows = options.out && options.out->rank() > 0;
  if (options.num_segments) {
    const std::int64_t count = *options.num_segments;
    if (count < 0) fail<ValueError>(op, "num_segments is ", count, ", but must not be negative");
    if (out_has_rows && options.out->shape()[0] != count) {
      fail<ValueError>(op, "num_segments is ", count, ", but out has shape ", options.out->shape());
    }
    return count;
  }
  if (out_has_rows) return options.out->shape()[0];
  if (options.bounds == Bounds::kWrap) {
    fail<ValueError>(op, "bounds that wrap need num_segments or out, to know where the end is");
  }
  IndexArray ids;
  constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();
  Call::describe(ids, segment_ids, 1, {&kNoLimit, 1}, options.bounds);
  const Device device = segment_ids.device();
  const std::int64_t largest =
      backend_for(device).largest_index(ids, segment_ids.size(), device, context);
  if (largest == kNoLimit) fail<ValueError>(op, "the largest of segment_ids is too large");
  return largest + 1;
}

Tensor sparse_segment(std::string_view op, Divisor divisor, const ConstView& data,
                      const ConstView& indices, const ConstView& segment_ids,
                      const SparseSegmentOptions& options, const Context& context) {
  const Device device = data.device();
  const SegmentTypes types = segment_types(op, divisor, data.dtype(), options.weights.has_value());
  check_array(op, "data", data, device);
  check_indices(op, "indices", indices, device);
  check_indices(op, "segment_ids", segment_ids, device);
  if (data.rank() == 0) fail<ValueError>(op, "data has shape (), but needs an axis to index");
  if (indices.rank() != 1 || indices.shape() != segment_ids.shape()) {
    fail<ValueError>(op, "indices has shape ", indices.shape(), " and segment_ids ",
                     segment_ids.shape(), ", but they must be 1-D and equally long");
  }
  const std::int64_t entries = indices.shape()[0];
  if (options.weights) check_weights(op, *options.weights, data, entries, types.fold);

  Call call(op, device, context);
  Problem& problem = call.problem;
  problem.family = Family::kSegment;
  problem.fold = types.fold;
  problem.divisor = divisor;
  problem.start = Start::kZero;
  Dims shape = data.shape();
  shape[0] = count_segments(op, segment_ids, options, context);
  Tensor out = call.make_output(options.out, types.result, shape);

  problem.entries = entries;
  problem.source_rows = data.shape()[0];
  call.read_indices(problem.sources, indices, 1, {data.shape().begin(), 1}, options.bounds);
  call.read_indices(problem.targets, segment_ids, 1, {shape.begin(), 1}, options.bounds);
  call.read_matrix(problem.source, data, 1, types.fold.dtype);
  if (const auto& weights = options.weights) {
    problem.weight_dtype = weights->dtype();
    problem.heads = product(weights->shape(), 1, weights->rank());
    call.read_matrix(problem.weights, *weights, 1, weights->dtype());
  }
  call.run(out, 1, {"segment_ids", &segment_ids, nullptr}, {"indices", &indices, "data"});
  return out;
}

}  // namespace
}  // namespace ops

Tensor sparse_segment_sum(const ConstView& data, const ConstView& indices,
                          const ConstView& segment_ids, const SparseSegmentOptions& options,
                          const Context& context) {
  return ops::sparse_segment("sparse_segment_sum", Divisor::kNone, data, indices, segment_ids,
                             options, context);
}

Tensor sparse_segment_mean(const ConstView& data, const ConstView& indices,
                           const ConstView& segment_ids, const SparseSegmentOptions& options,
                           const Context& context) {
  return ops::sparse_segment("sparse_segment_mean", Divisor::kCount, data, indices, segment_ids,
                             options, context);
}

Tensor sparse_segment_sqrtn(const ConstView& data, const ConstView& indices,
                            const ConstView& segment_ids, const SparseSegmentOptions& options,
                            const Context& context) {
  return ops::sparse_segment("sparse_segment_sqrtn", Divisor::kSqrtCount, data, indices,
                             segment_ids, options, context);
}

}  // namespace strew
