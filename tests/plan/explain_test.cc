// explain(): the plan that a call would follow, with nothing written.
#include <algorithm>
#include <sstream>

#include "support/check.h"
#include "support/cover.h"
#include "support/pools.h"

namespace strew::test {
namespace {

TEST(Explain, GivesThePlanOfTheRealCallAndWritesNothing) {
  Random random(0);
  for (int seed = 0; seed < rounds(1500, 20'000); ++seed) {
    const Case recipe = random_case(seed, seed % 16 == 0 ? 300'000 : 5000);
    const Call call = build(recipe);
    ShuffledPool pool;
    Context context = random_settings(1, random)[0].context();
    context.pool = &pool;
    const Snapshot before(call);
    const Plan explained = plan_of(call, context);
    ASSERT_TRUE(before.is_intact()) << to_string(recipe);

    Plan followed;
    context.plan = &followed;
    invoke(call, context);
    ASSERT_EQ(to_string(explained), to_string(followed)) << to_string(recipe);
    ASSERT_EQ(explained.scratch_bytes, followed.scratch_bytes) << to_string(recipe);
  }
}

TEST(Explain, AllocatesNoResult) {
  // This one would take 4 TB.
  const std::int64_t rows = std::int64_t{1} << 40;
  const Plan plan = explain([&](const Context& context) {
    const Tensor result =
        scatter_nd(index_column({7}), float32s({1}), {rows}, Bounds::kRaise, context);
    EXPECT_EQ(result.data(), nullptr);
    EXPECT_EQ(result.shape(), Dims{rows});
  });
  EXPECT_EQ(plan.rows, rows);
}

TEST(Explain, ChecksTheIndices) {
  const Array data = float32s({1, 2});
  EXPECT_THROW(plan_of(scatter_call(Operator::kMax, data, index_column({0, 2}), data)), IndexError);
  EXPECT_THROW(plan_of(scatter_call(Operator::kGatherNd, data, index_column({0, 2}), data)),
               IndexError);
  EXPECT_THROW(plan_of(sparse_call(Operator::kSparseSum, data, int64s({2}), int64s({0}))),
               IndexError);
}

TEST(Explain, PlansForADescribedMachine) {
  const Call call = build({.op = Operator::kMax, .entries = 6400, .rows = 300, .columns = 12});
  const Machine machine = {.cores = 64};
  Context context = {.machine = &machine, .strategy = Strategy::kSplitByIndex};
  const Plan plan = plan_of(call, context);
  EXPECT_EQ(plan.workers, 64);
  EXPECT_EQ((Dims{plan.entries, plan.rows, plan.columns}), (Dims{6400, 300, 12}));
  context.workers = 5;
  EXPECT_EQ(plan_of(call, context).workers, 5);
}

TEST(Explain, PrintsTheStrategyTheRuleTheWorkersAndTheScratch) {
  const Plan plan = plan_of(build({.entries = 5000}), {.workers = 48, .rules = Rules::kPublished});
  const std::string text = to_string(plan);
  for (const std::string part : {"split_by_index", plan.rule.c_str(), "48 workers", "scratch"}) {
    EXPECT_NE(text.find(part), std::string::npos) << part << " is not in:\n" << text;
  }
  EXPECT_LE(std::ranges::count(text, '\n'), 20) << text;
  std::ostringstream stream;
  stream << plan;
  EXPECT_EQ(stream.str(), text);
}

TEST(Explain, NamesStrategiesAndInstructionSets) {
  std::string names;
  for (const Strategy strategy : kAllStrategies) names += std::string(name(strategy)) + " ";
  EXPECT_EQ(names, "full_load grid split_by_column split_by_index owned_rows private_copies ");
  EXPECT_EQ(name(Isa::kBaseline), "baseline");
  EXPECT_EQ(name(Isa::kAvx2), "avx2");
  EXPECT_EQ(name(Isa::kAvx512), "avx512");
}

}  // namespace
}  // namespace strew::test
