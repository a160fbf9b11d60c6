// The published planning rules, on both sides of each of their numbers.
#include <algorithm>

#include "support/check.h"

namespace strew::test {
namespace {

constexpr std::int64_t kKiB = 1024;

/// Of the kind that the rules were published for: fast memory, and then main memory.
Machine accelerator(int cores, std::int64_t fast_bytes) {
  return {.cores = cores, .l1_bytes = fast_bytes, .l2_bytes = fast_bytes, .l3_bytes = fast_bytes};
}

/// One byte to an element, so that a width is also a size.
struct Segments {
  int cores;
  std::int64_t entries;
  std::int64_t segments;
  std::int64_t row_bytes;
  std::int64_t table_rows = 2;
  std::int64_t fast_bytes = 1;

  Call call() const {
    return build({.op = Operator::kSparseSum,
                  .dtype = DType::kUInt8,
                  .entries = entries,
                  .rows = segments,
                  .columns = row_bytes,
                  .source_rows = table_rows,
                  .spread = Spread::kDistinct,
                  .order = Order::kSorted});
  }
  Plan plan() const {
    const Machine machine = accelerator(cores, fast_bytes);
    return plan_of(call(), {.machine = &machine, .rules = Rules::kPublished});
  }
  /// Row parts, then column parts.
  std::pair<int, int> grid() const {
    const Plan chosen = plan();
    EXPECT_EQ(chosen.strategy, Strategy::kGrid);
    return {chosen.row_parts, chosen.column_parts};
  }
};

Plan scatter_plan(int cores, std::int64_t entries, std::int64_t columns,
                  DType dtype = DType::kFloat32, Spread spread = Spread::kUniform) {
  return plan_of(build({.dtype = dtype, .entries = entries, .columns = columns, .spread = spread}),
                 {.workers = cores, .rules = Rules::kPublished});
}

TEST(PublishedFullLoad, NeedsTheTableToFitFastMemory) {
  Segments shape = {
      .cores = 4, .entries = 4000, .segments = 50, .row_bytes = 64, .table_rows = 100};
  shape.fast_bytes = 6400;
  const Plan plan = shape.plan();
  EXPECT_EQ(plan.strategy, Strategy::kFullLoad);
  ASSERT_EQ(plan.tiles.size(), 4);
  for (const Tile& tile : plan.tiles) {
    EXPECT_EQ(tile.entries.size(), 1000);
    EXPECT_EQ(tile.columns.size(), 64);
  }
  shape.fast_bytes = 6399;
  EXPECT_EQ(shape.plan().strategy, Strategy::kGrid);
}

TEST(PublishedFullLoad, AllowsFivePercentMoreRowsThanAWorkerHasIndices) {
  for (const auto& [cores, entries, most_rows] :
       {std::tuple{4, 400, 105}, {1, 19, 19}, {1, 20, 21}, {64, 64'000, 1050}, {7, 1000, 150}}) {
    Segments shape = {cores, entries, 10, 8, most_rows, 1024 * kKiB};
    EXPECT_EQ(shape.plan().strategy, Strategy::kFullLoad) << cores << " cores";
    ++shape.table_rows;
    EXPECT_EQ(shape.plan().strategy, Strategy::kGrid) << cores << " cores";
  }
}

TEST(PublishedGrid, TheColumnFloorGoesByMeanSegmentLength) {
  // 160 entries in so many segments have a mean length of 8, just under 8, 2, and so on.
  for (const auto& [segments, floor] : {std::pair{1, 4 * kKiB},
                                        {20, 4 * kKiB},
                                        {21, 8 * kKiB},
                                        {80, 8 * kKiB},
                                        {81, 9 * kKiB},
                                        {160, 9 * kKiB},
                                        {161, 10 * kKiB}}) {
    EXPECT_EQ((Segments{2, 160, segments, 2 * floor}.grid()), std::pair(1, 2)) << segments;
    EXPECT_EQ((Segments{2, 160, segments, 2 * floor - 1}.grid()), std::pair(2, 1)) << segments;
  }
}

TEST(PublishedGrid, HasTheFewestRowPartsThatTheFloorAllows) {
  for (const auto& [cores, blocks, row_parts] : {std::tuple{12, 1, 12},
                                                 {12, 2, 6},
                                                 {12, 3, 4},
                                                 {12, 5, 3},
                                                 {12, 11, 2},
                                                 {12, 12, 1},
                                                 {12, 40, 1},
                                                 {7, 6, 7},
                                                 {7, 7, 1},
                                                 {64, 20, 4}}) {
    const Segments shape = {cores, 800, 10, blocks * 4 * kKiB + 100};
    EXPECT_EQ(shape.grid(), std::pair(row_parts, cores / row_parts)) << blocks << " blocks";
    for (const Tile& tile : shape.plan().tiles) EXPECT_GE(tile.columns.size(), 4 * kKiB);
  }
}

TEST(PublishedGrid, KeepsARowBelowTheFloorWhole) {
  EXPECT_EQ((Segments{8, 800, 10, 100}.grid()), std::pair(8, 1));
}

TEST(PublishedHalving, AppliesOnceWhenAPartHasUnderFiveEntries) {
  for (const auto& [cores, entries, workers] : {std::tuple{8, 33, 8},
                                                {8, 32, 4},
                                                {8, 5, 4},
                                                {7, 28, 3},
                                                {3, 5, 1},
                                                {2, 9, 2},
                                                {2, 8, 1},
                                                {64, 40, 32},
                                                {4, 4, 4}}) {
    EXPECT_EQ((Segments{cores, entries, 2, 100}.plan().workers), workers)
        << entries << " entries on " << cores << " cores";
  }
}

TEST(PublishedHalving, ChoosesTheGridAgain) {
  // Twelve workers would make 4 x 3; six make 2 x 3.
  EXPECT_EQ((Segments{12, 16, 1, 12 * kKiB}.grid()), std::pair(2, 3));
  // Cuts across the columns leave a part all its entries.
  EXPECT_EQ((Segments{12, 8, 1, 48 * kKiB}.grid()), std::pair(1, 12));
}

// Halving one worker must not leave none, or no grid to choose from. Two things prevent it: the
// rule needs five entries, and the count stops at 1. Without them this test divides by zero.
TEST(PublishedHalving, LeavesOneCoreItsWorker) {
  for (std::int64_t entries = 0; entries <= 12; ++entries) {
    for (const std::int64_t row_bytes : {std::int64_t{1}, std::int64_t{100}, 20 * kKiB}) {
      for (const int cores : {1, 2, 3}) {
        const Segments shape = {cores, entries, 3, row_bytes};
        const Plan plan = shape.plan();
        ASSERT_GE(plan.workers, 1) << plan;
        ASSERT_GE(plan.row_parts * plan.column_parts, 1) << plan;
        if (cores == 1) {
          ASSERT_EQ(plan.workers, 1) << plan;
        }
        ASSERT_TRUE(
            is_right(Trial(shape.call()),
                     {{.rules = Rules::kPublished, .workers = cores, .caches = Caches::kTiny}}));
      }
    }
  }
}

TEST(PublishedGrid, SharesOutALongSegment) {
  const Plan plan = Segments{4, 4096, 1, 100}.plan();
  ASSERT_EQ(plan.tiles.size(), 4);
  for (const Tile& tile : plan.tiles) EXPECT_EQ(tile.entries.size(), 1024);
}

TEST(PublishedScatter, SplitsByColumnPast128ElementsPerCore) {
  for (const DType dtype : {DType::kInt8, DType::kFloat32, DType::kFloat64}) {
    for (const int cores : {1, 2, 7, 64}) {
      EXPECT_EQ(scatter_plan(cores, 40, 128 * cores, dtype).strategy, Strategy::kSplitByIndex);
      const Plan plan = scatter_plan(cores, 40, 128 * cores + 1, dtype);
      EXPECT_EQ(plan.strategy, Strategy::kSplitByColumn);
      EXPECT_EQ(plan.column_parts, cores);
      for (const Tile& tile : plan.tiles) EXPECT_EQ(tile.entries, (Range{0, 40}));
    }
  }
}

TEST(PublishedScatter, SplitsByColumnWithFewerIndicesThanHalfTheCores) {
  for (const int cores : {4, 8, 64, 256}) {
    EXPECT_EQ(scatter_plan(cores, cores / 2 - 1, 100).strategy, Strategy::kSplitByColumn);
    EXPECT_EQ(scatter_plan(cores, cores / 2, 100).strategy, Strategy::kSplitByIndex);
  }
}

TEST(PublishedScatter, SortsAndGivesEachWorkerAnEqualShareOfIndices) {
  for (const Spread spread : {Spread::kUniform, Spread::kHot}) {
    const Plan plan = scatter_plan(7, 7 * 1024, 4, DType::kFloat32, spread);
    EXPECT_TRUE(plan.sorts);
    ASSERT_EQ(plan.tiles.size(), 7);
    for (const Tile& tile : plan.tiles) {
      EXPECT_EQ(tile.entries.size(), 1024);
      EXPECT_EQ(tile.columns, (Range{0, 4}));
    }
  }
}

TEST(PublishedScatter, MovesRowsOver4KiBOneAtATimePast64IndicesPerCore) {
  constexpr int kCores = 16;
  const auto rule = [](std::int64_t entries, std::int64_t floats) {
    return scatter_plan(kCores, entries, floats).rule;
  };
  EXPECT_EQ(rule(64 * kCores + 1, 1025), "split by index: large rows move one at a time");
  EXPECT_EQ(rule(64 * kCores, 1025), "split by index: rows move in batches");
  EXPECT_EQ(rule(64 * kCores + 1, 1024), "split by index: rows move in batches");
  EXPECT_TRUE(is_right({.entries = 64 * kCores + 1, .columns = 1025},
                       {{.rules = Rules::kPublished, .workers = kCores}}));
}

}  // namespace
}  // namespace strew::test
