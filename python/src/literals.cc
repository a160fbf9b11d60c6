#include "literals.h"

#include <bit>
#include <cmath>
#include <limits>
#include <optional>

#include "numpy.h"

namespace strew::python::literals {
namespace {

bool is_number(PyObject* object) {
  return PyLong_Check(object) || PyFloat_Check(object) || PyComplex_Check(object);
}

// NumPy scalars and arrays without axes give up the Python number that they hold.
nb::object unwrap(nb::handle object) {
  const bool wraps = !is_number(object.ptr()) && nb::hasattr(object, "item") &&
                     nb::getattr(object, "ndim", nb::none()).equal(nb::int_(0));
  return wraps ? object.attr("item")() : nb::borrow(object);
}

// An integer that needs more than 64 bits, as a double. If a narrower type is to round it again, an
// inexact double gets an odd last bit: the two roundings then act as one.
double approximate(nb::handle integer, DType dtype) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double nearest = PyLong_AsDouble(integer.ptr());
  if (PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    return integer > nb::int_(0) ? kInfinity : -kInfinity;
  }
  const nb::float_ rounded(nearest);
  const bool final = dtype == DType::kFloat64 || dtype == DType::kComplex128;
  if (final || integer.equal(rounded) || std::bit_cast<std::uint64_t>(nearest) % 2 == 1) {
    return nearest;
  }
  return std::nextafter(nearest, integer > rounded ? kInfinity : -kInfinity);
}

std::optional<Scalar> parse(nb::handle object, DType dtype) {
  PyObject* number = object.ptr();
  if (PyLong_Check(number)) {
    int overflow = 0;
    const std::int64_t value = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (overflow == 0) return value;
    const std::uint64_t large = PyLong_AsUnsignedLongLong(number);
    if (PyErr_Occurred() == nullptr) return large;
    PyErr_Clear();
    return approximate(object, dtype);
  }
  if (PyFloat_Check(number)) return PyFloat_AsDouble(number);
  if (PyComplex_Check(number)) {
    return std::complex(PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number));
  }
  return std::nullopt;
}

// Such as "scatter_nd_add: updates[2, 0] is 1.5".
std::string describe(nb::handle item, std::size_t flat, const Dims& shape, Label label) {
  std::string position;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    position.insert(0, (axis == 0 ? "[" : ", ") + std::to_string(flat % shape[axis]));
    flat /= shape[axis];
  }
  return label.text() + position + (shape.empty() ? "" : "]") + " is " + show(item);
}

// NumPy stops at the depth where nested lists differ in length, and leaves them as items.
[[noreturn]] void refuse(nb::handle item, std::size_t flat, const numpy::Leaves& leaves,
                         const char* wanted, Label label) {
  const std::string found = describe(item, flat, leaves.shape, label);
  if (!is_number(item.ptr()) && (is_literal(item) || numpy::is_plain(item))) {
    throw ValueError(found + ", but its neighbours have another shape");
  }
  throw TypeError(found + ", which is not " + wanted);
}

}  // namespace

bool is_literal(nb::handle object) {
  PyObject* pointer = object.ptr();
  return PyList_Check(pointer) || PyTuple_Check(pointer) || PyRange_Check(pointer) ||
         (is_number(pointer) && !numpy::is_scalar(object));
}

Scalar to_scalar(nb::handle number, DType dtype, Label label) {
  numpy::refuse_masked(number, label);
  if (!is_number(number.ptr()) &&
      nb::getattr(number, "requires_grad", nb::none()).is(nb::bool_(true))) {
    throw ValueError(label.text() + " requires grad, which strew cannot track");
  }
  const std::optional<Scalar> scalar = parse(unwrap(number), dtype);
  if (!scalar) throw TypeError(label.text() + " must be a number, not " + show(number));
  return *scalar;
}

nb::object to_values(nb::handle literal, DType dtype, Label label) {
  const numpy::Leaves leaves = numpy::leaves(literal, label);
  nb::object array =
      numpy::allocate(dtype == DType::kBFloat16 ? DType::kUInt16 : dtype, leaves.shape);
  auto* elements = static_cast<std::byte*>(numpy::data(array));
  for (std::size_t i = 0; i < leaves.items.size(); ++i) {
    const nb::object item = unwrap(leaves.items[i]);
    const std::optional<Scalar> scalar = parse(item, dtype);
    if (!scalar) refuse(item, i, leaves, "a number", label);
    if (!scalar->store(dtype, elements + i * item_size(dtype))) {
      throw ValueError(describe(item, i, leaves.shape, label) + ", which " +
                       std::string(name(dtype)) + " cannot hold");
    }
  }
  return array;
}

nb::object to_indices(nb::handle literal, Bounds bounds, Label label) {
  const numpy::Leaves leaves = numpy::leaves(literal, label);
  nb::object array = numpy::allocate(DType::kInt64, leaves.shape);
  auto* indices = static_cast<std::int64_t*>(numpy::data(array));
  for (std::size_t i = 0; i < leaves.items.size(); ++i) {
    const nb::object item = unwrap(leaves.items[i]);
    if (!PyLong_Check(item.ptr()) || PyBool_Check(item.ptr())) {
      refuse(item, i, leaves, "an integer", label);
    }
    int overflow = 0;
    indices[i] = PyLong_AsLongLongAndOverflow(item.ptr(), &overflow);
    // On overflow the index reads -1, which Bounds::kDrop skips, as it should.
    if (overflow != 0 && bounds != Bounds::kDrop) {
      throw IndexError(describe(item, i, leaves.shape, label) + ", which is outside any axis");
    }
  }
  return array;
}

}  // namespace strew::python::literals
