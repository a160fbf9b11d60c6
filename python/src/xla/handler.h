// The custom call that runs a Request. Its operands are the inputs. Its results are `out`, then the
// positions if they were asked for, then the workspace. Its one attribute is the Settings.
#pragma once

#include <xla/ffi/api/c_api.h>

namespace strew::python::xla {

XLA_FFI_Error* handle_on_cpu(XLA_FFI_CallFrame* frame) noexcept;
XLA_FFI_Error* handle_on_cuda(XLA_FFI_CallFrame* frame) noexcept;

}  // namespace strew::python::xla
