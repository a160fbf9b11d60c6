// Bit equality with the reference across operator, dtype, instruction set, strategy and workers.
#include <set>

#include "support/check.h"
#include "support/cover.h"
#include "support/elements.h"

namespace strew::test {
namespace {

using Matrix = testing::TestWithParam<Operator>;
INSTANTIATE_TEST_SUITE_P(Each, Matrix, testing::ValuesIn(kAllOperators), kByName);

TEST_P(Matrix, EveryDtypeUnderEverySetting) {
  // Rows that end in a part of a vector; a hot row of three runs beside short and empty ones.
  const std::vector<Case> shapes = {
      {.entries = 900, .rows = 150, .columns = 19, .spread = Spread::kHot},
      {.entries = 5000, .rows = 40, .columns = 1, .spread = Spread::kZipf},
      {.entries = 700, .rows = 9, .columns = 3, .spread = Spread::kHot, .order = Order::kSorted},
      {.entries = 30, .rows = 20, .columns = 1100},
      {.entries = 300, .rows = 400, .columns = 64, .spread = Spread::kDistinct},
      {.entries = 600, .rows = 5, .columns = 130, .weights = Weights::kPerHead},
      {.entries = 2500, .rows = 700, .columns = 8, .depth = 2, .weights = Weights::kPerEntry},
      {.entries = 2500, .rows = 70, .columns = 2, .bounds = Bounds::kDrop, .strays = true}};
  Random random(static_cast<int>(GetParam()));
  for (const Case& recipe : in_every_dtype(GetParam(), shapes)) {
    std::vector<Setting> settings = every_setting();
    random.shuffle(settings);
    if (!is_full_run()) settings.resize(10);
    ASSERT_TRUE(is_right(recipe, settings));
  }
}

TEST_P(Matrix, SpecialValuesInEveryDtype) {
  Random random(static_cast<int>(GetParam()));
  for (const DType dtype : kAllDTypes) {
    if (!accepts(GetParam(), dtype)) continue;
    for (const Values values : {Values::kCancelling, Values::kTiny, Values::kSpecial}) {
      for (const std::int64_t columns : {1, 3, 8, 37}) {
        // Short rows, where one NaN does not hide all else.
        ASSERT_TRUE(
            is_right(with_random_options({.op = GetParam(),
                                          .dtype = dtype,
                                          .entries = 200,
                                          .rows = random.pick({20, 100}),
                                          .columns = columns,
                                          .source_rows = 50,
                                          .values = values,
                                          .weights = random.up_to(Weights::kPerHead),
                                          .destination = random.up_to(Destination::kInPlace),
                                          .seed = random.bits()}),
                     rounds(6, 60)));
      }
    }
  }
}

TEST_P(Matrix, AHotRowInACallLargeEnoughToBeSampled) {
  Random random(static_cast<int>(GetParam()));
  for (const DType dtype : kAllDTypes) {
    if (!accepts(GetParam(), dtype)) continue;
    for (int round = 0; round < rounds(1, 8); ++round) {
      const Case recipe = {.op = GetParam(),
                           .dtype = dtype,
                           .entries = 30'000,
                           .rows = random.pick({2, 60, 5000}),
                           .columns = random.pick({1, 1, 3, 9}),
                           .source_rows = 200,
                           .spread = random.pick({Spread::kHot, Spread::kHot, Spread::kOneRow}),
                           .bounds = random.up_to(Bounds::kDrop),
                           .strays = true,
                           .values = random.pick({Values::kOrdinary, Values::kTiny}),
                           .destination = random.up_to(Destination::kInPlace),
                           .seed = random.bits()};
      std::vector<Setting> settings = every_planning(random.between(1, 3));
      for (Setting& setting : settings) setting.isa = random.pick(available_isas());
      ASSERT_TRUE(is_right(with_random_options(recipe), settings));
    }
  }
}

TEST_P(Matrix, EveryWorkerCountUpTo256) {
  const Trial trial(build({.op = GetParam(),
                           .entries = 1500,
                           .rows = 300,
                           .columns = 21,
                           .spread = Spread::kHot,
                           .destination = Destination::kInPlace}));
  Random random(static_cast<int>(GetParam()));
  for (int workers = 1; workers <= 256; ++workers) {
    if (!is_full_run() && !random.one_in(4)) continue;
    std::vector<Setting> settings = every_planning(workers, random.up_to(Caches::kTiny));
    if (!is_full_run()) settings = {random.pick(settings)};
    ASSERT_TRUE(is_right(trial, settings));
  }
}

TEST_P(Matrix, EveryFormOfEachIndexArgument) {
  Random random(static_cast<int>(GetParam()));
  const auto forms = {Form::kArray, Form::kIds, Form::kOffsets, Form::kCoords};
  for (const Form index_form : forms) {
    for (const Form id_form : forms) {
      // Either the Groups or the plain indices beside them drop entries, or both do.
      for (int choice = 0; choice < rounds(8, 80); ++choice) {
        Case recipe = random_case(random.bits(), 6000);
        recipe.op = GetParam();
        recipe = with_random_options(recipe);
        recipe.index_form = index_form;
        recipe.id_form = id_form;
        recipe.compact = (choice & 1) != 0;
        recipe.bounds = (choice & 2) != 0 ? Bounds::kDrop : random.up_to(Bounds::kWrap);
        recipe.groups_bounds = (choice & 4) != 0 ? Bounds::kDrop : random.up_to(Bounds::kWrap);
        recipe.strays = true;
        ASSERT_TRUE(is_right(recipe, 3));
      }
    }
  }
}

// A forced strategy that cannot serve a call is ignored, which could hollow out the tests above.
TEST(Forcing, ReachesEveryStrategy) {
  const auto honoured = [](Operator op) {
    const Call call = build({.op = op, .entries = 900, .rows = 150, .columns = 19});
    std::set<Strategy> strategies;
    for (const Strategy strategy : kAllStrategies) {
      const Plan plan = plan_of(call, {.workers = 3, .strategy = strategy});
      if (plan.strategy == strategy && plan.workers > 1) strategies.insert(strategy);
    }
    return strategies;
  };
  using enum Strategy;
  EXPECT_EQ(honoured(Operator::kAdd),
            (std::set{kSplitByColumn, kSplitByIndex, kOwnedRows, kPrivateCopies}));
  EXPECT_TRUE(honoured(Operator::kSoftmax).contains(kOwnedRows));
  EXPECT_TRUE(honoured(Operator::kMax).contains(kPrivateCopies));
  EXPECT_TRUE(honoured(Operator::kSparseMean).contains(kFullLoad));
  EXPECT_TRUE(honoured(Operator::kSparseMean).contains(kGrid));
  EXPECT_TRUE(honoured(Operator::kGatherNd).contains(kGrid));
}

/// Every feature drawn at once, in shards that can run side by side.
using RandomCases = testing::TestWithParam<int>;
INSTANTIATE_TEST_SUITE_P(Shard, RandomCases, testing::Range(0, 4));

TEST_P(RandomCases, Small) {
  for (int round = 0; round < rounds(1500, 20'000); ++round) {
    ASSERT_TRUE(is_right(random_case(4 * round + GetParam(), round % 2 == 0 ? 500 : 20'000), 4));
  }
}

TEST_P(RandomCases, LargeEnoughForThePlannerToUseThreads) {
  for (int round = 0; round < rounds(25, 400); ++round) {
    const Case recipe = random_case(1'000'000 + 4 * round + GetParam(), 600'000);
    Random random(recipe.seed);
    std::vector<Setting> settings = random_settings(3, random);
    settings.push_back({.workers = 2, .openmp = true});
    settings.push_back({.workers = random.pick(kWorkerCounts), .caches = Caches::kTiny});
    ASSERT_TRUE(is_right(recipe, settings));
  }
}

}  // namespace
}  // namespace strew::test
