// The run rule: sums and products fold in runs of 256, and so do the totals of the runs.
#include "support/check.h"
#include "support/cover.h"
#include "support/elements.h"
#include "support/reference.h"

namespace strew::test {
namespace {

constexpr double kLarge = 0x1p24;  // Adding 1 to this float32 changes nothing; adding 2 does.

/// The ways to sum float32 `terms` into one element.
std::vector<Call> sums_of(const Array& terms) {
  const std::int64_t count = terms.size();
  const Array positions(DType::kInt32, {count});
  std::int32_t* position = positions.values<std::int32_t>().data();
  for (std::int32_t i = 0; i < count; ++i) position[i] = i;
  const Array zeros = Array::full(DType::kInt32, {count}, 0);
  Call by_groups =
      segment_call(Operator::kSegmentSum, terms, int64s({0, static_cast<double>(count)}));
  by_groups.grouped_ids.form = Form::kOffsets;
  return {scatter_call(Operator::kAdd, float32s({0}), zeros.viewed_as({count, 1}, {4, 4}), terms),
          sparse_call(Operator::kSparseSum, terms, positions, zeros), by_groups};
}

/// kLarge, zeros to the end of 256 stretches, then two stretches that each sum to 1. The ones count
/// only if they meet each other first.
Array two_late_ones(std::int64_t stretch) {
  Array terms = Array::full(DType::kFloat32, {258 * stretch}, 0);
  const std::span<float> values = terms.values<float>();
  values[0] = kLarge;
  values[256 * stretch] = values[257 * stretch] = 1;
  return terms;
}

TEST(RunRule, DocumentedExamplesHoldForLibraryAndReference) {
  const auto large_then_ones = [](int ones) {
    Array terms = Array::full(DType::kFloat32, {1 + ones}, 1);
    terms.values<float>()[0] = kLarge;
    return terms;
  };
  const std::vector<std::pair<Array, double>> examples = {{large_then_ones(255), 16'777'216},
                                                          {large_then_ones(511), 16'777'472},
                                                          {two_late_ones(1), 16'777'218},
                                                          {two_late_ones(256), 16'777'218}};
  for (const auto& [terms, sum] : examples) {
    for (const Call& call : sums_of(terms)) {
      EXPECT_EQ(numbers(reference(call)), std::vector{sum});
      EXPECT_TRUE(gives(call, float32s({sum})));
    }
  }
}

TEST(RunRule, HasAFourthLevelPast256Cubed) {
  std::vector<Setting> settings = {{.workers = 1}, {.rules = Rules::kPublished, .workers = 7}};
  if (is_full_run()) settings = every_planning(3);
  for (const Call& call : sums_of(two_late_ones(65'536))) {
    EXPECT_TRUE(is_right(Trial(call, float32s({kLarge + 2})), settings));
  }
}

TEST(RunRule, TheStartValueJoinsTheFirstRunAndIsNotCounted) {
  for (const auto& [ones, sum] : {std::pair{257, kLarge}, {258, kLarge + 2}}) {
    EXPECT_TRUE(gives(
        scatter_call(Operator::kAdd, float32s({kLarge}), Array::full(DType::kInt64, {ones, 1}, 0),
                     Array::full(DType::kFloat32, {ones}, 1)),
        float32s({sum})));
  }
}

TEST(RunRule, LaterRunsBeginFromTheirFirstMember) {
  // A run that began from +0 would turn the sum into +0.
  for (const DType dtype : kFloatDTypes) {
    for (const std::int64_t count : {1, 257, 66'000}) {
      const Array negative_zeros = Array::full(dtype, {1, 3}, -0.0);
      EXPECT_TRUE(gives(
          scatter_call(Operator::kAdd, negative_zeros, Array::full(DType::kInt32, {count, 1}, 0),
                       Array::full(dtype, {count, 3}, -0.0)),
          negative_zeros));
    }
  }
}

using RunLengths = testing::TestWithParam<Operator>;
INSTANTIATE_TEST_SUITE_P(Each, RunLengths,
                         testing::Values(Operator::kScatterNd, Operator::kAdd, Operator::kSub,
                                         Operator::kMul, Operator::kScatterElements,
                                         Operator::kSegmentSum, Operator::kSegmentMean,
                                         Operator::kSegmentProd, Operator::kSegmentMax,
                                         Operator::kSoftmax, Operator::kLogSumExp,
                                         Operator::kSparseMin, Operator::kSparseSum,
                                         Operator::kSparseMean, Operator::kSparseSqrtn),
                         kByName);

Case float_case(Operator op, Random& random) {
  const bool multiplies = op == Operator::kMul || op == Operator::kSegmentProd;
  const bool exponentiates = op == Operator::kSoftmax || op == Operator::kLogSumExp;
  return with_random_options(
      {.op = op,
       .dtype = random.one_in(2) ? DType::kFloat32 : random.pick(kFloatDTypes),
       .source_rows = 300,
       .order = random.up_to(Order::kSorted),
       .values = multiplies || exponentiates || op == Operator::kScatterElements || random.one_in(2)
                     ? Values::kOrdinary
                     : Values::kCancelling,
       .weights = random.up_to(Weights::kPerHead),
       .destination = random.up_to(Destination::kInPlace),
       .seed = random.bits()});
}

TEST_P(RunLengths, OneRowAroundEachLevel) {
  Random random(static_cast<int>(GetParam()));
  for (const std::int64_t entries : {255, 256, 257, 258, 511, 512, 513, 769, 65'535, 65'536, 65'537,
                                     65'792, 65'793, 131'072, 131'585}) {
    for (int round = 0; round < (entries < 1000 ? rounds(4, 40) : rounds(1, 6)); ++round) {
      Case recipe = float_case(GetParam(), random);
      recipe.entries = entries;
      recipe.rows = random.pick({1, 3, 1000});
      recipe.columns = entries < 1000 ? random.pick({1, 4, 17, 70}) : random.pick({1, 2, 5});
      recipe.spread = Spread::kOneRow;
      ASSERT_TRUE(is_right(recipe, every_planning(random.pick(kWorkerCounts))));
    }
  }
}

TEST_P(RunLengths, OneRowJustOverARunAmongManyShortOnes) {
  Random random(static_cast<int>(GetParam()));
  for (int round = 0; round < rounds(12, 150); ++round) {
    Case recipe = float_case(GetParam(), random);
    recipe.entries = 260 + random.log_uniform(40'000);
    recipe.rows = 1 + random.log_uniform(100'000);
    recipe.columns = random.pick({1, 1, 3, 8});
    recipe.spread = Spread::kOneLongRow;
    ASSERT_TRUE(is_right(recipe, 8));
  }
}

TEST_P(RunLengths, ManyRowsOfAboutARunOrSeveral) {
  Random random(static_cast<int>(GetParam()));
  for (int round = 0; round < rounds(8, 100); ++round) {
    Case recipe = float_case(GetParam(), random);
    recipe.rows = random.log_uniform(100);
    recipe.entries = recipe.rows * random.pick({240, 256, 512, 900});
    recipe.columns = random.pick({1, 2, 9});
    recipe.spread = random.pick({Spread::kUniform, Spread::kDistinct});
    recipe.bounds = random.up_to(Bounds::kDrop);
    recipe.strays = true;
    ASSERT_TRUE(is_right(recipe, 8));
  }
}

TEST_P(RunLengths, ManyLongRowsFarApartInATallTable) {
  // Their run totals may be kept in a hash table, where some will collide.
  Random random(static_cast<int>(GetParam()));
  for (int round = 0; round < rounds(2, 20); ++round) {
    Case recipe = float_case(GetParam(), random);
    recipe.entries = 30'000;
    recipe.rows = 50'000;
    recipe.columns = random.pick({1, 3});
    recipe.weights = Weights::kNone;
    recipe.index_form = recipe.id_form = Form::kArray;
    recipe.broadcast = Broadcast::kNone;
    const Call call = build(recipe);
    std::vector<std::int64_t> long_rows(100);
    for (std::int64_t& row : long_rows) row = random.below(recipe.rows);
    const Array& targets = is_segment(call.op) ? *call.segment_ids : *call.indices;
    for (std::int64_t& row : targets.values<std::int64_t>()) row = random.pick(long_rows);
    ASSERT_TRUE(is_right(Trial(call), every_planning(random.between(1, 3)))) << to_string(recipe);
  }
}

TEST_P(RunLengths, LongRowsThatAreAlsoWide) {
  Random random(static_cast<int>(GetParam()));
  for (int round = 0; round < rounds(1, 10); ++round) {
    Case recipe = float_case(GetParam(), random);
    recipe.rows = 3;
    recipe.entries = 400;
    recipe.columns = random.between(2000, 5000);
    recipe.spread = Spread::kHot;
    ASSERT_TRUE(is_right(recipe, every_planning(random.pick(kWorkerCounts))));
  }
}

}  // namespace
}  // namespace strew::test
