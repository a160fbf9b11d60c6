// The layouts that have copying code of their own, at sizes around its vectors, bands and strips.
#include "support/check.h"
#include "support/cover.h"
#include "support/elements.h"

namespace strew::test {
namespace {

constexpr std::array kEachItemSize = {DType::kUInt8, DType::kFloat16, DType::kFloat32,
                                      DType::kInt64, DType::kComplex128};

class Strides : public testing::TestWithParam<DType> {
 protected:
  Case draw() {
    using enum Operator;
    return with_random_options(
        {.op = random.pick({kAdd, kMax, kUpdate, kScatterElements, kGatherNd, kGather, kGatherDot,
                            kSegmentSum, kSegmentMin, kSoftmax, kSparseSum, kSparseMean}),
         .dtype = GetParam(),
         .spread = random.pick({Spread::kUniform, Spread::kHot, Spread::kDistinct}),
         .order = random.up_to(Order::kSorted),
         .bounds = random.up_to(Bounds::kDrop),
         .strays = random.one_in(2),
         .destination = random.up_to(Destination::kInPlace),
         .seed = random.bits()});
  }

  /// The number of elements in so many bytes, and one more and one less.
  static std::vector<std::int64_t> elements_around(std::initializer_list<std::int64_t> edges) {
    std::vector<std::int64_t> counts;
    for (const std::int64_t bytes : edges) {
      const std::int64_t count = bytes / item_size(GetParam());
      counts.insert(counts.end(), {std::max<std::int64_t>(count - 1, 1), count, count + 1});
    }
    return counts;
  }

  Random random{static_cast<std::uint64_t>(GetParam())};
};
INSTANTIATE_TEST_SUITE_P(Each, Strides, testing::ValuesIn(kEachItemSize), kByName);

TEST_P(Strides, ColumnMajorArrays) {
  const auto either = [&] { return random.pick({Layout::kTransposed, Layout::kContiguous}); };
  std::vector<std::int64_t> sizes = elements_around({16, 64});
  sizes.insert(sizes.end(), {255, 256, 257, 530});
  for (const std::int64_t height : sizes) {
    for (const std::int64_t width : sizes) {
      if (height * width > 70'000) continue;
      for (int round = 0; round < rounds(2, 20); ++round) {
        Case recipe = draw();
        recipe.entries = recipe.rows = recipe.source_rows = height;
        recipe.columns = width;
        recipe.layouts = {.data = either(), .updates = either(), .out = either()};
        ASSERT_TRUE(is_right(recipe, 3));
      }
    }
  }
}

TEST_P(Strides, BroadcastAndAlternateColumnsOfEveryWidth) {
  for (const Layout layout : {Layout::kBroadcastColumns, Layout::kSpaced}) {
    for (std::int64_t width = 1; width <= 66; ++width) {
      for (int round = 0; round < rounds(2, 20); ++round) {
        Case recipe = draw();
        recipe.entries = random.pick({7, 300, 3000});
        recipe.columns = width;
        recipe.layouts = {.data = layout, .updates = layout};
        ASSERT_TRUE(is_right(recipe, 3));
      }
    }
  }
}

TEST_P(Strides, ATableThatIsReadManyTimesOver) {
  // It may be made dense first, and with tiny caches in several strips.
  for (const std::int64_t width : elements_around({64, 512, 1024, 1600})) {
    for (int round = 0; round < rounds(2, 20); ++round) {
      Case recipe = draw();
      if (is_scatter(recipe.op)) recipe.op = Operator::kSparseSqrtn;
      recipe.entries = random.pick({200, 900});
      recipe.rows = random.pick({2, 40});
      recipe.source_rows = 17;
      recipe.columns = width;
      recipe.weights = random.up_to(Weights::kPerHead);
      recipe.layouts.data = random.pick({Layout::kTransposed, Layout::kSpaced, Layout::kReversed});
      ASSERT_TRUE(is_right(recipe, every_planning(random.between(1, 3), Caches::kTiny)));
    }
  }
}

TEST_P(Strides, AGatherIntoAnOutFarLargerThanTheCaches) {
  for (const std::int64_t width : elements_around({16, 64, 200, 4096, 24'576})) {
    for (const Layout layout : {Layout::kContiguous, Layout::kUnaligned, Layout::kPaddedRows}) {
      Case recipe = draw();
      recipe.op = Operator::kGatherNd;
      recipe.entries = 3 + 100'000 / (width * item_size(recipe.dtype));
      recipe.columns = width;
      recipe.destination = Destination::kOut;
      recipe.layouts.out = layout;
      std::vector<Setting> settings = every_planning(random.between(1, 3), Caches::kTiny);
      for (Setting& setting : settings) setting.isa = random.pick(available_isas());
      ASSERT_TRUE(is_right(recipe, settings));
    }
  }
}

}  // namespace
}  // namespace strew::test
