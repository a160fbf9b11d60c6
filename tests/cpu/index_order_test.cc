// Sorted, hot and duplicate-free ids take shortcuts, and one odd entry must call each of them off.
#include "support/check.h"
#include "support/cover.h"

namespace strew::test {
namespace {

/// Every place in the first vectors, and those next to the ends of blocks and of workers' shares.
std::vector<std::int64_t> telling_places(std::int64_t entries, int workers) {
  std::vector<std::int64_t> edges = {2048, 4096, entries - 2};
  for (int worker = 1; worker < workers; ++worker) edges.push_back(entries * worker / workers);
  std::vector<std::int64_t> places;
  for (std::int64_t place = 1; place < 34; ++place) places.push_back(place);
  for (const std::int64_t edge : edges) places.insert(places.end(), {edge - 1, edge, edge + 1});
  return places;
}

class IndexOrder : public testing::TestWithParam<Operator> {
 protected:
  static constexpr std::int64_t kEntries = 4500;

  /// A call whose rows rise by one every `repeats` entries, and those rows.
  static std::pair<Call, std::span<std::int64_t>> rising_call(DType dtype, int repeats) {
    const Call call = build(
        {.op = GetParam(),
         .dtype = dtype,
         .entries = kEntries,
         .rows = kEntries / repeats + 1,
         .columns = 2,
         .source_rows = 100,
         .destination = Destination::kInPlace,
         .positions = GetParam() == Operator::kSegmentMax ? Positions::kArgOut : Positions::kNone});
    const auto rows = (is_segment(call.op) ? call.segment_ids : call.indices)->values<int64_t>();
    for (std::int64_t entry = 0; entry < kEntries; ++entry) rows[entry] = 1 + entry / repeats;
    return {call, rows};
  }
};
INSTANTIATE_TEST_SUITE_P(Each, IndexOrder,
                         testing::Values(Operator::kAdd, Operator::kMax, Operator::kUpdate,
                                         Operator::kSegmentMax, Operator::kSoftmax,
                                         Operator::kSparseSum, Operator::kSparseMean),
                         kByName);

TEST_P(IndexOrder, EverySpreadAndOrder) {
  Random random(static_cast<int>(GetParam()));
  for (int spread = 0; spread <= static_cast<int>(Spread::kOneLongRow); ++spread) {
    for (const Order order : {Order::kShuffled, Order::kSorted, Order::kNearlySorted}) {
      for (int round = 0; round < rounds(1, 12); ++round) {
        const Case recipe = {
            .op = GetParam(),
            .dtype = random.pick({DType::kFloat32, DType::kBFloat16, DType::kInt8}),
            .entries = 9000,
            .rows = random.pick({20, 9000, 50'000}),
            .columns = random.pick({1, 3, 16}),
            .index_dtype = random.pick({DType::kInt32, DType::kInt64}),
            .id_dtype = random.pick({DType::kInt32, DType::kInt64}),
            .spread = static_cast<Spread>(spread),
            .order = order,
            .destination = random.up_to(Destination::kInPlace),
            .seed = random.bits()};
        ASSERT_TRUE(
            is_right(with_random_options(recipe), every_planning(random.pick(kWorkerCounts))));
      }
    }
  }
}

TEST_P(IndexOrder, OneIdOutOfPlace) {
  Random random(static_cast<int>(GetParam()));
  for (const int workers : {1, 2, 3, 7}) {
    const auto [call, rows] = rising_call(DType::kFloat32, 5);
    for (const std::int64_t place : telling_places(kEntries, workers)) {
      // The only descent is the one into `place`.
      const std::int64_t kept = std::exchange(rows[place], rows[place - 1] - 1);
      std::vector<Setting> settings = every_planning(workers, random.up_to(Caches::kTiny));
      for (Setting& setting : settings) setting.isa = random.pick(available_isas());
      ASSERT_TRUE(is_right(Trial(call), settings)) << "at " << place;
      rows[place] = kept;
    }
  }
}

TEST_P(IndexOrder, OneIdOutOfPlaceAnywhere) {
  Random random(static_cast<int>(GetParam()));
  const auto [call, rows] = rising_call(DType::kFloat32, 50);
  for (std::int64_t place = 1; place < kEntries; place += rounds(37, 1)) {
    const std::int64_t kept = std::exchange(rows[place], rows[place - 1] - 1);
    ASSERT_TRUE(is_right(Trial(call), random_settings(2, random))) << "at " << place;
    rows[place] = kept;
  }
}

TEST_P(IndexOrder, OneDuplicateAmongDistinctIds) {
  // A half type shows it: rounding between the two contributions changes the result.
  Random random(static_cast<int>(GetParam()));
  const auto [call, rows] = rising_call(DType::kBFloat16, 1);
  for (const std::int64_t place : telling_places(kEntries, 3)) {
    const std::int64_t twin = random.pick({place - 1, random.below(place)});
    const std::int64_t kept = std::exchange(rows[place], rows[twin]);
    ASSERT_TRUE(is_right(Trial(call), every_planning(3))) << "at " << place;
    rows[place] = kept;
  }
}

TEST_P(IndexOrder, SortedIdsWithDroppedEntriesAtEitherEnd) {
  auto [call, rows] = rising_call(DType::kFloat32, 300);
  call.bounds = Bounds::kDrop;
  for (const std::int64_t dropped : {1, 2048, 2250}) {
    std::fill_n(rows.begin(), dropped, -1);
    std::fill_n(rows.rbegin(), dropped, kEntries);
    for (const int workers : kWorkerCounts) {
      ASSERT_TRUE(is_right(Trial(call), every_planning(workers))) << dropped << " dropped";
    }
  }
}

TEST_P(IndexOrder, IdsThatAreSortedOnlyBeforeTheyWrap) {
  auto [call, rows] = rising_call(DType::kFloat32, 5);
  call.bounds = Bounds::kWrap;
  for (std::int64_t& row : rows) row -= 600;
  for (const int workers : kWorkerCounts) {
    ASSERT_TRUE(is_right(Trial(call), every_planning(workers)));
  }
}

}  // namespace
}  // namespace strew::test
