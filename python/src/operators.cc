#include "operators.h"

#include <algorithm>

#include "arguments.h"
#include "call.h"
#include "docstrings.h"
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

double nd_elements(const Dims& table, const ConstView& indices, std::int64_t batch_dims = 0) {
  const int last = indices.rank() - 1;
  if (last < 0) return 0;
  const std::int64_t depth = std::min<std::int64_t>(indices.shape()[last], kMaxRank);
  return product(indices.shape(), 0, last) * (product(table, batch_dims + depth) + kIndexCost);
}

nb::object call_scatter_nd(const char* op, const Arguments& arguments) {
  enum { kIndices, kUpdates, kShape, kBounds };
  const Bounds bounds = to_bounds(arguments[kBounds], {op, "bounds"});
  const Dims shape = to_shape(arguments[kShape], {op, "shape"});
  Call call({op, "updates"}, arguments[kUpdates]);
  const ConstView indices = call.indices(arguments[kIndices], "indices", bounds);
  return call.run(product(shape) + nd_elements(shape, indices), [&](const Context& context) {
    return scatter_nd(indices, call.data(), shape, bounds, context);
  });
}

template <auto scatter>
nb::object call_scatter(const char* op, const Arguments& arguments) {
  enum { kData, kIndices, kUpdates, kOut, kBounds, kUseLocking };
  ScatterOptions options;
  options.bounds = to_bounds(arguments[kBounds], {op, "bounds"});
  options.use_locking = to_flag(arguments[kUseLocking]);
  Call call({op, "data"}, arguments[kData]);
  const ConstView& data = call.data();
  const ConstView indices = call.indices(arguments[kIndices], "indices", options.bounds);
  const ConstView updates = call.values(arguments[kUpdates], "updates", data.dtype());
  call.output(arguments[kOut], options.out, options.use_locking);

  const bool in_place = options.out && options.out->data() == data.data();
  const double copied = in_place ? 0 : product(data.shape());
  return call.run(copied + nd_elements(data.shape(), indices), [&](const Context& context) {
    return scatter(data, indices, updates, options, context);
  });
}

nb::object call_gather_nd(const char* op, const Arguments& arguments) {
  enum { kData, kIndices, kBatchDims, kOut, kBounds, kFill };
  GatherNdOptions options;
  options.bounds = to_bounds(arguments[kBounds], {op, "bounds"});
  if (arguments[kBatchDims].is_valid()) {
    options.batch_dims = to_int(arguments[kBatchDims], {op, "batch_dims"});
  }
  Call call({op, "data"}, arguments[kData]);
  const ConstView& data = call.data();
  const ConstView indices = call.indices(arguments[kIndices], "indices", options.bounds);
  if (arguments[kFill].is_valid()) {
    options.fill = literals::to_scalar(arguments[kFill], data.dtype(), {op, "fill"});
  }
  call.output(arguments[kOut], options.out);
  return call.run(
      nd_elements(data.shape(), indices, options.batch_dims),
      [&](const Context& context) { return gather_nd(data, indices, options, context); });
}

template <auto reduce>
nb::object call_sparse_segment(const char* op, const Arguments& arguments) {
  enum { kData, kIndices, kSegmentIds, kNumSegments, kWeights, kOut, kBounds };
  SparseSegmentOptions options;
  options.bounds = to_bounds(arguments[kBounds], {op, "bounds"});
  if (given(arguments[kNumSegments])) {
    options.num_segments = to_integer(arguments[kNumSegments], {op, "num_segments"});
  }
  Call call({op, "data"}, arguments[kData]);
  const ConstView& data = call.data();
  const ConstView indices = call.indices(arguments[kIndices], "indices", options.bounds);
  const ConstView ids = call.indices(arguments[kSegmentIds], "segment_ids", options.bounds);
  if (given(arguments[kWeights])) {
    // Integer data takes no weights: let the operator say so, rather than fail to convert a list.
    const DType dtype = data.dtype() < DType::kFloat16 ? DType::kFloat64 : data.dtype();
    options.weights = call.values(arguments[kWeights], "weights", dtype);
  }
  call.output(arguments[kOut], options.out);

  const double row = product(data.shape(), 1);
  const double written = options.out ? product(options.out->shape())
                                     : static_cast<double>(options.num_segments.value_or(0)) * row;
  return call.run(
      written + product(indices.shape()) * (row + kIndexCost),
      [&](const Context& context) { return reduce(data, indices, ids, options, context); });
}

