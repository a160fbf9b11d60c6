#include "operators.h"

#include <algorithm>

#include "arguments.h"
#include "call.h"
#include "docstrings.h"
#include "functions.h"
#include "literals.h"

namespace strew::python {
namespace {

// The estimates below only decide whether other Python threads may run. They are made before the
// operator has checked the shapes, so they put up with any.
double product(const Dims& shape, std::int64_t begin = 0, int end = kMaxRank) {
  double count = 1;
  for (int axis = 0; axis < std::min(end, shape.size()); ++axis) {
    if (axis >= begin) count *= static_cast<double>(shape[axis]);
  }
  return count;
}

// An index costs about as much as moving this many elements.
constexpr double kIndexCost = 16;

double nd_elements(const Dims& table, const Indices& indices, std::int64_t batch_dims = 0) {
  if (const Groups* groups = indices.groups()) {
    return product(indices.shape()) * (product(table, groups->shape().size()) + kIndexCost);
  }
  const int last = indices.rank() - 1;
  if (last < 0) return 0;
  const std::int64_t depth = std::min<std::int64_t>(indices.shape()[last], kMaxRank);
  return product(indices.shape(), 0, last) * (product(table, batch_dims + depth) + kIndexCost);
}

// Of one slice across `axis`.
double slice_elements(const ConstView& data, int axis) {
  if (axis < 0) axis += data.rank();
  return product(data.shape(), 0, axis) * product(data.shape(), std::int64_t{axis} + 1);
}

double copied_elements(const ConstView& data, const std::optional<View>& out) {
  return out && out->data() == data.data() ? 0 : product(data.shape());
}

template <class Options>
double segment_elements(double slice, const Indices& ids, const Options& options) {
  const std::int64_t segments =
      ids.groups() ? ids.groups()->num_segments() : options.num_segments.value_or(0);
  const double written =
      options.out ? product(options.out->shape()) : static_cast<double>(segments) * slice;
  return written + product(ids.shape()) * (slice + kIndexCost);
}

void read_fill(Scalar& fill, nb::handle value, Function op, const ConstView& data) {
  if (value.is_valid()) fill = literals::to_scalar(value, data.dtype(), op.label("fill"));
}

// Each body reads its first array before its options, which a tracer may have left symbolic.

nb::object call_scatter_nd(Function op, const Arguments& arguments) {
  enum { kIndices, kUpdates, kShape, kBounds };
  Call call(op, "updates", arguments[kUpdates]);
  const Bounds bounds = to_bounds(arguments[kBounds], op.label("bounds"));
  const Indices indices = call.indices(arguments[kIndices], "indices", bounds);
  const Dims shape = to_shape(arguments[kShape], op.label("shape"));
  return call.run(product(shape) + nd_elements(shape, indices), [&](const Context& context) {
    return scatter_nd(indices, call.data(), shape, bounds, context);
  });
}

template <auto scatter>
nb::object call_scatter(Function op, const Arguments& arguments) {
  enum { kData, kIndices, kUpdates, kOut, kBounds, kUseLocking, kReturnArg };
  Call call(op, "data", arguments[kData]);
  const ConstView& data = call.data();
  ScatterOptions options;
  options.bounds = to_bounds(arguments[kBounds], op.label("bounds"));
  options.use_locking = to_flag(arguments[kUseLocking]);
  options.return_arg = call.positions(arguments[kReturnArg]);
  const Indices indices = call.indices(arguments[kIndices], "indices", options.bounds);
  const ConstView updates = call.values(arguments[kUpdates], "updates", data.dtype());
  call.output(arguments[kOut], options.out, options.use_locking);
  return call.run(
      copied_elements(data, options.out) + nd_elements(data.shape(), indices),
      [&](const Context& context) { return scatter(data, indices, updates, options, context); });
}

nb::object call_scatter_elements(Function op, const Arguments& arguments) {
  enum { kData, kIndices, kUpdates, kAxis, kReduce, kOut, kBounds, kReturnArg };
  Call call(op, "data", arguments[kData]);
  const ConstView& data = call.data();
  ScatterElementsOptions options;
  options.axis = to_axis(arguments[kAxis], op.label("axis"));
  options.reduce = to_reduce(arguments[kReduce], op.label("reduce"));
  options.bounds = to_bounds(arguments[kBounds], op.label("bounds"));
  options.return_arg = call.positions(arguments[kReturnArg]);
  const Indices indices = call.indices(arguments[kIndices], "indices", options.bounds);
  const ConstView updates = call.values(arguments[kUpdates], "updates", data.dtype());
  call.output(arguments[kOut], options.out);
  return call.run(copied_elements(data, options.out) + product(indices.shape()) * kIndexCost,
                  [&](const Context& context) {
                    return scatter_elements(data, indices, updates, options, context);
                  });
}

nb::object call_gather_nd(Function op, const Arguments& arguments) {
  enum { kData, kIndices, kBatchDims, kOut, kBounds, kFill };
  Call call(op, "data", arguments[kData]);
  const ConstView& data = call.data();
  GatherNdOptions options;
  options.batch_dims = to_axis(arguments[kBatchDims], op.label("batch_dims"));
  options.bounds = to_bounds(arguments[kBounds], op.label("bounds"));
  const Indices indices = call.indices(arguments[kIndices], "indices", options.bounds);
  read_fill(options.fill, arguments[kFill], op, data);
  call.output(arguments[kOut], options.out);
  return call.run(
      nd_elements(data.shape(), indices, options.batch_dims),
      [&](const Context& context) { return gather_nd(data, indices, options, context); });
}

template <auto copy, bool kCopiesSlices>
nb::object call_gather(Function op, const Arguments& arguments) {
  enum { kData, kIndices, kAxis, kOut, kBounds, kFill };
  Call call(op, "data", arguments[kData]);
  const ConstView& data = call.data();
  GatherOptions options;
  options.axis = to_axis(arguments[kAxis], op.label("axis"));
  options.bounds = to_bounds(arguments[kBounds], op.label("bounds"));
  const Indices indices = call.indices(arguments[kIndices], "indices", options.bounds);
  read_fill(options.fill, arguments[kFill], op, data);
  call.output(arguments[kOut], options.out);
  const double per_index = kIndexCost + (kCopiesSlices ? slice_elements(data, options.axis) : 0);
  return call.run(product(indices.shape()) * per_index,
                  [&](const Context& context) { return copy(data, indices, options, context); });
}

nb::object call_gather_dot(Function op, const Arguments& arguments) {
  enum { kA, kAIndices, kB, kBIndices, kBounds };
  Call call(op, "a", arguments[kA]);
  const ConstView& a = call.data();
  GatherDotOptions options;
  options.bounds = to_bounds(arguments[kBounds], op.label("bounds"));
  const Indices a_indices = call.indices(arguments[kAIndices], "a_indices", options.bounds);
  const ConstView b = call.values(arguments[kB], "b", a.dtype());
  const Indices b_indices = call.indices(arguments[kBIndices], "b_indices", options.bounds);
  return call.run(product(a_indices.shape()) * 2 * (slice_elements(a, 0) + kIndexCost),
                  [&](const Context& context) {
                    return gather_dot(a, a_indices, b, b_indices, options, context);
                  });
}

template <auto reduce>
nb::object call_segment(Function op, const Arguments& arguments) {
  enum { kData, kSegmentIds, kNumSegments, kAxis, kOut, kBounds, kFill, kReturnArg };
  Call call(op, "data", arguments[kData]);
  const ConstView& data = call.data();
  SegmentOptions options;
  options.axis = to_axis(arguments[kAxis], op.label("axis"));
  options.bounds = to_bounds(arguments[kBounds], op.label("bounds"));
  options.return_arg = call.positions(arguments[kReturnArg]);
  const Indices ids = call.indices(arguments[kSegmentIds], "segment_ids", options.bounds);
  options.num_segments = to_count(arguments[kNumSegments], op.label("num_segments"));
  read_fill(options.fill, arguments[kFill], op, data);
  call.output(arguments[kOut], options.out);
  return call.run(segment_elements(slice_elements(data, options.axis), ids, options),
                  [&](const Context& context) { return reduce(data, ids, options, context); });
}

template <auto reduce, bool kTakesWeights>
nb::object call_sparse_segment(Function op, const Arguments& arguments) {
  enum { kData, kIndices, kSegmentIds, kNumSegments, kWeights };
  enum { kOut = kTakesWeights ? kWeights + 1 : kWeights, kBounds, kFill, kReturnArg };
  Call call(op, "data", arguments[kData]);
  const ConstView& data = call.data();
  SparseSegmentOptions options;
  options.bounds = to_bounds(arguments[kBounds], op.label("bounds"));
  const Indices indices = call.indices(arguments[kIndices], "indices", options.bounds);
  const Indices ids = call.indices(arguments[kSegmentIds], "segment_ids", options.bounds);
  if constexpr (!kTakesWeights) {
    read_fill(options.fill, arguments[kFill], op, data);
    options.return_arg = call.positions(arguments[kReturnArg]);
  } else if (given(arguments[kWeights])) {
    // Integer data takes no weights: let the operator say so, rather than fail to convert a list.
    const DType dtype = data.dtype() < DType::kFloat16 ? DType::kFloat64 : data.dtype();
    options.weights = call.values(arguments[kWeights], "weights", dtype);
  }
  options.num_segments = to_count(arguments[kNumSegments], op.label("num_segments"));
  call.output(arguments[kOut], options.out);
  return call.run(
      segment_elements(slice_elements(data, 0), ids, options),
      [&](const Context& context) { return reduce(data, indices, ids, options, context); });
}

Family family(const char* parameters, std::initializer_list<const char*> docs) {
  Family result = {parameters, ""};
  for (const char* part : docs) result.doc += part;
  result.doc += doc::kBounds;
  return result;
}

Family with_positions(const Family& base) {
  return {base.parameters + ", return_arg=False", base.doc + doc::kReturnArg};
}

// The max and min of a family of segment operators.
Family selecting(const Family& base) {
  return with_positions({base.parameters + ", fill=0", base.doc + doc::kEmptyFill});
}

void bind_scatters(nb::module_& module) {
  define<call_scatter_nd>(
      module, "scatter_nd", family("indices, updates, shape, *, bounds='raise'", {doc::kScatterNd}),
      "Return zeros of `shape`, with `updates` added at `indices` in input order.");

  const Family scatter = family(
      "data, indices, updates, *, out=None, bounds='raise', use_locking=False", {doc::kScatter});
  define<call_scatter<scatter_nd_add>>(
      module, "scatter_nd_add", scatter,
      "Return `data` with `updates` added at `indices`, in input order.");
  define<call_scatter<scatter_nd_sub>>(
      module, "scatter_nd_sub", scatter,
      "Return `data` with `updates` subtracted at `indices`, in input order.");
  define<call_scatter<scatter_nd_mul>>(
      module, "scatter_nd_mul", scatter,
      "Return `data` multiplied by `updates` at `indices`, in input order.");
  define<call_scatter<scatter_nd_update>>(
      module, "scatter_nd_update", scatter,
      "Return `data` with `updates` written at `indices`. The last update of an element wins.");
  define<call_scatter<scatter_nd_max>>(
      module, "scatter_nd_max", with_positions(scatter),
      "Return the maximum of `data` and the `updates` at `indices`. NaN wins, and -0 < +0.");
  define<call_scatter<scatter_nd_min>>(
      module, "scatter_nd_min", with_positions(scatter),
      "Return the minimum of `data` and the `updates` at `indices`. NaN wins, and -0 < +0.");

  define<call_scatter_elements>(
      module, "scatter_elements",
      with_positions(
          family("data, indices, updates, *, axis=0, reduce='update', out=None, bounds='raise'",
                 {doc::kScatterElements})),
      "Return `data` with each element of `updates` folded in, as in ONNX's ScatterElements.\n\n"
      "For two axes and axis=0, updates[i, j] goes to data[indices[i, j], j].");
}

void bind_gathers(nb::module_& module) {
  define<call_gather_nd>(module, "gather_nd",
                         family("data, indices, *, batch_dims=0, out=None, bounds='raise', fill=0",
                                {doc::kGathered, doc::kGatherNd, doc::kGatherOutput}),
                         "Return the slices of `data` at `indices`.");

  const char* const along_axis = "data, indices, *, axis=0, out=None, bounds='raise', fill=0";
  define<call_gather<gather, true>>(
      module, "gather", family(along_axis, {doc::kGathered, doc::kGather, doc::kGatherOutput}),
      "Return the slices of `data` along an axis, as np.take does. The adjoint of segment_sum.");
  define<call_gather<gather_elements, false>>(
      module, "gather_elements",
      family(along_axis, {doc::kGathered, doc::kGatherElements, doc::kGatherOutput}),
      "Return an element of `data` for each index, as in ONNX's GatherElements.\n\n"
      "For two axes and axis=0, result[i, j] is data[indices[i, j], j].");

  define<call_gather_dot>(
      module, "gather_dot",
      family("a, a_indices, b, b_indices, *, bounds='raise'", {doc::kGatherDot}),
      "Return the dot products of a[a_indices[i]] and b[b_indices[i]] over the last axis.\n\n"
      "A dropped entry gives 0.");
}

void bind_segments(nb::module_& module) {
  const Family segment = family(
      "data, segment_ids, num_segments=None, *, axis=0, out=None, bounds='raise'", {doc::kSegment});
  define<call_segment<segment_sum>>(
      module, "segment_sum", segment,
      "Return the sum of each segment's slices of `data`.\n\n"
      "Integers and bool sum to int64, or uint64 if unsigned. An empty segment gives 0.");
  define<call_segment<segment_mean>>(module, "segment_mean", segment,
                                     "Return the mean of each segment's slices of `data`.\n\n"
                                     "Integers give float64. An empty segment gives 0.");
  define<call_segment<segment_prod>>(module, "segment_prod", segment,
                                     "Return the product of each segment's slices of `data`.\n\n"
                                     "Integers widen as in a sum. An empty segment gives 1.");
  define<call_segment<segment_max>>(
      module, "segment_max", selecting(segment),
      "Return the maximum of each segment's slices of `data`. NaN wins, and -0 < +0.");
  define<call_segment<segment_min>>(
      module, "segment_min", selecting(segment),
      "Return the minimum of each segment's slices of `data`. NaN wins, and -0 < +0.");
  define<call_segment<segment_softmax>>(
      module, "segment_softmax", segment,
      "Return the softmax of `data` within each segment, in the shape of `data`.\n\n"
      "Real floats only. A dropped entry gives 0, and so does a segment of -inf alone.");
  define<call_segment<segment_logsumexp>>(
      module, "segment_logsumexp", segment,
      "Return log(sum(exp(x))) over each segment's slices of `data`, without overflow.\n\n"
      "Real floats only. An empty segment gives -inf.");
}

void bind_sparse_segments(nb::module_& module) {
  const Family weighted = family(
      "data, indices, segment_ids, num_segments=None, *, weights=None, out=None, bounds='raise'",
      {doc::kSparseSegment, doc::kWeights});
  define<call_sparse_segment<sparse_segment_sum, true>>(
      module, "sparse_segment_sum", weighted,
      "Return the sum of data[indices[i]] over the entries i of each segment.\n\n"
      "Integers and bool sum to int64, or uint64 if unsigned. An empty segment gives 0.");
  define<call_sparse_segment<sparse_segment_mean, true>>(
      module, "sparse_segment_mean", weighted,
      "Return the mean of data[indices[i]] over the entries i of each segment.\n\n"
      "The divisor is the count, or sum(w). Integers give float64. An empty segment gives 0.");
  define<call_sparse_segment<sparse_segment_sqrtn, true>>(
      module, "sparse_segment_sqrtn", weighted,
      "Return each segment's sum of data[indices[i]], over the square root of its count.\n\n"
      "With weights the divisor is sqrt(sum(w * w)). Real floats only. An empty segment gives 0.");

  const Family extreme =
      selecting(family("data, indices, segment_ids, num_segments=None, *, out=None, bounds='raise'",
                       {doc::kSparseSegment}));
  define<call_sparse_segment<sparse_segment_max, false>>(
      module, "sparse_segment_max", extreme,
      "Return the maximum of data[indices[i]] over the entries i of each segment.");
  define<call_sparse_segment<sparse_segment_min, false>>(
      module, "sparse_segment_min", extreme,
      "Return the minimum of data[indices[i]] over the entries i of each segment.");
}

}  // namespace

void bind_operators(nb::module_& module) {
  bind_scatters(module);
  bind_gathers(module);
  bind_segments(module);
  bind_sparse_segments(module);
}

}  // namespace strew::python
