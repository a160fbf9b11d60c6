// The sorts. A float sum shows any entry that is out of order.
#include "cuda/on_device.h"
#include "support/cover.h"

namespace strew::test {
namespace {

const std::vector<GpuSetting> kEverySort = {{Strategy::kSplitByIndex, Scale::kUsual},
                                            {Strategy::kSplitByIndex, Scale::kLarge},
                                            {Strategy::kSplitByIndex, Scale::kHuge}};

TEST(GpuSort, IsStableAroundTheSizesOfTiles) {
  Random random(0);
  for (const std::int64_t tiles : {1, 2, 4, 8, 36, 73}) {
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

TEST(GpuSort, NoticesOneStepDownAtAnyBorder) {
  constexpr int kEntries = 80'000;
  const Call call =
      build({.op = Operator::kSparseSum, .entries = kEntries, .rows = 2, .columns = 1});
  for (const int border : {1, 32, 256, 2048, 4096, 8192, kEntries - 1}) {
    const std::span<std::int64_t> ids = call.segment_ids->values<std::int64_t>();
    for (int entry = 0; entry < kEntries; ++entry) ids[entry] = entry < border ? 1 : 0;
    ASSERT_TRUE(is_right_on_device(Trial(call), {{}})) << border;
  }
}

using GpuLargeSort = testing::TestWithParam<int>;
INSTANTIATE_TEST_SUITE_P(Shard, GpuLargeSort, testing::Range(0, 4));

TEST_P(GpuLargeSort, IsStableForAnyCountKeyWidthAndOrder) {
  // An H100 gives a team a second tile only past a million entries.
  const int most_thousands = rounds(200, 3000);
  Random random(GetParam());
  for (int round = 0; round < rounds(4, 12); ++round) {
    ASSERT_TRUE(is_right_on_device({.op = random.pick({Operator::kAdd, Operator::kSparseSum}),
                                    .entries = 1 + random.below(1000 * most_thousands),
                                    .rows = random.log_uniform(600'000),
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
