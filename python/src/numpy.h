// NumPy arrays, through NumPy's C API: it reads any strides and bfloat16 in a few nanoseconds.
#pragma once

#include "common.h"

namespace strew::python::numpy {

/// Loads the C API.
void initialize();

/// Whether this is an ndarray, of no subclass, in native byte order.
bool is_plain(nb::handle object);

/// Whether this is a NumPy scalar, such as np.float32(1).
bool is_scalar(nb::handle object);

/// Throws TypeError if this is a masked array, or if nested lists hold one.
void refuse_masked(nb::handle object, Label label, int depth = 0);

bool is_writable(nb::handle array);

/// Of a plain array. Throws TypeError for a dtype that strew lacks.
/// `Result` may be Indices, which saves a small call the copy.
template <class Result = ConstView>
Result view(nb::handle array, Label label);

void* data(nb::handle array);

/// A new row-major array.
nb::object allocate(DType dtype, const Dims& shape, bool zeroed = false);

/// An array that shares the memory of a row-major result.
nb::object adopt(const Tensor& result);

/// The leaves of nested lists, as a row-major array of Python objects.
struct Leaves {
  nb::object array;
  Dims shape;
  std::span<PyObject* const> items;
};

Leaves leaves(nb::handle nested, Label label);

}  // namespace strew::python::numpy
