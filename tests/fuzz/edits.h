// The changes that the fuzzer makes to a call, at each step from a recipe to C structs.
#pragma once

#include "c_api/c_call.h"
#include "fuzz/input.h"

namespace strew::test {

/// The recipe stays valid, with no array much over `elements`.
void edit_recipe(Case& recipe, std::int64_t elements, Input& input);

/// Changes a dtype, shape, stride, index or option. Each array still has memory behind it.
void edit_call(Call& call, Input& input);

/// Sets a field to any value at all. The call is then fit for a query only.
void edit_structs(CCall& call, StrewContext& context, Input& input);

}  // namespace strew::test
