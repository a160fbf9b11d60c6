// What the GPU planner chooses for calls that are only described, and the scratch that it takes.
#include "cuda/kernels/slabs.h"
#include "cuda/on_device.h"
#include "plan/gpu_plan.h"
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
Plan plan_for(Operator op, DType dtype, Sizes sizes, bool return_arg = false) {
  const auto [entries, rows, columns, source_rows] = sizes;
  const Call call = {.op = op,
                     .data = Array(dtype, {0}),
                     .indices = Array(DType::kInt64, {1}),
                     .updates = Array(dtype, {2}),
                     .segment_ids = Array(DType::kInt64, {3}),
                     .shape = {rows, columns},
                     .num_segments = rows,
                     .bounds = Bounds::kDrop,
                     .return_arg = return_arg};
  const std::vector<Dims> shapes = {{is_sparse(op)    ? source_rows
                                     : is_segment(op) ? entries
                                                      : rows,
                                     columns},
                                    is_elementwise(op) ? Dims{entries, columns}
                                    : is_nd(op)        ? Dims{entries, 1}
                                                       : Dims{entries},
                                    {entries, columns},
                                    {entries}};
  const auto describe = [&](const Array& array) {
    return View(reinterpret_cast<void*>(256), array.dtype(), shapes[array.size()], kGpu);
  };
  return explain([&](const Context& context) { invoke(call, context, describe); });
}

TEST(GpuPlan, ASmallSumNeedsNoSortAndNoScratch) {
  for (const Operator op : {Operator::kAdd, Operator::kUpdate, Operator::kSparseMean}) {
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
  EXPECT_FALSE(plan_for(Operator::kSegmentMin, DType::kFloat32, kSizes).sorts);
}

TEST(GpuPlan, OnlyASmallBusyTableIsLoadedWhole) {
  const auto strategy = [](std::int64_t source_rows) {
    return plan_for(Operator::kSparseSum, DType::kFloat32, {10'000'000, 10'000, 32, source_rows})
        .strategy;
  };
  EXPECT_EQ(strategy(300), Strategy::kFullLoad);
  EXPECT_EQ(strategy(300'000), Strategy::kGrid);
}

TEST(GpuPlan, NeighbouringThreadsReadNeighbouringMemoryAlongAnyAxis) {
  const Dims shape = {32, 48, 64};
  const ConstView data(nullptr, DType::kFloat32, shape, kGpu);
  for (int axis = 0; axis < shape.size(); ++axis) {
    Problem problem;
    problem.family = Family::kSegment;
    problem.entries = problem.rows = shape[axis];
    problem.columns = data.size() / shape[axis];
    problem.source.rows.append(data, {axis, axis + 1});
    problem.source.columns.append(data, {0, axis});
    problem.source.columns.append(data, {axis + 1, shape.size()});
    problem.out = problem.source;
    const plan::GpuPlan plan = plan::plan_gpu(problem, {}, {}, Strategy::kGrid);
    const int lanes = plan.block_bytes / 4;
    EXPECT_EQ(lanes, axis == 2 ? 1 : 4);

    // With an entry for each row, the threads then go through the array from end to end.
    const cuda::Slabs slabs = {problem.columns / lanes, plan.slab_blocks};
    ASSERT_EQ(slabs.threads(problem.rows), data.size() / lanes);
    for (std::int64_t thread = 0; thread < slabs.threads(problem.rows); ++thread) {
      const cuda::Slabs::Place place = slabs.place(thread, problem.rows);
      ASSERT_EQ(problem.source.rows.offset(place.item) +
                    problem.source.columns.offset(place.block * lanes),
                thread * plan.block_bytes);
    }
  }
}

TEST(GpuPlan, ScratchStaysInProportionToTheEntries) {
  Random random(0);
  for (int round = 0; round < 50'000; ++round) {
    const Operator op = random.pick(kAllOperators);
    const DType dtype = random.pick(kAllDTypes);
    if (!accepts(op, dtype)) continue;
    const std::int64_t columns = random.log_uniform(100'000);
    const std::int64_t indices_per_row = is_elementwise(op) ? columns : 1;
    const Sizes sizes = {random.log_uniform(4'000'000'000 / indices_per_row),
                         random.log_uniform(100'000'000'000), columns,
                         random.log_uniform(100'000'000'000)};
    const bool return_arg = has_positions(reduction_of(op, Reduce::kAdd)) && random.one_in(2);
    const double folded = static_cast<double>(sizes.entries * sizes.columns * item_size(dtype));
    ASSERT_LE(plan_for(op, dtype, sizes, return_arg).scratch_bytes,
              32 * sizes.entries * indices_per_row + folded / 50 + (64 << 20))
        << name(op) << ' ' << name(dtype) << ' ' << sizes.entries << " entries, " << sizes.rows
        << " x " << sizes.columns;
  }
}

}  // namespace
}  // namespace strew::test
