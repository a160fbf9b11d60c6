// Bit equality with the reference across operator, dtype and GPU strategy.
#include <set>

#include "cuda/on_device.h"
#include "support/check.h"
#include "support/cover.h"
#include "support/elements.h"

namespace strew::test {
namespace {

using GpuMatrix = testing::TestWithParam<Operator>;
INSTANTIATE_TEST_SUITE_P(Each, GpuMatrix, testing::ValuesIn(kAllOperators), kByName);

TEST_P(GpuMatrix, EveryDtypeUnderEveryStrategy) {
  // Rows of 16-byte blocks, odd ones and single elements; a hot row beside short and empty ones.
  const std::vector<Case> shapes = {
      {.entries = 900, .rows = 30, .columns = 16, .spread = Spread::kHot},
      {.entries = 900, .rows = 30, .columns = 3, .spread = Spread::kHot, .order = Order::kSorted},
      {.entries = 5000, .rows = 40, .columns = 1, .spread = Spread::kZipf},
      {.entries = 600, .rows = 5, .columns = 32, .weights = Weights::kPerHead},
      {.entries = 30, .rows = 20, .columns = 1100},
      {.entries = 300, .rows = 400, .columns = 64, .spread = Spread::kDistinct},
      {.entries = 2500, .rows = 700, .columns = 8, .depth = 2, .weights = Weights::kPerEntry},
      {.entries = 2500, .rows = 70, .columns = 2, .bounds = Bounds::kDrop, .strays = true}};
  const int count = rounds(4, static_cast<int>(shapes.size()));
  for (const Case& recipe : in_every_dtype(GetParam(), std::span(shapes).first(count))) {
    ASSERT_TRUE(is_right_on_device(recipe));
  }
}

TEST_P(GpuMatrix, SpecialValuesInEveryDtype) {
  Random random(static_cast<int>(GetParam()));
  for (const DType dtype : kAllDTypes) {
    if (!accepts(GetParam(), dtype)) continue;
    for (const Values values : {Values::kCancelling, Values::kTiny, Values::kSpecial}) {
      // Short rows, where one NaN does not hide all else.
      ASSERT_TRUE(is_right_on_device(
          with_random_options({.op = GetParam(),
                               .dtype = dtype,
                               .entries = 80,
                               .rows = 30,
                               .columns = random.pick({1, 4, 16}),
                               .source_rows = 50,
                               .values = values,
                               .weights = random.up_to(Weights::kPerHead),
                               .destination = random.up_to(Destination::kInPlace),
                               .seed = random.bits()})));
    }
  }
}

TEST_P(GpuMatrix, EmptyArrays) {
  for (int empty = 1; empty < 8; ++empty) {
    for (const Destination destination : {Destination::kFresh, Destination::kOut}) {
      for (const Form form : {Form::kArray, Form::kIds}) {
        ASSERT_TRUE(is_right_on_device({.op = GetParam(),
                                        .entries = (empty & 1) != 0 ? 0 : 5,
                                        .rows = (empty & 2) != 0 ? 0 : 5,
                                        .columns = (empty & 4) != 0 ? 0 : 5,
                                        .index_form = form,
                                        .id_form = form,
                                        .destination = destination,
                                        .positions = Positions::kReturned}));
      }
    }
  }
}

TEST(GpuDot, HeadsOfEveryWidthAroundThePartials) {
  Random random(0);
  for (const DType dtype : kFloatDTypes) {
    for (const int columns : {1, 2, 7, 8, 24, 31, 32, 33, 40, 64, 127, 128, 129, 136, 384, 1000}) {
      ASSERT_TRUE(is_right_on_device({.op = Operator::kGatherDot,
                                      .dtype = dtype,
                                      .entries = random.between(100, 300),
                                      .columns = columns,
                                      .bounds = Bounds::kDrop,
                                      .strays = true,
                                      .values = random.up_to(Values::kTiny),
                                      .weights = random.pick({Weights::kNone, Weights::kPerHead}),
                                      .seed = random.bits()},
                                     {{}, {.scale = Scale::kLarge}}));
    }
  }
}

// A forced strategy that cannot serve a call is ignored, which could hollow out the tests above.
TEST(GpuForcing, ReachesEveryStrategy) {
  const auto honoured = [](Operator op) {
    const DeviceCall call(build({.op = op, .entries = 900, .rows = 30, .columns = 16}));
    std::set<Strategy> strategies;
    for (const Strategy strategy : kAllStrategies) strategies.insert(call.plan(strategy).strategy);
    return strategies;
  };
  using enum Strategy;
  EXPECT_EQ(honoured(Operator::kAdd), (std::set{kSplitByIndex, kOwnedRows}));
  EXPECT_EQ(honoured(Operator::kMax), (std::set{kSplitByIndex, kPrivateCopies}));
  EXPECT_EQ(honoured(Operator::kUpdate), (std::set{kSplitByIndex, kOwnedRows, kPrivateCopies}));
  EXPECT_EQ(honoured(Operator::kSparseMean), (std::set{kGrid, kFullLoad, kOwnedRows}));
  EXPECT_EQ(honoured(Operator::kSegmentSum), (std::set{kGrid, kOwnedRows}));
  EXPECT_EQ(honoured(Operator::kSegmentMin), (std::set{kGrid, kPrivateCopies}));
  EXPECT_EQ(honoured(Operator::kGatherNd), std::set{kGrid});
}

/// Every feature drawn at once, in shards that can run side by side.
using GpuRandomCases = testing::TestWithParam<int>;
INSTANTIATE_TEST_SUITE_P(Shard, GpuRandomCases, testing::Range(0, 4));

TEST_P(GpuRandomCases, Small) {
  for (int round = 0; round < rounds(300, 2000); ++round) {
    const Case recipe = random_case(4 * round + GetParam(), round % 2 == 0 ? 500 : 8000);
    Random random(recipe.seed);
    const GpuSetting drawn = random.pick(every_gpu_setting());
    ASSERT_TRUE(is_right_on_device(recipe, {{}, drawn}));
  }
}

TEST_P(GpuRandomCases, Large) {
  for (int round = 0; round < rounds(8, 60); ++round) {
    const Case recipe = random_case(1'000'000 + 4 * round + GetParam(), 600'000);
    ASSERT_TRUE(is_right_on_device(recipe, {{}, {.scale = Scale::kLarge}}));
  }
}

}  // namespace
}  // namespace strew::test
