// The operators, as C functions: a Python frame or an overload search would double a small call.
#pragma once

#include "common.h"

namespace strew::python {

void bind_operators(nb::module_& module);

}  // namespace strew::python
