// Inputs of the kinds that other libraries get wrong, with answers that were not computed.
#include <algorithm>
#include <limits>
#include <numeric>

#include "support/check.h"
#include "support/cover.h"
#include "support/elements.h"

namespace strew::test {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::array kWidths = {1, 7, 8, 17, 300};

using Numbers = std::vector<double>;

Numbers repeated(std::initializer_list<std::pair<double, int>> stretches) {
  Numbers all;
  for (const auto& [value, count] : stretches) all.insert(all.end(), count, value);
  return all;
}

/// Each value as a row of `width` copies.
Array widened(DType dtype, const Numbers& values, int width) {
  Numbers all;
  for (const double value : values) all.insert(all.end(), width, value);
  return Array::of(dtype, {std::ssize(values), width}, all);
}

struct Scatter {
  Operator op;
  Numbers data;
  Numbers indices;
  Numbers updates;
  Bounds bounds = Bounds::kRaise;
};

/// At each width, in place and not, and also behind 5,000 entries that go to rows of their own.
testing::AssertionResult scatters_to(const Scatter& small, DType dtype, const Numbers& expected) {
  for (const int width : kWidths) {
    for (const int padding : {0, width < 300 ? 5000 : 300}) {
      // With kWrap the added rows would move the end that indices count from.
      if (padding > 0 && small.bounds == Bounds::kWrap) continue;
      Scatter padded = small;
      Numbers answer = expected;
      for (int i = 0; i < padding; ++i) {
        padded.data.push_back(0);
        answer.push_back(0);
      }
      padded.updates.insert(padded.updates.begin(), padding, 0);
      padded.indices.insert(padded.indices.begin(), padding, 0);
      std::iota(padded.indices.begin(), padded.indices.begin() + padding, small.data.size());
      Call call = scatter_call(small.op, widened(dtype, padded.data, width),
                               index_column(padded.indices), widened(dtype, padded.updates, width));
      call.bounds = small.bounds;
      if (width % 2 == 1) call.out = call.data;
      testing::AssertionResult result = gives(call, widened(dtype, answer, width));
      if (!result) return result;
    }
  }
  return testing::AssertionSuccess();
}

struct Segments {
  Operator op;
  Numbers values;
  Numbers ids;  ///< Negative ones are dropped.
  std::int64_t count = 1;
  double fill = 0;
};

/// The same numbers with the two axes swapped.
Array transposed(const Array& array) {
  const Dims& shape = array.shape();
  const Dims& strides = array.strides();
  return {array.viewed_as({shape[1], shape[0]}, {strides[1], strides[0]}), Layout::kContiguous};
}

/// At each width, along either axis, with and without Groups, and also behind 5,000 entries that
/// are dropped. A max or min must find `positions`, if there are any.
testing::AssertionResult segments_give(const Segments& small, DType dtype, const Numbers& expected,
                                       const Numbers& positions = {}) {
  Random random(small.values.size());
  for (const int width : kWidths) {
    for (const int padding : {0, width < 17 ? 5000 : 300}) {
      Segments padded = small;
      padded.values.insert(padded.values.begin(), padding, 1);
      padded.ids.insert(padded.ids.begin(), padding, -1);
      Numbers entries(padded.ids.size());
      std::iota(entries.begin(), entries.end(), 0);
      Call call = sparse_call(small.op, widened(dtype, padded.values, width), int64s(entries),
                              int64s(padded.ids));
      call.num_segments = small.count;
      call.bounds = Bounds::kDrop;
      call.fill = small.fill;
      call.return_arg = !positions.empty();

      Numbers values = expected;
      if (small.op == Operator::kSoftmax) values.insert(values.begin(), padding, 0);
      Answer answer = widened(result_dtype(call), values, width);
      Numbers shifted = positions;
      for (double& position : shifted) position += position < 0 ? 0 : padding;
      answer.positions = widened(DType::kInt64, shifted, width);
      if (has_axis(call.op) && random.one_in(2)) {
        call.axis = 1;
        call.data = transposed(*call.data);
        answer = {transposed(answer), transposed(*answer.positions)};
      }
      for (const Form form : {Form::kArray, Form::kIds}) {
        call.grouped_ids = {form, {.num_segments = small.count, .bounds = Bounds::kDrop}};
        testing::AssertionResult result = gives(call, answer);
        if (!result) return result;
      }
    }
  }
  return testing::AssertionSuccess();
}

/// One segment of all the values.
testing::AssertionResult reduces_to(Operator op, DType dtype, const Numbers& values,
                                    DType expected_dtype, double expected) {
  const Call call = segment_call(op, Array(dtype, {0}), int64s({}));
  if (result_dtype(call) != expected_dtype) return testing::AssertionFailure() << "another dtype";
  return segments_give({op, values, Numbers(values.size(), 0)}, dtype, {expected});
}

TEST(KnownCases, HalfTypesKeepAWideSumAndCount) {
  for (const DType dtype : {DType::kBFloat16, DType::kFloat16}) {
    for (const Operator mean : {Operator::kSegmentMean, Operator::kSparseMean}) {
      EXPECT_TRUE(reduces_to(mean, dtype, repeated({{1, 750}, {0, 250}}), dtype, 0.75));
      EXPECT_TRUE(reduces_to(mean, dtype, repeated({{100, 3}, {0, 297}}), dtype, 1));
    }
    // Each 1 alone would be rounded away.
    EXPECT_TRUE(
        scatters_to({Operator::kAdd, {2048}, Numbers(16, 0), Numbers(16, 1)}, dtype, {2064}));
  }
}

TEST(KnownCases, ASumOfOnesNeitherStallsNorLosesUpdates) {
  for (const std::int64_t count : {100'000, 20'000'000}) {
    const Trial trial(
        scatter_call(Operator::kAdd, float32s({0}), Array::full(DType::kInt32, {count, 1}, 0),
                     Array::full(DType::kFloat32, {count}, 1)),
        float32s({static_cast<double>(count)}));
    for (const int workers : {1, 2, 7}) {
      std::vector<Setting> settings = every_planning(workers);
      if (count > 100'000 && !is_full_run()) settings.resize(1);
      for (Setting& setting : settings) setting.openmp = true;
      EXPECT_TRUE(is_right(trial, settings));
    }
  }
}

TEST(KnownCases, IntegerSegmentsWidenAsInNumPy) {
  using enum DType;
  for (const Operator mean : {Operator::kSegmentMean, Operator::kSparseMean}) {
    EXPECT_TRUE(reduces_to(mean, kInt32, {-7, 2}, kFloat64, -2.5));
    EXPECT_TRUE(reduces_to(mean, kBool, {1, 0, 0, 0}, kFloat64, 0.25));
  }
  for (const Operator sum : {Operator::kSegmentSum, Operator::kSparseSum}) {
    EXPECT_TRUE(reduces_to(sum, kInt8, {100, 100, 100}, kInt64, 300));
    EXPECT_TRUE(reduces_to(sum, kUInt8, {200, 200}, kUInt64, 400));
    EXPECT_TRUE(reduces_to(sum, kBool, {1, 1, 1}, kInt64, 3));
  }
  EXPECT_TRUE(reduces_to(Operator::kSegmentProd, kInt8, {100, -100, 100}, kInt64, -1'000'000));
  EXPECT_TRUE(reduces_to(Operator::kSegmentProd, kUInt8, {200, 200}, kUInt64, 40'000));
  EXPECT_TRUE(reduces_to(Operator::kSegmentMax, kInt8, {-100, -7}, kInt8, -7));
}

TEST(KnownCases, IntegersWrapAndBoolsAreLogicInAScatter) {
  using enum Operator;
  EXPECT_TRUE(scatters_to({kAdd, {100}, {0, 0}, {100, 100}}, DType::kInt8, {44}));
  EXPECT_TRUE(scatters_to({kSub, {1}, {0}, {2}}, DType::kUInt8, {255}));
  EXPECT_TRUE(scatters_to({kMul, {300}, {0}, {300}}, DType::kInt16, {24'464}));
  for (const Operator op : {kAdd, kMax, kMul, kMin}) {
    const double mixed = op == kAdd || op == kMax ? 1 : 0;
    EXPECT_TRUE(scatters_to({op, {0, 0, 1, 1}, {0, 1, 2, 3, 3}, {0, 1, 0, 1, 1}}, DType::kBool,
                            {0, mixed, mixed, 1}));
  }
}

TEST(KnownCases, ADroppedEntryDoesNotShiftTheRuns) {
  for (const auto& [ones, sum] : {std::pair{256, 16'777'216.0}, {257, 16'777'218.0}}) {
    const Numbers indices = repeated({{0, 1}, {-1, 1}, {0, ones}});
    const Numbers updates = repeated({{0x1p24, 1}, {5, 1}, {1, ones}});
    EXPECT_TRUE(scatters_to({Operator::kAdd, {0}, indices, updates, Bounds::kDrop}, DType::kFloat32,
                            {sum}));

    EXPECT_TRUE(segments_give({Operator::kSegmentSum, updates, indices}, DType::kFloat32, {sum}));

    // In a sparse segment operator, either index drops the entry.
    const Array table = float32s({0x1p24, 1});
    for (const bool by_id : {false, true}) {
      Call call = sparse_call(Operator::kSparseSum, table,
                              int64s(repeated({{0, 1}, {by_id ? 1 : 2, 1}, {1, ones}})),
                              int64s(by_id ? indices : Numbers(indices.size(), 0)));
      call.bounds = Bounds::kDrop;
      EXPECT_TRUE(gives(call, float32s({sum})));
      call.grouped_ids = {Form::kIds, {.bounds = Bounds::kDrop}};
      EXPECT_TRUE(gives(call, float32s({sum})));
      call.grouped_indices = {Form::kIds, {.num_segments = 2, .bounds = Bounds::kDrop}};
      EXPECT_TRUE(gives(call, float32s({sum})));
    }
  }
}

TEST(KnownCases, ADroppedEntryDoesNotCountTowardAMean) {
  Call call = sparse_call(Operator::kSparseMean, float32s({2, 4}), int64s({0, 9, 1, 1, 7}),
                          int64s({0, 0, 0, 5, 1}));
  call.bounds = Bounds::kDrop;
  call.num_segments = 2;
  EXPECT_TRUE(gives(call, float32s({3, 0})));
}

TEST(KnownCases, ANanWinsFromAnyPosition) {
  for (const DType dtype : kFloatDTypes) {
    for (const Operator op : {Operator::kMin, Operator::kMax}) {
      // Each ordering goes to a row of its own, and the last row starts as NaN.
      Scatter scatter = {op, {0, 0, 0, 0, 0, 0, kNan}, {6}, {1}};
      const std::array values = {-2.0, kNan, 8.0};
      std::array order = {0, 1, 2};
      for (int row = 0; row < 6; ++row, std::next_permutation(order.begin(), order.end())) {
        for (const int i : order) {
          scatter.indices.push_back(row);
          scatter.updates.push_back(values[i]);
        }
      }
      EXPECT_TRUE(scatters_to(scatter, dtype, Numbers(7, kNan)));
      const Operator by_segment =
          op == Operator::kMin ? Operator::kSegmentMin : Operator::kSparseMax;
      EXPECT_TRUE(segments_give({by_segment, scatter.updates, scatter.indices, 7}, dtype,
                                {kNan, kNan, kNan, kNan, kNan, kNan, 1}, {2, 6, 7, 10, 15, 17, 0}));
    }
  }
}

TEST(KnownCases, NanAndInfinityAreNotTakenForEmpty) {
  for (const DType dtype : kFloatDTypes) {
    const Numbers data = {0, -kInfinity, -kInfinity};
    EXPECT_TRUE(scatters_to({Operator::kMax, data, {1, 2}, {kNan, -kInfinity}}, dtype,
                            {0, kNan, -kInfinity}));
    for (const Numbers& positions : {Numbers{}, Numbers{-1, 0, 1}}) {
      EXPECT_TRUE(segments_give({Operator::kSegmentMax, {kNan, -kInfinity}, {1, 2}, 3}, dtype,
                                {0, kNan, -kInfinity}, positions));
      EXPECT_TRUE(segments_give({Operator::kSparseMin, {kNan, kInfinity}, {1, 2}, 3, 7}, dtype,
                                {7, kNan, kInfinity}, positions));
    }
  }
}

TEST(KnownCases, NegativeZeroIsBelowPositiveZero) {
  for (const DType dtype : kFloatDTypes) {
    // Both orders, as two updates and as an update against the data.
    const Numbers indices = {0, 0, 1, 1, 2, 3};
    const Numbers updates = {-0.0, 0.0, 0.0, -0.0, 0.0, -0.0};
    EXPECT_TRUE(scatters_to({Operator::kMax, {-1, -1, -0.0, 0.0}, indices, updates}, dtype,
                            Numbers(4, 0.0)));
    EXPECT_TRUE(scatters_to({Operator::kMin, {1, 1, -0.0, 0.0}, indices, updates}, dtype,
                            Numbers(4, -0.0)));
    const Numbers zeros = {-0.0, 0.0, 0.0, -0.0};
    EXPECT_TRUE(
        segments_give({Operator::kSegmentMax, zeros, {0, 0, 1, 1}, 2}, dtype, {0.0, 0.0}, {1, 2}));
    EXPECT_TRUE(segments_give({Operator::kSegmentMin, zeros, {0, 0, 1, 1}, 2}, dtype, {-0.0, -0.0},
                              {0, 3}));
  }
}

TEST(KnownCases, TheLastUpdateWins) {
  for (const DType dtype : kAllDTypes) {
    if (dtype == DType::kBool) continue;
    EXPECT_TRUE(
        scatters_to({Operator::kUpdate, {0, 0, 0}, {2, 0, 2, 2}, {5, 6, 7, 8}}, dtype, {6, 0, 8}));
  }
}

TEST(KnownCases, ANegativeIndexWrapsOrDrops) {
  for (const DType dtype : {DType::kInt16, DType::kBFloat16, DType::kFloat32, DType::kComplex128}) {
    Scatter scatter = {Operator::kAdd, {0, 0, 0}, {0, -1, 1}, {10, 20, 30}, Bounds::kWrap};
    EXPECT_TRUE(scatters_to(scatter, dtype, {10, 30, 20}));
    scatter.bounds = Bounds::kDrop;
    EXPECT_TRUE(scatters_to(scatter, dtype, {10, 30, 0}));
  }
}

TEST(KnownCases, AStridedTable) {
  const Array table = Array::of(DType::kFloat32, {2, 3}, {1, 9, 2, 3, 9, 4});
  const ConstView outer_columns(table.data(), table.dtype(), {2, 2}, {12, 8});
  EXPECT_EQ(numbers(sparse_segment_sum(outer_columns, int64s({0, 1}), int64s({0, 0}))),
            (Numbers{4, 6}));
}

TEST(KnownCases, TheSourceIsTheDestination) {
  for (const int width : kWidths) {
    const Array x = widened(DType::kFloat32, {1, 2, 3}, width);
    Call call = scatter_call(Operator::kAdd, x, index_column({1, 2, 0}), x);
    call.out = x;
    EXPECT_TRUE(gives(call, widened(DType::kFloat32, {4, 3, 5}, width)));
  }
}

TEST(KnownCases, DepthZeroNamesTheWholeArray) {
  Call call = scatter_call(Operator::kAdd, float32s({1, 2}), Array(DType::kInt64, {2, 0}),
                           Array::of(DType::kFloat32, {2, 2}, {10, 20, 30, 40}));
  EXPECT_TRUE(gives(call, float32s({41, 62})));
  call.op = Operator::kUpdate;
  EXPECT_TRUE(gives(call, float32s({30, 40})));
  call.op = Operator::kGatherNd;
  EXPECT_TRUE(gives(call, Array::of(DType::kFloat32, {2, 2}, {1, 2, 1, 2})));
}

TEST(KnownCases, NoIndices) {
  for (const Operator op : {Operator::kSparseSum, Operator::kSparseMean, Operator::kSparseSqrtn}) {
    Call call = sparse_call(op, Array::full(DType::kFloat32, {3, 2}, 1), int64s({}), int64s({}));
    EXPECT_TRUE(gives(call, Array(DType::kFloat32, {0, 2})));
    call.num_segments = 2;
    EXPECT_TRUE(gives(call, Array::full(DType::kFloat32, {2, 2}, 0)));
  }
}

TEST(KnownCases, WeightsSetTheDivisorAndAZeroDivisorGivesZero) {
  Call call = sparse_call(Operator::kSparseSum, float32s({10, 5}), int64s({0, 1, 0, 1, 0}),
                          int64s({0, 0, 1, 1, 2}));
  call.weights = float32s({3, 4, 2, -2, 0});
  EXPECT_TRUE(gives(call, float32s({50, 10, 0})));
  call.op = Operator::kSparseMean;
  EXPECT_TRUE(gives(call, float32s({50.0F / 7, 0, 0})));
  call.op = Operator::kSparseSqrtn;
  EXPECT_TRUE(gives(call, float32s({10, 10 / std::sqrt(8.0F), 0})));
}

TEST(KnownCases, AWeightedProductIsRoundedBeforeItIsAdded) {
  // (1 + 2^-12)^2 = 1 + 2^-11 + 2^-24. A fused multiply-add would leave the last term.
  for (const int width : kWidths) {
    Call call = sparse_call(Operator::kSparseSum,
                            widened(DType::kFloat32, {-1 - 0x1p-11, 1 + 0x1p-12}, width),
                            int64s({0, 1}), int64s({0, 0}));
    call.weights = float32s({1, 1 + 0x1p-12});
    EXPECT_TRUE(gives(call, widened(DType::kFloat32, {0}, width)));
  }
}

TEST(KnownCases, GatherPairsUpBatchAxes) {
  const Call call = {.op = Operator::kGatherNd,
                     .data = Array::of(DType::kInt16, {2, 3}, {1, 2, 3, 4, 5, 6}),
                     .indices = Array::of(DType::kInt32, {2, 2, 1}, {2, 3, 0, 1}),
                     .batch_dims = 1,
                     .bounds = Bounds::kDrop,
                     .fill = -9};
  EXPECT_TRUE(gives(call, Array::of(DType::kInt16, {2, 2}, {3, -9, 4, 5})));
}

TEST(KnownCases, TheEndOfAnIntegerRangeIsNotTakenForEmpty) {
  for (const Numbers& positions : {Numbers{}, Numbers{-1, 0}}) {
    EXPECT_TRUE(segments_give({Operator::kSegmentMax, {-128}, {1}, 2, 5}, DType::kInt8, {5, -128},
                              positions));
    EXPECT_TRUE(segments_give({Operator::kSegmentMin, {65'535}, {1}, 2, 5}, DType::kUInt16,
                              {5, 65'535}, positions));
    EXPECT_TRUE(
        segments_give({Operator::kSparseMax, {0}, {1}, 2, 1}, DType::kBool, {1, 0}, positions));
    EXPECT_TRUE(
        segments_give({Operator::kSegmentMin, {1}, {1}, 2, 0}, DType::kBool, {0, 1}, positions));
  }
}

TEST(KnownCases, TheFirstOfATieHasThePosition) {
  for (const DType dtype : kAllDTypes) {
    if (!accepts(Operator::kMax, dtype) || dtype == DType::kBool) continue;
    EXPECT_TRUE(
        segments_give({Operator::kSegmentMax, {3, 9, 9, 9}, {0, 0, 0, 0}}, dtype, {9}, {1}));
  }
  // Workers share this segment, and each finds a 9.
  const Numbers values = repeated({{3, 700}, {9, 3000}});
  EXPECT_TRUE(segments_give({Operator::kSparseMax, values, Numbers(values.size(), 0)}, DType::kInt8,
                            {9}, {700}));
}

TEST(KnownCases, AnElementOfDataThatAttainsTheResultHasNoPosition) {
  for (const Operator op : {Operator::kMax, Operator::kScatterElements}) {
    const Numbers indices = {0, 1, 2, 2, 3};
    Call call = scatter_call(op, float32s({5, 5, 5, kNan, 5}),
                             is_nd(op) ? index_column(indices) : int64s(indices),
                             float32s({4, 5, 6, 6, kNan}));
    call.reduce = Reduce::kMax;
    call.return_arg = true;
    EXPECT_TRUE(gives(call, {float32s({5, 5, 6, kNan, 5}), int64s({-1, -1, 2, -1, -1})}));
  }
}

TEST(KnownCases, AnEmptyProductIsOne) {
  for (const DType dtype : {DType::kInt16, DType::kBFloat16, DType::kFloat64}) {
    EXPECT_TRUE(segments_give({Operator::kSegmentProd, {2, 0, 3}, {2, 1, 2}, 3}, dtype, {1, 0, 6}));
  }
}

TEST(KnownCases, SoftmaxAndLogSumExpOfInfinitiesAndNan) {
  const Numbers values = {-kInfinity, 3, -kInfinity, -kInfinity, 1, kInfinity, kNan, 1, 8};
  const Numbers ids = {0, 0, 1, 1, 3, 3, 4, 4, -1};
  for (const DType dtype : kFloatDTypes) {
    EXPECT_TRUE(segments_give({Operator::kLogSumExp, values, ids, 5}, dtype,
                              {3, -kInfinity, -kInfinity, kInfinity, kNan}));
    EXPECT_TRUE(segments_give({Operator::kSoftmax, values, ids, 5}, dtype,
                              {0, 1, 0, 0, kNan, kNan, kNan, kNan, 0}));
  }
}

TEST(KnownCases, SoftmaxNeitherOverflowsNorVanishes) {
  for (const DType dtype : kFloatDTypes) {
    EXPECT_TRUE(segments_give(
        {Operator::kSoftmax, {8192, -8192, 8192, -8192, -8192, -8192}, {0, 1, 0, 1, 1, 1}, 2},
        dtype, {0.5, 0.25, 0.5, 0.25, 0.25, 0.25}));
  }
  const Numbers found =
      numbers(segment_logsumexp(Array::of(DType::kFloat64, {1000, 1001}), int64s({0, 0})));
  EXPECT_DOUBLE_EQ(found.at(0), 1001 + std::log1p(std::exp(-1.0)));
}

TEST(KnownCases, ADotProductAddsInto32Partials) {
  // The ones meet each other in partial 1, and then count. Those of columns 16 and 8 are lost.
  Numbers row(70, 0);
  row[0] = 0x1p24;
  row[8] = row[16] = row[1] = row[65] = 1;
  const Call call = {.op = Operator::kGatherDot,
                     .data = Array::of(DType::kFloat32, {1, 70}, row),
                     .indices = int64s({0, 1}),
                     .updates = Array::full(DType::kFloat32, {1, 70}, 1),
                     .segment_ids = int64s({0, 0}),
                     .bounds = Bounds::kDrop};
  EXPECT_TRUE(gives(call, float32s({0x1p24 + 2, 0})));
  EXPECT_EQ(numbers(reference(call)), (Numbers{0x1p24 + 2, 0}));
}

TEST(KnownCases, ElementOperatorsFollowEachElementsOwnIndex) {
  const auto matrix = [](DType dtype, const Numbers& values) {
    return Array::of(dtype, {2, std::ssize(values) / 2}, values);
  };
  Call call =
      scatter_call(Operator::kScatterElements, matrix(DType::kInt32, {1, 2, 3, 4, 5, 6}),
                   matrix(DType::kInt64, {2, 2, 0, -2}), matrix(DType::kInt32, {20, 10, 0, 30}));
  call.axis = 1;
  call.bounds = Bounds::kWrap;
  EXPECT_TRUE(gives(call, matrix(DType::kInt32, {1, 2, 33, 4, 35, 6})));
  call.op = Operator::kGatherElements;
  EXPECT_TRUE(gives(call, matrix(DType::kInt32, {3, 3, 4, 5})));
  call.op = Operator::kScatterElements;
  call.reduce = Reduce::kMax;
  call.return_arg = true;
  EXPECT_TRUE(gives(call, {matrix(DType::kInt32, {1, 2, 20, 4, 30, 6}),
                           matrix(DType::kInt64, {-1, -1, 0, -1, 1, -1})}));
}

}  // namespace
}  // namespace strew::test
