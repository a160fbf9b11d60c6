// Calls that run in a workspace of the caller's.
#pragma once

#include "support/case.h"

namespace strew::test {

/// The nearest recipe that such a call takes: no input overlaps an output, and segments are
/// counted.
inline Case fit_for_workspace(Case recipe) {
  recipe.overlap = Overlap::kNone;
  recipe.gives_num_segments = true;
  return recipe;
}

/// workspace_bytes(), told of no array's address. So the size cannot depend on an index value.
inline std::size_t blind_workspace_bytes(ReadyCall call, const Context& context) {
  for (std::optional<View>* view : {&call.data, &call.indices, &call.updates, &call.segment_ids,
                                    &call.weights, &call.out, &call.arg_out}) {
    if (*view)
      *view =
          View(nullptr, (*view)->dtype(), (*view)->shape(), (*view)->strides(), (*view)->device());
  }
  return workspace_bytes([&](const Context& sizing) { call.invoke(sizing); }, context);
}

}  // namespace strew::test