// Sets the Python error that stands for the exception in flight.
void translate_exception() {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const IndexError& error) {
    PyErr_SetString(PyExc_IndexError, error.what());
  } catch (const TypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const ValueError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

struct Family {
  const char* parameters;
  const char* doc;
};

// The static state of the Python function that runs `body`.
template <nb::object (*body)(const char*, const Arguments&)>
class Function {
 public:
  static void define(nb::module_& module, const char* name, Family family, const char* summary) {
    signature_ = Signature(name, family.parameters);
    // inspect.signature reads the part before "--".
    doc_ = std::string(name) + "($module, /, " + family.parameters + ")\n--\n\n" + summary + "\n" +
           family.doc + doc::kBounds;
    method_ = {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(&call)),
               METH_FASTCALL | METH_KEYWORDS, doc_.c_str()};
    module.attr(name) = checked(PyCFunction_NewEx(&method_, module.ptr(), nb::str("strew").ptr()));
  }

 private:
  static PyObject* call(PyObject* /*module*/, PyObject* const* values, Py_ssize_t positional,
                        PyObject* keywords) {
    try {
      return body(method_.ml_name, signature_.bind(values, positional, keywords)).release().ptr();
    } catch (const std::exception&) {
      translate_exception();
      return nullptr;
    }
  }

  static inline Signature signature_;
  static inline std::string doc_;
  static inline PyMethodDef method_;
};

}  // namespace

void bind_operators(nb::module_& module) {
  Function<call_scatter_nd>::define(
      module, "scatter_nd", {"indices, updates, shape, *, bounds='raise'", doc::kScatterNd},
      "Return zeros of `shape`, with `updates` added at `indices` in input order.");

  const Family scatter = {"data, indices, updates, *, out=None, bounds='raise', use_locking=False",
                          doc::kScatter};
  Function<call_scatter<scatter_nd_add>>::define(
      module, "scatter_nd_add", scatter,
      "Return `data` with `updates` added at `indices`, in input order.");
  Function<call_scatter<scatter_nd_sub>>::define(
      module, "scatter_nd_sub", scatter,
      "Return `data` with `updates` subtracted at `indices`, in input order.");
  Function<call_scatter<scatter_nd_mul>>::define(
      module, "scatter_nd_mul", scatter,
      "Return `data` multiplied by `updates` at `indices`, in input order.");
  Function<call_scatter<scatter_nd_update>>::define(
      module, "scatter_nd_update", scatter,
      "Return `data` with `updates` written at `indices`. The last update of an element wins.");
  Function<call_scatter<scatter_nd_max>>::define(
      module, "scatter_nd_max", scatter,
      "Return the maximum of `data` and the `updates` at `indices`. NaN wins, and -0 < +0.");
  Function<call_scatter<scatter_nd_min>>::define(
      module, "scatter_nd_min", scatter,
      "Return the minimum of `data` and the `updates` at `indices`. NaN wins, and -0 < +0.");

  Function<call_gather_nd>::define(
      module, "gather_nd",
      {"data, indices, *, batch_dims=0, out=None, bounds='raise', fill=0", doc::kGather},
      "Return the slices of `data` at `indices`.");

  const Family segment = {
      "data, indices, segment_ids, num_segments=None, *, weights=None, out=None, bounds='raise'",
      doc::kSegment};
  Function<call_sparse_segment<sparse_segment_sum>>::define(
      module, "sparse_segment_sum", segment,
      "Return the sum of data[indices[i]] over the entries i of each segment.\n\n"
      "Integers and bool sum to int64, or uint64 if unsigned. An empty segment gives 0.");
  Function<call_sparse_segment<sparse_segment_mean>>::define(
      module, "sparse_segment_mean", segment,
      "Return the mean of data[indices[i]] over the entries i of each segment.\n\n"
      "The divisor is the count, or sum(w). Integers give float64. An empty segment gives 0.");
  Function<call_sparse_segment<sparse_segment_sqrtn>>::define(
      module, "sparse_segment_sqrtn", segment,
      "Return each segment's sum of data[indices[i]], over the square root of its count.\n\n"
      "With weights the divisor is sqrt(sum(w * w)). Real floats only. An empty segment gives 0.");
}

}  // namespace strew::python
