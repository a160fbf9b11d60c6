// strew._core.xla, which strew.jax is built on.
#pragma once

#include "../common.h"

namespace strew::python::xla {

void bind(nb::module_& core);

}  // namespace strew::python::xla
