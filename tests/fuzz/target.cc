// The libFuzzer target: a call of the C API, valid or nearly so, against the reference.

#include <cstdlib>
#include <iostream>

#include "c_api/c_trial.h"
#include "fuzz/edits.h"
#include "support/pools.h"

namespace strew::test {
namespace {

[[noreturn]] void fail(const std::string& fault, const Case& recipe, const Call& call,
                       int workers) {
  std::cerr << fault << "\non " << workers << " workers: " << to_string(call) << "\nedited from "
            << to_string(recipe) << '\n';
  std::abort();
}

/// Gives an edited call the outputs that its query asks for, so that more such calls get to run.
void refit_outputs(Call& call) {
  CCall c_call(call);
  if (call.op == Operator::kScatterNd || c_call.grouping_status != STREW_OK) return;
  c_call.out.reset();
  c_call.options.arg_out = nullptr;
  auto needs = sized<StrewNeeds>();
  if (c_call.query(nullptr, &needs) != STREW_OK || product(shape_of(needs)) > 1 << 20) return;
  call.out = Array(dtype_of(needs.dtype), shape_of(needs));
  if (call.arg_out) call.arg_out = Array(DType::kInt64, shape_of(needs));
}

/// What is wrong with the answer to a query that has any values in its structs.
std::string try_wild_query(const Call& call, Input& input) {
  CCall c_call(call);
  StrewContext context = c_context(input.between(0, 200), nullptr);
  for (int edits = input.between(1, 4); edits > 0; --edits) edit_structs(c_call, context, input);
  auto needs = sized<StrewNeeds>();
  const StrewStatus status = c_call.query(&context, &needs);
  if (status == STREW_INDEX_ERROR || status == STREW_INTERNAL_ERROR) return strew_last_error();
  return needs.workspace_bytes > PTRDIFF_MAX ? "the workspace size has overflowed" : "";
}

void fuzz(Input input) {
  // Only the larger calls are shared between workers.
  const std::int64_t elements = input.one_in(32) ? 400'000 : input.pick({64, 600, 3000, 20'000});
  Case recipe = random_case(input.bits(32), elements);
  ShuffledPool pool(recipe.seed);
  const CSetting setting = {
      .workers = input.one_in(8) ? input.between(9, 200) : input.between(1, 8),
      .pool = input.one_in(8) ? nullptr : &pool,
      .misalignment = input.between(0, 255),
      .workspace_share = input.one_in(8) ? input.between(0, 255) / 256.0 : 1};
  const int call_edits = input.pick({0, 0, 0, 0, 1, 1, 2, 3});
  const bool is_wild = elements <= 3000 && input.one_in(3);
  for (int edits = input.between(0, 7); edits > 0; --edits) edit_recipe(recipe, elements, input);

  Call call = build_for_c(recipe);
  if (is_wild) {
    const std::string fault = try_wild_query(call, input);
    if (!fault.empty()) fail(fault, recipe, call, 0);
    return;
  }
  for (int edits = call_edits; edits > 0; --edits) edit_call(call, input);
  if (call_edits > 0 && input.one_in(2)) refit_outputs(call);

  const CVerdict verdict = try_from_c(call, setting);
  if (!verdict.fault.empty()) fail(verdict.fault, recipe, call, setting.workers);
  const bool is_valid = call_edits == 0 && setting.workspace_share == 1 && !shares_memory(call);
  if (is_valid && verdict.status != STREW_OK)
    fail(strew_last_error(), recipe, call, setting.workers);
}

}  // namespace
}  // namespace strew::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  strew::test::fuzz(strew::test::Input({bytes, size}));
  return 0;
}
