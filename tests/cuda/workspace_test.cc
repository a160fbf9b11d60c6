// Calls that run in the caller's workspace.
#include "cuda/device.h"
#include "cuda/on_device.h"
#include "support/cover.h"
#include "support/errors.h"

namespace strew::test {
namespace {

/// Asks with no array but the Groups, so that neither values nor addresses can play a part.
std::size_t queried_bytes(ReadyCall call, Strategy strategy, bool with_out) {
  for (auto* view : {&call.data, &call.indices, &call.updates, &call.segment_ids, &call.weights,
                     &call.out, &call.arg_out}) {
    if (*view) *view = View(nullptr, (*view)->dtype(), (*view)->shape(), (*view)->strides(), kGpu);
  }
  if (!with_out) call.out.reset();
  return workspace_bytes([&](const Context& context) { call.invoke(context); },
                         {.strategy = strategy});
}

testing::AssertionResult runs_in_queried_workspace(const Case& recipe, GpuSetting setting) {
  const Trial trial(build(recipe));
  const DeviceCall call(trial.call());
  const Scaled scaled(setting.scale);
  const ReadyCall ready = call.ready();
  const bool is_in_place = ready.out && ready.data && ready.out->data() == ready.data->data();
  const std::size_t bytes = queried_bytes(ready, setting.strategy, !is_in_place);
  const std::shared_ptr<std::byte> memory = device_memory(bytes);
  NoScratch scratch;
  const std::string fault =
      call.judge(trial, ready.invoke({.scratch = &scratch,
                                      .strategy = setting.strategy,
                                      .workspace = std::span(memory.get(), bytes)}));
  if (fault.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << fault << "\n" << to_string(recipe);
}

TEST(GpuWorkspace, OfTheQueriedSizeServesAnyCall) {
  for (int seed = 0; seed < rounds(300, 5000); ++seed) {
    Random random(seed);
    Case recipe = random_case(seed, seed % 4 == 0 ? 8000 : 600);
    recipe.destination = random.pick({Destination::kOut, Destination::kInPlace});
    recipe.overlap = Overlap::kNone;
    recipe.gives_num_segments = true;
    ASSERT_TRUE(runs_in_queried_workspace(recipe, random.pick(every_gpu_setting())));
  }
}

TEST(GpuWorkspace, AllowsForTheSortThatUnalignedArraysNeed) {
  Case recipe = {.op = Operator::kMax, .entries = 5000, .destination = Destination::kInPlace};
  EXPECT_EQ(DeviceCall(build(recipe)).plan().scratch_bytes, 0);
  recipe.layouts.updates = Layout::kUnaligned;
  EXPECT_GT(DeviceCall(build(recipe)).plan().scratch_bytes, 0);
  EXPECT_TRUE(runs_in_queried_workspace(recipe, {}));
}

TEST(GpuWorkspace, ThatIsTooSmallIsRefusedAndNothingIsWritten) {
  const Call host = build({.entries = 5000, .destination = Destination::kInPlace});
  const Snapshot before(host);
  const DeviceCall call(host);
  const std::size_t needed = call.plan().scratch_bytes;
  const std::shared_ptr<std::byte> memory = device_memory(needed);
  EXPECT_EQ(error_of([&] { call.invoke({.workspace = std::span(memory.get(), needed - 1)}); }),
            "ValueError: workspace: it has " + std::to_string(needed - 1) +
                " bytes, but the call needs " + std::to_string(needed));
  call.download();
  EXPECT_TRUE(before.is_intact());
}

}  // namespace
}  // namespace strew::test
