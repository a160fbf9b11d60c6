// The operators as docs/semantics.md words them, one element at a time. Of src/, it uses only exp
// and log, which are tested by themselves.
#pragma once

#include <optional>
#include <utility>

#include "support/array.h"
#include "support/call.h"

namespace strew::test {

/// New row-major arrays: the values and, if the call asks for them, the positions.
struct Answer : Array {
  Answer(Array values, std::optional<Array> found = std::nullopt)
      : Array(std::move(values)), positions(std::move(found)) {}

  std::optional<Array> positions;
};

/// These three are for a valid call.
DType result_dtype(const Call& call);
Dims result_shape(const Call& call);
Answer reference(const Call& call);

}  // namespace strew::test
