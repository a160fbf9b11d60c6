// Sizes on both sides of each vector, block, key width and published threshold.
#include "support/check.h"
#include "support/cover.h"
#include "support/elements.h"

namespace strew::test {
namespace {

std::vector<std::int64_t> around(std::initializer_list<std::int64_t> edges) {
  std::vector<std::int64_t> sizes;
  for (const std::int64_t edge : edges) sizes.insert(sizes.end(), {edge - 1, edge, edge + 1});
  return sizes;
}

class Boundaries : public testing::TestWithParam<Operator> {
 protected:
  /// A contiguous case of this operator, whose sizes the test sets.
  Case draw() {
    Case recipe = random_case(random.bits());
    recipe.op = GetParam();
    recipe.layouts = {};
    recipe.overlap = Overlap::kNone;
    recipe.scalar_updates = false;
    recipe.source_rows = 23;
    recipe.depth = std::max(recipe.depth, 1);
    return with_random_options(recipe);
  }

  Random random{static_cast<std::uint64_t>(GetParam())};
};
INSTANTIATE_TEST_SUITE_P(Each, Boundaries, testing::ValuesIn(kAllOperators), kByName);

TEST_P(Boundaries, RowWidthsAroundEveryVector) {
  std::vector<std::int64_t> widths = around({48, 64, 96, 128, 192, 256, 512});
  for (int width = 1; width <= 33; ++width) widths.push_back(width);
  for (const DType dtype : kAllDTypes) {
    if (!accepts(GetParam(), dtype)) continue;
    for (const std::int64_t width : widths) {
      Case recipe = draw();
      recipe.dtype = dtype;
      recipe.entries = 21;
      recipe.rows = 6;
      recipe.columns = width;
      std::vector<Setting> settings;
      for (const Isa isa : available_isas()) {
        std::vector<Setting> plannings = every_planning(random.between(1, 3));
        if (!is_full_run()) plannings = {random.pick(plannings)};
        for (Setting& setting : plannings) setting.isa = isa;
        settings.insert(settings.end(), plannings.begin(), plannings.end());
      }
      ASSERT_TRUE(is_right(recipe, settings));
    }
  }
}

TEST_P(Boundaries, WideRows) {
  for (const std::int64_t width : around({1024, 2048, 2304, 2560, 4096, 8192, 16'384, 65'536})) {
    for (int round = 0; round < rounds(1, 8); ++round) {
      Case recipe = draw();
      recipe.entries = random.between(1, 9);
      recipe.rows = recipe.source_rows = 3;
      recipe.columns = width;
      ASSERT_TRUE(is_right(recipe, 4));
    }
  }
}

TEST_P(Boundaries, EntryCountsAroundEveryVectorAndBlock) {
  std::vector<std::int64_t> counts = around({32, 64, 128, 256, 512, 1024, 2048, 4096, 6144});
  for (int count = 1; count <= 17; ++count) counts.push_back(count);
  for (const std::int64_t count : counts) {
    for (int round = 0; round < rounds(3, 30); ++round) {
      Case recipe = draw();
      recipe.entries = count;
      recipe.columns = random.pick({1, 1, 2, 3, 4, 9});
      ASSERT_TRUE(is_right(recipe, 4));
    }
  }
}

TEST_P(Boundaries, TableHeightsAroundEveryKeyWidth) {
  for (int bits = 1; bits <= rounds(17, 23); ++bits) {
    for (const std::int64_t rows : around({std::int64_t{1} << bits})) {
      Case recipe = draw();
      recipe.entries = 600;
      recipe.rows = rows;
      recipe.columns = bits > 12 ? 1 : 2;
      std::vector<Setting> settings = random_settings(2, random);
      settings.push_back({.rules = Rules::kPublished, .workers = 3});
      ASSERT_TRUE(is_right(recipe, settings));
    }
  }
}

TEST_P(Boundaries, PublishedThresholds) {
  for (const int workers : {1, 2, 3, 7}) {
    for (const std::int64_t entries : around({workers / 2 + 1, 5 * workers, 64 * workers})) {
      for (const std::int64_t columns : around({128 * workers, 1024})) {
        if (!is_full_run() && !random.one_in(8)) continue;
        Case recipe = draw();
        recipe.entries = entries;
        recipe.rows = random.between(1, 40);
        recipe.columns = columns;
        recipe.source_rows = entries / workers + random.between(1, 3);
        ASSERT_TRUE(is_right(recipe, {{.rules = Rules::kPublished, .workers = workers}}));
      }
    }
  }
}

TEST_P(Boundaries, ZeroSizes) {
  for (int round = 0; round < rounds(4, 40); ++round) {
    for (int zeros = 1; zeros < 16; ++zeros) {
      Case recipe = draw();
      recipe.entries = (zeros & 1) != 0 ? 0 : 300;
      recipe.rows = (zeros & 2) != 0 ? 0 : 6;
      recipe.columns = (zeros & 4) != 0 ? 0 : 6;
      recipe.source_rows = (zeros & 8) != 0 ? 0 : 6;
      ASSERT_TRUE(is_right(recipe, 8));
    }
  }
}

}  // namespace
}  // namespace strew::test
