// What every file of the extension uses.
#pragma once

#include <nanobind/nanobind.h>
#include <strew/strew.h>

#include <string>

#include "c_api/dlpack.h"

namespace strew::python {

namespace nb = nanobind;

using c_api::check_rank;
using c_api::Label;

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

}  // namespace strew::python
