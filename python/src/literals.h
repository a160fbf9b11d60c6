// Python numbers and nested lists of them, which have no dtype until they meet an array.
#pragma once

#include "common.h"

namespace strew::python::literals {

/// Whether this is a Python number, list, tuple or range. A NumPy scalar is not: it has a dtype.
bool is_literal(nb::handle object);

/// A number, NumPy scalar or array of one element, which is to become a `dtype`.
Scalar to_scalar(nb::handle number, DType dtype, Label label);

/// A NumPy array of `dtype`, except that the bits of a bfloat16 are held as uint16.
nb::object to_values(nb::handle literal, DType dtype, Label label);

/// A NumPy array of int64.
nb::object to_indices(nb::handle literal, Bounds bounds, Label label);

}  // namespace strew::python::literals
