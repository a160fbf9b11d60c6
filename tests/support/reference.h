// The operators as docs/semantics.md words them, one element at a time. Shares no code with src/.
#pragma once

#include "support/array.h"
#include "support/call.h"

namespace strew::test {

DType result_dtype(const Call& call);

/// The result of a valid call, as a new row-major array.
Array reference(const Call& call);

}  // namespace strew::test
