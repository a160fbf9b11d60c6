// The native part of strew.Groups, which is a Python class.
#pragma once

#include "common.h"

namespace strew::python {

bool is_groups(nb::handle object);

/// Of a strew.Groups. It is valid for as long as `owner`, which is set here.
const Groups& unwrap_groups(nb::handle object, nb::object& owner);

void bind_groups(nb::module_& module);

}  // namespace strew::python
