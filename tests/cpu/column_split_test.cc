// A column split must offset the output as well as the updates, or all blocks land on the first.
#include "support/check.h"

namespace strew::test {
namespace {

struct ColumnSplitShape {
  int workers;
  std::int64_t entries;
  std::int64_t rows;
  std::int64_t columns;
};

// Either columns > 128 * workers, or entries < workers / 2.
constexpr std::array<ColumnSplitShape, 18> kColumnSplitShapes = {{{2, 1, 1, 257},
                                                                  {2, 40, 7, 257},
                                                                  {2, 300, 1, 300},
                                                                  {2, 9, 30, 4097},
                                                                  {3, 5, 5, 385},
                                                                  {3, 17, 2, 1000},
                                                                  {4, 1, 3, 256},
                                                                  {4, 33, 12, 513},
                                                                  {5, 8, 8, 641},
                                                                  {7, 2, 4, 500},
                                                                  {7, 20, 6, 897},
                                                                  {7, 3, 2, 10'000},
                                                                  {8, 3, 9, 1024},
                                                                  {16, 7, 3, 333},
                                                                  {48, 4, 2, 6145},
                                                                  {64, 31, 10, 200},
                                                                  {64, 2, 2, 8193},
                                                                  {256, 3, 1, 32'769}}};

TEST(ColumnSplit, EachBlockLandsOnItsOwnColumns) {
  Random random(0);
  for (const auto& [workers, entries, rows, columns] : kColumnSplitShapes) {
    for (const Operator op : {Operator::kAdd, Operator::kMax, Operator::kMin, Operator::kUpdate}) {
      const Case recipe = {.op = op,
                           .dtype = random.pick({DType::kFloat32, DType::kFloat16, DType::kInt32}),
                           .entries = entries,
                           .rows = rows,
                           .columns = columns,
                           .destination = random.up_to(Destination::kInPlace),
                           .seed = random.bits()};
      const Setting shuffled = {.rules = Rules::kPublished, .workers = workers};
      const Plan plan = plan_of(build(recipe), shuffled.context());
      ASSERT_EQ(plan.strategy, Strategy::kSplitByColumn) << to_string(recipe);
      ASSERT_GT(plan.column_parts, 1) << to_string(recipe);

      // Blocks that collide also race, so real threads get several tries.
      std::vector<Setting> settings(
          4, {.rules = Rules::kPublished, .workers = workers, .openmp = true});
      settings.push_back(shuffled);
      EXPECT_TRUE(is_right(recipe, settings));
    }
  }
}

}  // namespace
}  // namespace strew::test
