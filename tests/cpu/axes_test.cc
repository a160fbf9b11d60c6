// Operators along the last or a middle axis, element operators, and heads.
#include "support/check.h"
#include "support/cover.h"
#include "support/elements.h"

namespace strew::test {
namespace {

std::vector<Operator> operators_with_an_axis() {
  std::vector<Operator> found;
  std::ranges::copy_if(kAllOperators, std::back_inserter(found), has_axis);
  return found;
}

class Axes : public testing::TestWithParam<Operator> {
 protected:
  Case draw() {
    Case recipe = random_case(random.bits());
    recipe.op = GetParam();
    recipe.overlap = Overlap::kNone;
    if (!random.one_in(4)) recipe.layouts = {};
    return with_random_options(recipe);
  }

  Random random{static_cast<std::uint64_t>(GetParam())};
};
INSTANTIATE_TEST_SUITE_P(Each, Axes, testing::ValuesIn(operators_with_an_axis()), kByName);

TEST_P(Axes, TheLastWithFewLinesAndMany) {
  for (const std::int64_t lines : {2, 3, 15, 16, 17, 64, 65, 300, 2100}) {
    for (int round = 0; round < rounds(4, 40); ++round) {
      Case recipe = draw();
      recipe.row_rank = 1;
      recipe.axis = -1;
      recipe.columns = lines;
      recipe.entries = random.log_uniform(60'000 / lines);
      recipe.rows = random.log_uniform(60'000 / lines);
      ASSERT_TRUE(is_right(recipe, 5));
    }
  }
}

TEST_P(Axes, AMiddleOneWithNarrowRowsAndWide) {
  for (const std::int64_t columns : {4, 6, 12, 35, 128, 600, 4096}) {
    for (int round = 0; round < rounds(4, 40); ++round) {
      Case recipe = draw();
      recipe.row_rank = random.between(2, 3);
      recipe.axis = random.pick({1, -2});
      recipe.columns = columns;
      recipe.entries = random.log_uniform(80'000 / columns);
      recipe.rows = random.log_uniform(80'000 / columns);
      ASSERT_TRUE(is_right(recipe, 5));
    }
  }
}

TEST(Elements, EveryReductionBroadcastAndExtent) {
  Random random(0);
  for (int reduce = 0; reduce <= static_cast<int>(Reduce::kMin); ++reduce) {
    for (const Broadcast broadcast : {Broadcast::kNone, Broadcast::kSome, Broadcast::kAll}) {
      for (const DType dtype : kAllDTypes) {
        for (int round = 0; round < rounds(2, 20); ++round) {
          Case recipe = random_case(random.bits(), 8000);
          recipe.op = random.one_in(6) ? Operator::kGatherElements : Operator::kScatterElements;
          recipe.dtype = dtype;
          recipe.reduce = static_cast<Reduce>(reduce);
          recipe.row_rank = random.between(1, 4);
          recipe.axis = random.between(0, recipe.row_rank);
          recipe.broadcast = broadcast;
          recipe.smaller_indices = round % 2 == 1;
          ASSERT_TRUE(is_right(recipe, 4));
        }
      }
    }
  }
}

TEST(Heads, OfEveryWidthInWeightsAndDotProducts) {
  Random random(0);
  for (const Operator op : {Operator::kGatherDot, Operator::kSparseSum, Operator::kSparseMean,
                            Operator::kSparseSqrtn}) {
    for (std::int64_t width = 1; width <= 130; width += width < 66 ? 1 : 31) {
      for (int round = 0; round < rounds(1, 12); ++round) {
        const std::int64_t heads = random.pick({1, 2, 3, 8, 17});
        const std::int64_t entries = random.pick({9, 70, 300});
        Call call = build(with_random_options({.op = op,
                                               .dtype = random.pick(kFloatDTypes),
                                               .entries = entries,
                                               .rows = random.pick({1, 20}),
                                               .columns = heads * width,
                                               .bounds = random.up_to(Bounds::kDrop),
                                               .strays = true,
                                               .seed = random.bits()}));
        for (std::optional<Array>* table : {&call.data, &call.updates}) {
          if (!*table) continue;
          const Dims shape = slice((*table)->shape(), 0, (*table)->rank() - 1) + Dims{heads, width};
          *table = (*table)->viewed_as(shape, contiguous_strides((*table)->dtype(), shape));
        }
        if (takes_weights(op)) {
          call.weights = random_values(call.data->dtype(), {entries, heads}, Layout::kContiguous,
                                       Values::kOrdinary, random);
        }
        ASSERT_TRUE(is_right(Trial(call), random_settings(4, random)));
      }
    }
  }
}

}  // namespace
}  // namespace strew::test
