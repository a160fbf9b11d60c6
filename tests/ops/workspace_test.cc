// Context::workspace and workspace_bytes(). tests/process shows that such a call allocates nothing.
#include "support/workspace.h"

#include "support/check.h"
#include "support/cover.h"
#include "support/errors.h"
#include "support/guarded_scratch.h"
#include "support/pools.h"

namespace strew::test {
namespace {

/// Runs `action` with a context whose workspace has exactly so many bytes of junk.
template <class Action>
void in_workspace(std::size_t bytes, Context context, Action action) {
  GuardedScratch memory;
  GuardedScratch unused;
  ShuffledPool pool;
  auto* first = static_cast<std::byte*>(memory.acquire(bytes));
  context.workspace = std::span(first, bytes);
  context.scratch = &unused;
  context.pool = &pool;
  action(context);
  memory.release(first, bytes);
  EXPECT_TRUE(memory.is_sound());
  EXPECT_EQ(unused.peak_bytes(), 0);
}

using Workspaces = testing::TestWithParam<int>;
INSTANTIATE_TEST_SUITE_P(Shard, Workspaces, testing::Range(0, 2));

TEST_P(Workspaces, OfTheQueriedSizeServeAnyIndices) {
  Random random(GetParam());
  for (int round = 0; round < rounds(800, 12'000) && !HasFailure(); ++round) {
    const Case recipe =
        fit_for_workspace(random_case(random.bits(), round % 16 == 0 ? 400'000 : 10'000));
    const Trial trial(build(recipe));
    const ReadyCall ready(trial.call());
    // A query without outputs holds for row-major ones, in place or not.
    ReadyCall query = ready;
    if (recipe.layouts.out == Layout::kContiguous && random.one_in(2)) query.out.reset();
    std::vector<Setting> settings = random_settings(2, random);
    settings.push_back({.workers = random.between(1, 3), .caches = random.up_to(Caches::kTiny)});
    for (const Setting& setting : settings) {
      in_workspace(
          blind_workspace_bytes(query, setting.context()), setting.context(),
          [&](const Context& context) {
            std::string fault;
            const std::string error = error_of([&] { fault = trial.judge(ready.invoke(context)); });
            EXPECT_EQ(error + fault, "no error") << to_string(setting) << "\n" << to_string(recipe);
          });
    }
  }
}

TEST(Workspace, ThatIsTooSmallIsRefusedOrEnough) {
  Random random(0);
  int refusals = 0;
  for (int seed = 0; seed < rounds(300, 3000) && !HasFailure(); ++seed) {
    const Case recipe = fit_for_workspace(random_case(seed));
    const Trial trial(build(recipe));
    const Snapshot before(trial.call());
    const ReadyCall ready(trial.call());
    const Context usual = random_settings(1, random)[0].context();
    const auto bytes = static_cast<std::int64_t>(blind_workspace_bytes(ready, usual));
    in_workspace(random.log_uniform(bytes + 1) - 1, usual, [&](const Context& context) {
      try {
        EXPECT_EQ(trial.judge(ready.invoke(context)), "") << to_string(recipe);
      } catch (const ValueError& error) {
        ++refusals;
        EXPECT_NE(std::string(error.what()).find("workspace"), std::string::npos) << error.what();
        EXPECT_TRUE(before.is_intact()) << to_string(recipe);
      }
    });
  }
  EXPECT_GT(refusals, 50);
}

TEST(Workspace, MustBeAligned) {
  in_workspace(1 << 20, {}, [](Context context) {
    context.workspace = context.workspace->subspan(8);
    EXPECT_EQ(error_of(build({}), context),
              "ValueError: scatter_nd_add: the workspace must be memory aligned to 64 bytes");
  });
}

TEST(Workspace, LeavesNoRoomForACopyOfAnInputThatOverlapsOut) {
  const Call call =
      build({.destination = Destination::kInPlace, .overlap = Overlap::kUpdatesOrIds});
  in_workspace(1 << 20, {}, [&](const Context& context) {
    EXPECT_EQ(error_of(call, context),
              "ValueError: scatter_nd_add: updates overlaps an output, which a call in a workspace "
              "refuses");
  });
}

TEST(Workspace, IsSizedOnlyForAKnownNumberOfSegments) {
  const Call call = build({.op = Operator::kSegmentSum, .gives_num_segments = false});
  EXPECT_EQ(error_of([&] { blind_workspace_bytes(ReadyCall(call), {}); }),
            "ValueError: segment_sum: num_segments is needed to size a workspace");
  EXPECT_EQ(error_of(call, {.shapes_only = true}),
            "ValueError: segment_sum: the context has shapes_only without plan_only");
}

}  // namespace
}  // namespace strew::test
