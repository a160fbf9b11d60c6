// Long rows, which are cut at run boundaries and joined level by level.
#include <limits>

#include "cuda/on_device.h"
#include "support/cover.h"

namespace strew::test {
namespace {

/// Rows of these lengths, in order, so that each begins where the last one left off in a run.
Array rows_of_lengths(const std::vector<std::int64_t>& lengths, const Dims& trailing) {
  std::vector<double> rows;
  for (std::size_t row = 0; row < lengths.size(); ++row) rows.insert(rows.end(), lengths[row], row);
  return Array::of(DType::kInt32, Dims{std::ssize(rows)} + trailing, rows);
}

testing::AssertionResult folds_rows(Case recipe, const std::vector<std::int64_t>& lengths) {
  const bool has_tuples = !is_segment(recipe.op) && recipe.index_form == Form::kArray;
  const Array ids = rows_of_lengths(lengths, has_tuples ? Dims{1} : Dims{});
  recipe.entries = ids.size();
  recipe.rows = std::ssize(lengths);
  Call call = build(recipe);
  (is_segment(recipe.op) ? call.segment_ids : call.indices) = ids;
  return is_right_on_device(Trial(call), every_gpu_setting()) << to_string(recipe);
}

TEST(GpuRuns, RowsAroundARunAtEveryOffset) {
  Random random(1);
  for (int round = 0; round < rounds(80, 800); ++round) {
    std::vector<std::int64_t> lengths(random.between(1, 12));
    for (std::int64_t& length : lengths) {
      length = random.pick({0, 1, 2, 100, 128, 254, 255, 256, 257, 258, 511, 512, 513, 769});
    }
    Operator op = random.pick(kAllOperators);
    while (!is_nd(op) && !is_segment(op)) op = random.pick(kAllOperators);
    const Form form = random.up_to(Form::kIds);
    ASSERT_TRUE(folds_rows({.op = op,
                            .columns = random.pick({1, 3, 4}),
                            .index_form = form,
                            .id_form = form,
                            .weights = random.up_to(Weights::kPerEntry),
                            .positions = random.up_to(Positions::kReturned),
                            .seed = random.bits()},
                           lengths));
  }
}

TEST(GpuRuns, RowsAroundARunOfRuns) {
  Random random(2);
  for (const Operator op : {Operator::kAdd, Operator::kMul, Operator::kSparseMean,
                            Operator::kSegmentMin, Operator::kSoftmax, Operator::kLogSumExp}) {
    for (int round = 0; round < rounds(1, 6); ++round) {
      std::vector<std::int64_t> lengths = {65'535, 65'536, 65'537, 65'793, 131'073, 0, 1, 255};
      random.shuffle(lengths);
      ASSERT_TRUE(folds_rows({.op = op,
                              .columns = 1,
                              .id_form = random.up_to(Form::kIds),
                              .weights = Weights::kPerEntry,
                              .positions = Positions::kReturned,
                              .seed = random.bits()},
                             lengths));
    }
  }
}

TEST(GpuRuns, WideningFoldsOfLongRows) {
  for (const DType dtype : {DType::kBool, DType::kInt8, DType::kInt16, DType::kInt64}) {
    for (const Operator op : {Operator::kSparseSum, Operator::kSparseMean, Operator::kSegmentProd,
                              Operator::kSegmentMax}) {
      for (const Form form : {Form::kArray, Form::kIds}) {
        // Groups of more segments than entries have only the spans at their marks.
        std::vector<std::int64_t> lengths = {1025, 3, 513, 300, 2500};
        if (item_size(dtype) == 1) lengths.resize(5000);
        ASSERT_TRUE(folds_rows({.op = op,
                                .dtype = dtype,
                                .columns = 2,
                                .id_form = form,
                                .positions = Positions::kReturned},
                               lengths));
      }
    }
  }
}

TEST(GpuRuns, TheFirstOfEqualValuesGivesThePosition) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (const double value : {-kInfinity, 0.0, std::numeric_limits<double>::quiet_NaN()}) {
    Call call = segment_call(Operator::kSegmentMax, Array::full(DType::kFloat32, {900}, value),
                             rows_of_lengths({3, 0, 897}, {}));
    call.fill = 7;
    call.return_arg = true;
    const Answer expected(float32s({value, 7, value}), int64s({0, -1, 3}));
    EXPECT_TRUE(is_right_on_device(Trial(call, expected), every_gpu_setting())) << value;
  }
}

TEST(GpuRuns, HaveAFourthLevelPast256Cubed) {
  // Adding 1 to 2^24 changes nothing, so the two ones count only if they meet each other first.
  constexpr std::int64_t kStretch = 65'536;
  const Array terms = Array::full(DType::kFloat32, {258 * kStretch}, 0);
  const std::span<float> values = terms.values<float>();
  values[0] = 0x1p24;
  values[256 * kStretch] = values[257 * kStretch] = 1;
  const Array zeros(DType::kInt32, {terms.size(), 1}, Layout::kBroadcastRows);
  *static_cast<std::int32_t*>(zeros.data()) = 0;
  const Call call = scatter_call(Operator::kAdd, float32s({0}), zeros, terms);
  EXPECT_TRUE(is_right_on_device(Trial(call, float32s({0x1p24 + 2})), {{}}));
}

TEST(GpuRuns, LaterRunsBeginFromTheirFirstMember) {
  // A run that began from +0 would turn the sum into +0.
  for (const std::int64_t count : {1, 257, 66'000}) {
    const Array negative_zeros = Array::full(DType::kFloat32, {1, 4}, -0.0);
    const Call call =
        scatter_call(Operator::kAdd, negative_zeros, Array::full(DType::kInt32, {count, 1}, 0),
                     Array::full(DType::kFloat32, {count, 4}, -0.0));
    EXPECT_TRUE(is_right_on_device(Trial(call, negative_zeros), every_gpu_setting()));
  }
}

}  // namespace
}  // namespace strew::test
