#include "arguments.h"

#include <algorithm>
#include <utility>

namespace strew::python {
namespace {

[[noreturn]] void refuse_overflow(nb::handle value, Label label) {
  throw ValueError(label.text() + " is " + show(value) + ", which overflows");
}

}  // namespace

Signature::Signature(const char* function, std::string_view parameters) : function_(function) {
  bool keyword_only = false;
  for (std::size_t begin = 0; begin < parameters.size();) {
    const std::size_t end = std::min(parameters.find(", ", begin), parameters.size());
    const std::string_view parameter = parameters.substr(begin, end - begin);
    begin = end + 2;
    if (parameter == "*") {
      keyword_only = true;
      continue;
    }
    const std::string name(parameter.substr(0, parameter.find('=')));
    names_.at(count_++) = intern(name.c_str());
    if (name == parameter) required_ = count_;
    if (!keyword_only) most_positional_ = count_;
  }
}

Arguments Signature::bind(PyObject* const* values, Py_ssize_t positional,
                          PyObject* keywords) const {
  if (positional > most_positional_) {
    refuse("takes at most " + std::to_string(most_positional_) + " positional arguments, but " +
           std::to_string(positional) + " were given");
  }
  Arguments arguments;
  for (Py_ssize_t i = 0; i < positional; ++i) arguments[i] = values[i];

  const Py_ssize_t keyword_count = keywords == nullptr ? 0 : PyTuple_Size(keywords);
  for (Py_ssize_t i = 0; i < keyword_count; ++i) {
    PyObject* keyword = PyTuple_GetItem(keywords, i);
    nb::handle& slot = arguments[find(keyword)];
    if (slot.is_valid()) refuse("got multiple values for argument " + show(keyword));
    slot = values[positional + i];
  }
  for (Py_ssize_t i = positional; i < required_; ++i) {
    if (!arguments[i].is_valid()) refuse("missing required argument " + show(names_[i]));
  }
  return arguments;
}

int Signature::find(PyObject* keyword) const {
  // Keywords in source code are interned, so their addresses nearly always match.
  for (int i = 0; i < count_; ++i) {
    if (names_[i] == keyword) return i;
  }
  for (int i = 0; i < count_; ++i) {
    if (PyUnicode_Compare(names_[i], keyword) == 0) return i;
  }
  refuse("got an unexpected keyword argument " + show(keyword));
}

void Signature::refuse(const std::string& complaint) const {
  throw TypeError(std::string(function_) + "() " + complaint);
}

std::int64_t to_integer(nb::handle value, Label label) {
  int overflow = 0;
  const std::int64_t integer = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow != 0) refuse_overflow(value, label);
  if (integer == -1 && PyErr_Occurred() != nullptr) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
    PyErr_Clear();
    throw TypeError(label.text() + " must be an integer, not " + show(value));
  }
  return integer;
}

int to_int(nb::handle value, Label label) {
  const std::int64_t integer = to_integer(value, label);
  if (!std::in_range<int>(integer)) refuse_overflow(value, label);
  return static_cast<int>(integer);
}

int to_axis(nb::handle value, Label label) { return value.is_valid() ? to_int(value, label) : 0; }

std::optional<std::int64_t> to_count(nb::handle value, Label label) {
  return given(value) ? std::optional(to_integer(value, label)) : std::nullopt;
}

Dims to_shape(nb::handle value, Label label) {
  const nb::object sizes = nb::steal(PySequence_Tuple(value.ptr()));
  if (!sizes.is_valid()) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
    PyErr_Clear();
    return {to_integer(value, label)};
  }
  const Py_ssize_t rank = PyTuple_Size(sizes.ptr());
  check_rank(rank, label);
  Dims shape;
  for (Py_ssize_t axis = 0; axis < rank; ++axis) {
    shape.push_back(to_integer(PyTuple_GetItem(sizes.ptr(), axis), {label.op, "a size in shape"}));
  }
  return shape;
}

Bounds to_bounds(nb::handle value, Label label) {
  if (!value.is_valid()) return Bounds::kRaise;
  if (PyUnicode_Check(value.ptr())) {
    if (PyUnicode_CompareWithASCIIString(value.ptr(), "raise") == 0) return Bounds::kRaise;
    if (PyUnicode_CompareWithASCIIString(value.ptr(), "drop") == 0) return Bounds::kDrop;
    if (PyUnicode_CompareWithASCIIString(value.ptr(), "wrap") == 0) return Bounds::kWrap;
  }
  throw ValueError(label.text() + " must be 'raise', 'wrap' or 'drop', not " + show(value));
}

Reduce to_reduce(nb::handle value, Label label) {
  if (!value.is_valid()) return Reduce::kUpdate;
  // In the order of Reduce.
  constexpr std::array kNames = {"update", "add", "sub", "mul", "max", "min"};
  for (std::size_t i = 0; PyUnicode_Check(value.ptr()) && i < kNames.size(); ++i) {
    if (PyUnicode_CompareWithASCIIString(value.ptr(), kNames[i]) == 0)
      return static_cast<Reduce>(i);
  }
  throw ValueError(label.text() + " must be 'update', 'add', 'sub', 'mul', 'max' or 'min', not " +
                   show(value));
}

bool to_flag(nb::handle value) {
  const int truth = value.is_valid() ? PyObject_IsTrue(value.ptr()) : 0;
  if (truth < 0) throw nb::python_error();
  return truth != 0;
}

}  // namespace strew::python
