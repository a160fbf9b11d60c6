// Every form that a valid argument may take gives the result of the plainest one.
#include "support/check.h"
#include "support/cover.h"
#include "support/elements.h"

namespace strew::test {
namespace {

class Arguments : public testing::TestWithParam<Operator> {
 protected:
  /// A contiguous case with every optional array, and axes that strides can keep apart.
  Case draw() {
    return with_random_options(
        {.op = GetParam(),
         .dtype = random.one_in(2) ? DType::kFloat32 : random.pick(kAllDTypes),
         .entries = random.pick({12, 600, 2400}),
         .rows = random.pick({6, 120}),
         .columns = random.pick({1, 6, 36}),
         .source_rows = 30,
         .batch_rank = random.between(1, 2),
         .depth = random.between(1, 2),
         .row_rank = random.between(1, 2),
         .spread = random.pick({Spread::kUniform, Spread::kHot}),
         .order = random.up_to(Order::kSorted),
         .weights = random.up_to(Weights::kPerHead),
         .accumulator_weights = random.one_in(2),
         .destination = random.up_to(Destination::kInPlace),
         .seed = random.bits()});
  }

  Random random{static_cast<std::uint64_t>(GetParam())};
};
INSTANTIATE_TEST_SUITE_P(Each, Arguments, testing::ValuesIn(kAllOperators), kByName);

TEST_P(Arguments, EveryLayoutOfEveryArray) {
  for (const auto array :
       {&Layouts::data, &Layouts::indices, &Layouts::updates, &Layouts::segment_ids,
        &Layouts::weights, &Layouts::out, &Layouts::arg_out}) {
    const bool is_output = array == &Layouts::out || array == &Layouts::arg_out;
    const Layout last = is_output ? kLastWritableLayout : kLastLayout;
    for (int layout = 1; layout <= static_cast<int>(last); ++layout) {
      for (int round = 0; round < rounds(2, 20); ++round) {
        Case recipe = draw();
        recipe.layouts.*array = static_cast<Layout>(layout);
        if (array == &Layouts::arg_out) recipe.positions = Positions::kArgOut;
        ASSERT_TRUE(is_right(recipe, 4));
      }
    }
  }
}

TEST_P(Arguments, StridedArraysWithVeryWideRows) {
  // Such rows are packed a piece at a time.
  for (int round = 0; round < rounds(4, 40); ++round) {
    Case recipe = draw();
    recipe.entries = recipe.rows = recipe.source_rows = 4;
    recipe.columns = 60 * random.log_uniform(1500);
    recipe.layouts = {.data = random.up_to(kLastLayout),
                      .updates = random.up_to(kLastLayout),
                      .weights = random.up_to(kLastLayout),
                      .out = random.up_to(kLastWritableLayout)};
    ASSERT_TRUE(is_right(recipe, 4));
  }
}

TEST_P(Arguments, EveryIndexTypeAndBoundsMode) {
  for (const DType dtype : kIntegerDTypes) {
    for (const Bounds bounds : {Bounds::kRaise, Bounds::kWrap, Bounds::kDrop}) {
      for (int round = 0; round < rounds(3, 30); ++round) {
        Case recipe = draw();
        recipe.index_dtype = dtype;
        recipe.id_dtype = round % 2 == 0 ? dtype : random.pick(kIntegerDTypes);
        recipe.bounds = bounds;
        recipe.strays = true;
        recipe.gives_num_segments = random.one_in(2);
        ASSERT_TRUE(is_right(recipe, 4));
      }
    }
  }
}

TEST_P(Arguments, EveryDepthAndRank) {
  for (int depth = 0; depth <= kMaxRank; ++depth) {
    for (int round = 0; round < rounds(3, 30); ++round) {
      Case recipe = draw();
      recipe.depth = depth;
      recipe.rows = 720;
      recipe.row_rank = random.between(0, std::min(kMaxRank - depth, 14));
      recipe.batch_rank = random.between(0, kMaxRank - 1 - recipe.row_rank);
      recipe.batch_dims = random.between(0, 3);
      recipe.axis = random.between(-recipe.row_rank - 1, recipe.row_rank);
      recipe.index_dtype = random.pick({DType::kInt32, DType::kInt64});
      recipe.bounds = random.up_to(Bounds::kDrop);
      recipe.strays = true;
      if (random.one_in(3)) recipe.layouts.data = recipe.layouts.out = Layout::kPaddedAxes;
      ASSERT_TRUE(is_right(recipe, 3));
    }
  }
}

TEST_P(Arguments, OutMayOverlapAnyInput) {
  for (const Overlap overlap :
       {Overlap::kData, Overlap::kIndices, Overlap::kUpdatesOrIds, Overlap::kWeights}) {
    for (int round = 0; round < rounds(10, 100); ++round) {
      Case recipe = draw();
      recipe.overlap = overlap;
      recipe.overlaps_arg_out = random.one_in(2);
      recipe.destination = random.pick({Destination::kOut, Destination::kInPlace});
      recipe.scalar_updates = random.one_in(5);
      if (random.one_in(2)) {
        const Layout inputs = random.up_to(kLastLayout);
        recipe.layouts = {inputs,
                          inputs,
                          inputs,
                          inputs,
                          inputs,
                          random.up_to(kLastWritableLayout),
                          random.up_to(kLastWritableLayout)};
      }
      ASSERT_TRUE(is_right(recipe, 4));
    }
  }
}

TEST(Out, WithTheAddressOfDataButOtherStridesIsNotInPlace) {
  const Array data = Array::of(DType::kInt32, {2, 2}, {1, 2, 3, 4});
  const View transposed(data.data(), data.dtype(), {2, 2}, {4, 8});
  scatter_nd_add(data, index_column({0}), Array::of(DType::kInt32, {1, 2}, {10, 20}), {transposed});
  EXPECT_EQ(numbers(transposed), (std::vector<double>{11, 22, 3, 4}));
}

TEST(Out, MayHaveAnyStrideOnAnAxisOfLengthOne) {
  const Array data = Array::of(DType::kFloat32, {1, 3}, {1, 2, 3});
  const View out(data.data(), data.dtype(), {1, 3}, {0, 4});
  scatter_nd_mul(data, index_column({0}), Array::full(DType::kFloat32, {}, 2), {out});
  EXPECT_EQ(numbers(data), (std::vector<double>{2, 4, 6}));
}

TEST(Bools, AnyNonzeroByteIsTrue) {
  // As NumPy reads them, after a view of bytes as bool.
  const Array bytes = Array::of(DType::kUInt8, {2, 1, 255, 0});
  const ConstView bools(bytes.data(), DType::kBool, {4});
  EXPECT_EQ(numbers(sparse_segment_sum(bools, int64s({0, 1, 2, 3}), int64s({0, 0, 0, 0}))),
            std::vector{3.0});
  EXPECT_EQ(
      numbers(scatter_nd_min(Array::full(DType::kBool, {2}, 1), index_column({0, 0, 0, 1}), bools)),
      (std::vector{1.0, 0.0}));
  EXPECT_EQ(numbers(segment_prod(bools, int64s({0, 0, 0, 1}))), (std::vector{1.0, 0.0}));
}

TEST(Result, IsAlignedRowMajorAndOutlivesItsFirstHandle) {
  for (const Operator op : kAllOperators) {
    const Trial trial(build({.op = op, .layouts = {.data = Layout::kTransposed}}));
    std::optional<Tensor> first = invoke(trial.call());
    const Tensor copy = *first;
    first.reset();
    EXPECT_EQ(trial.judge(copy), "");
    EXPECT_EQ(copy.strides(), contiguous_strides(copy.dtype(), copy.shape()));
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(copy.data()) % 64, 0);
    EXPECT_NE(copy.owner(), nullptr);
  }
}

TEST(Result, OfACallWithOutOwnsNothing) {
  const Call call =
      build({.destination = Destination::kOut, .layouts = {.out = Layout::kReversed}});
  const Tensor result = invoke(call);
  EXPECT_EQ(result.data(), call.out->data());
  EXPECT_EQ(result.strides(), call.out->strides());
  EXPECT_EQ(result.owner(), nullptr);
}

TEST(Result, IsRightWhenItIsLargeAndMostlyEmpty) {
  // Large enough to be asked for as zeroed memory.
  for (const Operator op : {Operator::kScatterNd, Operator::kSparseMean, Operator::kSegmentMax}) {
    const Trial trial(build({.op = op, .entries = 500, .rows = 300'000, .columns = 32}));
    // The next result may get this one's memory.
    std::ranges::fill(invoke(trial.call()).values<float>(), 1);
    EXPECT_EQ(trial.run({}), "");
    EXPECT_TRUE(is_right(trial, {{.workers = 3}, {.rules = Rules::kPublished, .workers = 3}}));
  }
}

}  // namespace
}  // namespace strew::test
