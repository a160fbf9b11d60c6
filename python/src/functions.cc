#include "functions.h"

namespace strew::python {
namespace {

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

}  // namespace

void Definition::define(nb::module_& module, const char* name, const Family& family,
                        const char* summary, Entry public_entry, Entry direct_entry) {
  signature_ = Signature(name, family.parameters);
  // inspect.signature reads the part before "--".
  doc_ = std::string(name) + "($module, /, " + family.parameters + ")\n--\n\n" + summary +
         "\n\nArgs:" + family.doc;
  const auto add = [&](PyMethodDef& method, Entry entry, nb::handle owner, const char* home) {
    method = {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(entry)),
              METH_FASTCALL | METH_KEYWORDS, doc_.c_str()};
    owner.attr(name) = checked(PyCFunction_NewEx(&method, owner.ptr(), nb::str(home).ptr()));
  };
  add(public_, public_entry, module, "strew");
  add(direct_, direct_entry, module.def_submodule("direct"), "strew._core.direct");
}

PyObject* Definition::call(Body body, bool hands_on, PyObject* const* values, Py_ssize_t positional,
                           PyObject* keywords) const {
  nb::object other;
  try {
    const Function function = {public_.ml_name, hands_on};
    return body(function, signature_.bind(values, positional, keywords)).release().ptr();
  } catch (HandOn& hand_on) {
    other = std::move(hand_on.function);
  } catch (const std::exception&) {
    translate_exception();
    return nullptr;
  }
  return PyObject_Vectorcall(other.ptr(), values, positional, keywords);
}

}  // namespace strew::python
