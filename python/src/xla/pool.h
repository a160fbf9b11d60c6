// strew's tasks on XLA's intra-op threads. OpenMP's would spin on the cores that XLA needs next.
#pragma once

#include <strew/strew_c.h>
#include <xla/ffi/api/c_api.h>

namespace strew::python::xla {

/// A StrewParallelFor whose `pool` is the XLA_FFI_CallFrame of the running call.
void parallel_for(void* pool, int count, StrewTask task, void* state);

/// Frees an error that XLA returned, and says whether there was one.
bool failed(const XLA_FFI_Api& api, XLA_FFI_Error* error);

}  // namespace strew::python::xla
