// Each operator's way from its Python arguments to the C++ call.
#pragma once

#include "common.h"

namespace strew::python {

void bind_operators(nb::module_& module);

}  // namespace strew::python
