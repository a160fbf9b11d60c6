// Scratch: how much a call takes, and what happens when it gets none.
#include <new>

#include "support/check.h"
#include "support/cover.h"
#include "support/guarded_scratch.h"
#include "support/pools.h"
#include "support/process.h"

namespace strew::test {
namespace {

/// 32 bytes per index, 2% of the bytes folded, and 16 MiB per worker.
std::size_t promised_scratch(const Case& recipe, int workers) {
  const std::int64_t folded = recipe.entries * recipe.columns * item_size(recipe.dtype);
  const bool has_lines = is_elementwise(recipe.op) && recipe.broadcast != Broadcast::kAll;
  return 32 * recipe.entries * (has_lines ? recipe.columns : 1) + folded / 50 +
         (std::int64_t{workers} << 24);
}

std::size_t scratch_taken(const Call& call, Context context, Plan* plan = nullptr) {
  GuardedScratch scratch;
  ShuffledPool pool;
  context.scratch = &scratch;
  context.pool = &pool;
  context.plan = plan;
  invoke(call, context);
  EXPECT_TRUE(scratch.is_sound());
  return scratch.peak_bytes();
}

TEST(Scratch, IsWhatThePlanSaysAndWithinThePromise) {
  Random random(0);
  for (int seed = 0; seed < rounds(600, 10'000); ++seed) {
    Case recipe = random_case(seed);
    recipe.overlap = Overlap::kNone;
    const Call call = build(recipe);
    for (const Setting& setting : random_settings(3, random)) {
      Plan plan;
      const std::size_t taken = scratch_taken(call, setting.context(), &plan);
      ASSERT_EQ(taken, plan.scratch_bytes) << to_string(setting) << "\n" << to_string(recipe);
      ASSERT_LE(taken, promised_scratch(recipe, plan.workers)) << to_string(recipe);
    }
  }
}

/// A row-major call whose rows have two axes of these lengths. It can be planned but not run: its
/// values have no memory behind them.
Call widened_for_planning(Case& recipe, std::int64_t first, std::int64_t second) {
  recipe.columns = 1;
  recipe.row_rank = 2;
  recipe.broadcast = Broadcast::kAll;
  recipe.smaller_indices = false;
  if (is_elementwise(recipe.op)) recipe.index_form = Form::kArray;
  Call call = build(recipe);
  recipe.columns = first * second;
  const int before = has_axis(call.op) ? (call.axis + 3) % 3 : 0;
  const auto widened = [&](Dims shape) {
    shape[before > 0 ? 0 : shape.size() - 2] = first;
    shape[before > 1 ? 1 : shape.size() - 1] = second;
    return shape;
  };
  for (std::optional<Array>* values : {&call.data, &call.updates}) {
    if (!*values) continue;
    const Dims shape = widened((*values)->shape());
    *values = (*values)->viewed_as(shape, contiguous_strides((*values)->dtype(), shape));
  }
  if (is_elementwise(call.op))
    call.indices = call.indices->broadcast_to(widened(call.indices->shape()));
  if (call.op == Operator::kScatterNd) call.shape = widened(call.shape);
  return call;
}

// The 16 MiB hides any excess in a small call.
TEST(Scratch, AndTheWorkspaceAreWithinThePromiseForLargeCalls) {
  Random random(1);
  for (int round = 0; round < rounds(96, 960); ++round) {
    Case recipe = with_random_options(
        {.op = kAllOperators[round % kAllOperators.size()],
         .dtype = random.pick({DType::kUInt8, DType::kFloat16, DType::kFloat64}),
         .entries = random.one_in(12) ? 1'500'000 : random.log_uniform(300'000),
         .rows = random.log_uniform(1'000'000),
         .source_rows = random.log_uniform(1'000'000),
         .row_rank = 2,
         .spread = random.up_to(Spread::kOneLongRow),
         .order = random.up_to(Order::kSorted),
         .weights = random.up_to(Weights::kPerEntry),
         .seed = random.bits()});
    recipe.positions = std::min(recipe.positions, Positions::kReturned);
    if (!accepts(recipe.op, recipe.dtype)) recipe.dtype = DType::kFloat32;
    const std::int64_t first = random.log_uniform(2000);
    const Call call = widened_for_planning(recipe, first, random.log_uniform(2000));
    const ReadyCall ready(call);
    const auto invoke = [&](const Context& context) { ready.invoke(context); };
    for (const Setting& setting : every_planning(random.pick(kWorkerCounts))) {
      const Plan plan = explain(invoke, setting.context());
      const std::size_t workspace = workspace_bytes(invoke, setting.context());
      ASSERT_LE(std::max(plan.scratch_bytes, workspace), promised_scratch(recipe, setting.workers))
          << to_string(setting) << "\n"
          << plan << "\n"
          << to_string(call) << "\n"
          << to_string(recipe);
    }
  }
}

TEST(Scratch, HoldsNoTransposedCopyAndNoRowPerEntry) {
  for (const Operator op : kAllOperators) {
    for (const int axis : {0, 1, 2}) {
      if (axis > 0 && !has_axis(op)) continue;
      for (const Form form : {Form::kArray, Form::kIds}) {
        Case recipe = {.op = op,
                       .entries = 50'000,
                       .rows = 3000,
                       .source_rows = 3000,
                       .axis = axis,
                       .id_form = form,
                       .weights = Weights::kPerEntry,
                       .positions = Positions::kReturned};
        // The entries' rows take 800 MB.
        const Call call = widened_for_planning(recipe, 64, 64);
        EXPECT_LT(plan_of(call, Setting{.workers = 2}.context()).scratch_bytes,
                  std::size_t{34} << 20)
            << to_string(call);
      }
    }
  }
}

TEST(Scratch, AnIndexThatIsBroadcastAlongRowsCountsOnce) {
  for (const Operator op : {Operator::kScatterElements, Operator::kGatherElements}) {
    for (const int axis : {0, 1, 2}) {
      Case recipe = {.op = op, .entries = 500, .axis = axis};
      const Plan plan = plan_of(widened_for_planning(recipe, 7, 9));
      EXPECT_EQ((Dims{plan.entries, plan.columns}), (Dims{500, 63}));
    }
  }
}

TEST(Scratch, HoldsOneCopyOfAnInputThatOverlapsOut) {
  Case recipe = {.entries = 1000, .rows = 1000, .destination = Destination::kInPlace};
  const std::size_t apart = scratch_taken(build(recipe), {.workers = 2});
  recipe.overlap = Overlap::kUpdatesOrIds;
  const Call call = build(recipe);
  const std::size_t overlapping = scratch_taken(call, {.workers = 2});
  EXPECT_GT(overlapping, apart);
  EXPECT_LE(overlapping, apart + call.updates->size() * sizeof(float) + 4096);
}

TEST(Scratch, AtMost64MiBIsKeptBetweenCalls) {
  if (kHasAddressSanitizer) GTEST_SKIP() << "AddressSanitizer holds on to freed memory";
  const Call call = build({.entries = 8'000'000, .rows = 5000, .columns = 1});
  const std::int64_t before = process_memory().resident;
  Plan plan;
  for (const std::int64_t entries : {2'000'000, 3'000'000, 8'000'000}) {
    scatter_nd_add(*call.data, {call.indices->data(), DType::kInt64, {entries, 1}},
                   {call.updates->data(), DType::kFloat32, {entries, 1}}, {},
                   {.strategy = Strategy::kSplitByIndex, .plan = &plan});
    EXPECT_LE(process_memory().resident - before, 64 << 20);
  }
  EXPECT_GT(plan.scratch_bytes, std::size_t{64} << 20);
}

TEST(Scratch, AFailureToGetItChangesNothing) {
  struct RationedScratch : GuardedScratch {
    void* acquire(std::size_t bytes) override {
      if (grants-- == 0) throw std::bad_alloc();
      return GuardedScratch::acquire(bytes);
    }
    int grants = 0;
  };
  Random random(2);
  int failures = 0;
  for (int seed = 0; seed < rounds(400, 4000); ++seed) {
    const Case recipe = random_case(seed, 3000);
    const Trial trial(build(recipe));
    const Snapshot before(trial.call());
    Context context = random_settings(1, random)[0].context();
    for (int grants = 0;; ++grants) {
      RationedScratch scratch;
      ShuffledPool pool;
      scratch.grants = grants;
      context.scratch = &scratch;
      context.pool = &pool;
      try {
        ASSERT_EQ(trial.run(context), "") << to_string(recipe);
        break;
      } catch (const std::bad_alloc&) {
        ++failures;
        ASSERT_TRUE(before.is_intact()) << to_string(recipe);
        ASSERT_TRUE(scratch.is_sound()) << to_string(recipe);
      }
    }
  }
  EXPECT_GT(failures, 100);
}

}  // namespace
}  // namespace strew::test
