// The operators, as C functions: a Python frame or an overload search would double a small call.
#pragma once

#include "common.h"

#include <string>

#include "arguments.h"
#include "call.h"

namespace strew::python {

using Body = nb::object (*)(Function, const Arguments&);

/// What the operators of a family share.
struct Family {
  std::string parameters;  ///< As in Python.
  std::string doc;         ///< Their descriptions.
};

/// The static state of an operator's two Python functions. The public one hands on; the one in
/// strew._core.direct does not, and is what strew.torch calls in the end.
class Definition {
 public:
  using Entry = PyObject* (*)(PyObject* module, PyObject* const* values, Py_ssize_t positional,
                              PyObject* keywords);

  void define(nb::module_& module, const char* name, const Family& family, const char* summary,
              Entry public_entry, Entry direct_entry);

  PyObject* call(Body body, bool hands_on, PyObject* const* values, Py_ssize_t positional,
                 PyObject* keywords) const;

 private:
  Signature signature_;
  std::string doc_;
  PyMethodDef public_{};
  PyMethodDef direct_{};
};

/// Adds the operator that `body` runs to the module.
template <Body body>
void define(nb::module_& module, const char* name, const Family& family, const char* summary) {
  static Definition definition;
  definition.define(
      module, name, family, summary,
      [](PyObject*, PyObject* const* values, Py_ssize_t positional, PyObject* keywords) {
        return definition.call(body, true, values, positional, keywords);
      },
      [](PyObject*, PyObject* const* values, Py_ssize_t positional, PyObject* keywords) {
        return definition.call(body, false, values, positional, keywords);
      });
}

}  // namespace strew::python
