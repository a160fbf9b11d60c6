// What every file of the extension uses.
#pragma once

#include <nanobind/nanobind.h>
#include <strew/strew.h>

#include <string>

namespace strew::python {

namespace nb = nanobind;

/// An argument of an operator, as error messages name it.
struct Label {
  const char* op;
  const char* argument;

  /// Such as "scatter_nd_add: indices".
  std::string text() const { return std::string(op) + ": " + argument; }
};

/// Takes the new reference that a CPython function returned, or throws its error.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// For an object that is looked up once, and never freed.
inline PyObject* keep(nb::object object) { return object.release().ptr(); }

inline PyObject* intern(const char* name) {
  return keep(checked(PyUnicode_InternFromString(name)));
}

inline std::string show(nb::handle object) { return nb::repr(object).c_str(); }

inline std::string class_name(nb::handle object) { return nb::inst_name(object).c_str(); }

inline nb::str to_str(std::string_view text) { return nb::str(text.data(), text.size()); }

inline nb::tuple to_tuple(const Dims& dims) {
  nb::list values;
  for (const std::int64_t value : dims) values.append(value);
  return nb::tuple(values);
}

inline void check_rank(std::int64_t rank, Label label) {
  if (rank > kMaxRank) {
    throw ValueError(label.text() + " has " + std::to_string(rank) + " axes, but the limit is " +
                     std::to_string(kMaxRank));
  }
}

}  // namespace strew::python
