// The sorts, which the host runner cannot run. A float sum shows any entry that is out of order.
#include "cuda/on_device.h"
#include "support/cover.h"

namespace strew::test {
namespace {

const std::vector<GpuSetting> kEverySort = {{Strategy::kSplitByIndex, Scale::kUsual},
                                            {Strategy::kSplitByIndex, Scale::kLarge},
                                            {Strategy::kSplitByIndex, Scale::kHuge}};

TEST(GpuSort, IsStableAroundTheSizesOfTiles) {
  Random random(0);
  for (const std::int64_t tiles : {1, 2, 4, 8, 17, 70}) {
    for (const int extra : {-1, 0, 1}) {
      ASSERT_TRUE(is_right_on_device({.entries = 1024 * tiles + extra,
                                      .rows = random.pick({1, 512, 513, 300'000}),
                                      .columns = 1,
                                      .spread = Spread::kZipf,
                                      .order = random.up_to(Order::kNearlySorted),
                                      .seed = random.bits()},
                                     kEverySort));
    }
  }
}

using GpuLargeSort = testing::TestWithParam<int>;
INSTANTIATE_TEST_SUITE_P(Shard, GpuLargeSort, testing::Range(0, 8));

TEST_P(GpuLargeSort, IsStableForAnyCountKeyWidthAndOrder) {
  Random random(GetParam());
  for (int round = 0; round < rounds(6, 30); ++round) {
    ASSERT_TRUE(is_right_on_device({.op = random.pick({Operator::kAdd, Operator::kSegmentSum}),
                                    .entries = 3000 * random.log_uniform(1000) + random.below(3000),
                                    .rows = random.log_uniform(2'000'000),
                                    .columns = random.between(1, 2),
                                    .source_rows = 1000,
                                    .spread = random.up_to(Spread::kOneLongRow),
                                    .order = random.up_to(Order::kNearlySorted),
                                    .bounds = random.up_to(Bounds::kDrop),
                                    .strays = true,
                                    .destination = Destination::kInPlace,
                                    .seed = random.bits()},
                                   kEverySort));
  }
}

}  // namespace
}  // namespace strew::test
