// Any plan's tiles cover entries x rows x columns exactly once.
#include "support/check.h"
#include "support/cover.h"

namespace strew::test {
namespace {

bool lies_within(Range range, std::int64_t end) {
  return 0 <= range.begin && range.begin <= range.end && range.end <= end;
}

bool meet(Range a, Range b) { return std::max(a.begin, b.begin) < std::min(a.end, b.end); }

/// Tiles that lie within the work, are disjoint and add up to its volume cover it exactly once.
std::string cover_fault(const Plan& plan) {
  std::int64_t volume = 0;
  for (const Tile& tile : plan.tiles) {
    if (tile.worker < 0 || tile.worker >= plan.workers) return "a tile has no worker";
    if (!lies_within(tile.entries, plan.entries) || !lies_within(tile.rows, plan.rows) ||
        !lies_within(tile.columns, plan.columns)) {
      return "a tile lies outside the work";
    }
    for (const Tile* other = plan.tiles.data(); other != &tile; ++other) {
      if (meet(tile.entries, other->entries) && meet(tile.rows, other->rows) &&
          meet(tile.columns, other->columns)) {
        return "two tiles overlap";
      }
    }
    volume += tile.entries.size() * tile.rows.size() * tile.columns.size();
  }
  return volume == plan.entries * plan.rows * plan.columns ? "" : "the tiles leave a gap";
}

TEST(Tiles, TheCheckFindsGapsAndOverlaps) {
  Plan plan;
  plan.workers = 2;
  plan.entries = 4;
  plan.rows = 1;
  plan.columns = 6;
  plan.tiles = {{0, {0, 4}, {0, 1}, {0, 3}}, {1, {0, 4}, {0, 1}, {3, 6}}};
  EXPECT_EQ(cover_fault(plan), "");
  plan.tiles[1].columns = {0, 3};
  EXPECT_EQ(cover_fault(plan), "two tiles overlap");
  plan.tiles[1].columns = {4, 6};
  EXPECT_EQ(cover_fault(plan), "the tiles leave a gap");
}

TEST(Tiles, CoverTheWorkExactlyOnceOnAnyMachine) {
  Random random(0);
  for (int seed = 0; seed < rounds(1024, 16'384); ++seed) {
    const Case recipe = random_case(seed, seed % 16 == 0 ? 300'000 : 5000);
    const Call call = build(recipe);
    const Machine machine = {.cores = seed % 2 == 0 ? 1 + seed / 2 % 256 : random.between(1, 12),
                             .l1_bytes = random.log_uniform(1 << 17),
                             .l2_bytes = random.log_uniform(1 << 22),
                             .l3_bytes = random.log_uniform(1 << 28),
                             .vector_bytes = random.pick({16, 32, 64})};
    const ReadyCall ready(call);
    for (const Setting& setting : every_planning(machine.cores)) {
      const Plan plan =
          explain([&](const Context& context) { ready.invoke(context); },
                  {.machine = &machine, .rules = setting.rules, .strategy = setting.strategy});
      const auto describe = [&] { return to_string(plan) + "\n" + to_string(recipe); };
      ASSERT_EQ(cover_fault(plan), "") << describe();
      ASSERT_TRUE(1 <= plan.workers && plan.workers <= machine.cores) << describe();
      ASSERT_TRUE(plan.entries == recipe.entries || is_elementwise(call.op)) << describe();
      ASSERT_NE(plan.strategy, Strategy::kAuto) << describe();
      ASSERT_NE(plan.rule, "") << describe();
    }
  }
}

}  // namespace
}  // namespace strew::test
