// Scratch: how much a call takes, and what happens when it gets none.
#include <unistd.h>

#include <fstream>
#include <new>

#include "support/check.h"
#include "support/cover.h"
#include "support/guarded_scratch.h"
#include "support/pools.h"

namespace strew::test {
namespace {

/// 32 bytes per index, 2% of the bytes folded, and 16 MiB per worker.
std::size_t promised_scratch(const Case& recipe, int workers) {
  const std::int64_t folded = recipe.entries * recipe.columns * item_size(recipe.dtype);
  return 32 * recipe.entries + folded / 50 + (std::int64_t{workers} << 24);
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

// The 16 MiB hides any excess in a small call. These are large, and only planned: their values are
// one broadcast row.
TEST(Scratch, IsWithinThePromiseForLargeCalls) {
  Random random(1);
  for (int round = 0; round < rounds(60, 600); ++round) {
    Case recipe = random_case(round);
    recipe = {.op = random.pick(
                  {Operator::kAdd, Operator::kMax, Operator::kUpdate, Operator::kSegmentMean}),
              .dtype = random.pick({DType::kUInt8, DType::kFloat16, DType::kFloat64}),
              .entries = random.one_in(4) ? 1'500'000 : random.log_uniform(300'000),
              .rows = random.log_uniform(100'000'000),
              .columns = random.log_uniform(3'000'000),
              .spread = recipe.spread};
    const Array row(recipe.dtype, {recipe.columns});
    const auto repeated = [&](std::int64_t rows) {
      return ConstView(row.data(), recipe.dtype, {rows, recipe.columns}, {0, row.strides()[0]});
    };
    const std::vector<std::int64_t> named =
        random_rows(recipe.entries, recipe.rows, recipe.spread, Order::kShuffled, random);
    const auto call = [&](const Context& context) {
      if (recipe.op == Operator::kSegmentMean) {
        return sparse_segment_mean(repeated(recipe.rows), named, named, {recipe.rows}, context);
      }
      const auto scatter = recipe.op == Operator::kAdd   ? scatter_nd_add
                           : recipe.op == Operator::kMax ? scatter_nd_max
                                                         : scatter_nd_update;
      return scatter(repeated(recipe.rows), {named, {recipe.entries, 1}}, repeated(recipe.entries),
                     {}, context);
    };
    for (const Setting& setting : every_planning(random.pick(kWorkerCounts))) {
      const Plan plan = explain(call, setting.context());
      ASSERT_LE(plan.scratch_bytes, promised_scratch(recipe, setting.workers))
          << to_string(setting) << "\n"
          << plan << "\n"
          << to_string(recipe);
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
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer holds on to freed memory";
#endif
  const auto resident_bytes = [] {
    std::int64_t mapped = 0;
    std::int64_t resident = 0;
    std::ifstream("/proc/self/statm") >> mapped >> resident;
    return resident * sysconf(_SC_PAGESIZE);
  };
  const Call call = build({.entries = 8'000'000, .rows = 5000, .columns = 1});
  const std::int64_t before = resident_bytes();
  Plan plan;
  for (const std::int64_t entries : {2'000'000, 3'000'000, 8'000'000}) {
    scatter_nd_add(*call.data, {call.indices->data(), DType::kInt64, {entries, 1}},
                   {call.updates->data(), DType::kFloat32, {entries, 1}}, {},
                   {.strategy = Strategy::kSplitByIndex, .plan = &plan});
    EXPECT_LE(resident_bytes() - before, 64 << 20);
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
