// What the GPU planner chooses for calls that are only described, and the scratch that it takes.
#include "cuda/on_device.h"
#include "support/elements.h"

namespace strew::test {
namespace {

struct Sizes {
  std::int64_t entries;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t source_rows = 0;
};

/// Under Bounds::kDrop a plan reads no array, so none need exist.
Plan plan_for(Operator op, DType dtype, Sizes sizes) {
  const auto [entries, rows, columns, source_rows] = sizes;
  const Call call = {.op = op,
                     .data = Array(dtype, {0}),
                     .indices = Array(DType::kInt64, {1}),
                     .updates = Array(dtype, {2}),
                     .segment_ids = Array(DType::kInt64, {3}),
                     .shape = {rows, columns},
                     .num_segments = rows,
                     .bounds = Bounds::kDrop};
  const std::vector<Dims> shapes = {{is_segment(op) ? source_rows : rows, columns},
                                    is_segment(op) ? Dims{entries} : Dims{entries, 1},
                                    {entries, columns},
                                    {entries}};
  const auto describe = [&](const Array& array) {
    return View(reinterpret_cast<void*>(256), array.dtype(), shapes[array.size()], kGpu);
  };
  return explain([&](const Context& context) { invoke(call, context, describe); });
}

TEST(GpuPlan, ASmallSumNeedsNoSortAndNoScratch) {
  for (const Operator op : {Operator::kAdd, Operator::kUpdate, Operator::kSegmentMean}) {
    const Plan plan = plan_for(op, DType::kFloat32, {200, 100, 16, 1000});
    EXPECT_EQ(plan.strategy, Strategy::kOwnedRows);
    EXPECT_EQ(plan.scratch_bytes, 0);
  }
}

TEST(GpuPlan, NarrowRowsAreSortedOnlyWhereOrderMatters) {
  constexpr Sizes kSizes = {5'000'000, 1'000'000, 1};
  EXPECT_TRUE(plan_for(Operator::kAdd, DType::kFloat32, kSizes).sorts);
  EXPECT_FALSE(plan_for(Operator::kAdd, DType::kInt32, kSizes).sorts);
  EXPECT_FALSE(plan_for(Operator::kMax, DType::kFloat32, kSizes).sorts);
  EXPECT_FALSE(plan_for(Operator::kUpdate, DType::kFloat32, kSizes).sorts);
}

TEST(GpuPlan, OnlyASmallBusyTableIsLoadedWhole) {
  const auto strategy = [](std::int64_t source_rows) {
    return plan_for(Operator::kSegmentSum, DType::kFloat32, {10'000'000, 10'000, 32, source_rows})
        .strategy;
  };
  EXPECT_EQ(strategy(300), Strategy::kFullLoad);
  EXPECT_EQ(strategy(300'000), Strategy::kGrid);
}

TEST(GpuPlan, ScratchStaysInProportionToTheEntries) {
  Random random(0);
  for (int round = 0; round < 50'000; ++round) {
    const Operator op = random.pick(kAllOperators);
    const DType dtype = random.pick(kAllDTypes);
    if (!accepts(op, dtype)) continue;
    const Sizes sizes = {random.log_uniform(4'000'000'000), random.log_uniform(100'000'000'000),
                         random.log_uniform(100'000), random.log_uniform(100'000'000'000)};
    const double folded = static_cast<double>(sizes.entries * sizes.columns * item_size(dtype));
    ASSERT_LE(plan_for(op, dtype, sizes).scratch_bytes,
              32 * sizes.entries + folded / 50 + (64 << 20))
        << name(op) << ' ' << name(dtype) << ' ' << sizes.entries << " entries, " << sizes.rows
        << " x " << sizes.columns;
  }
}

}  // namespace
}  // namespace strew::test
