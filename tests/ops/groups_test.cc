// Groups by themselves. The matrices pass them to every operator.
#include "support/check.h"
#include "support/cover.h"
#include "support/elements.h"
#include "support/errors.h"
#include "support/guarded_scratch.h"
#include "support/pools.h"
#include "support/reference_indices.h"

namespace strew::test {
namespace {

using Doubles = std::vector<double>;

/// A sum by Groups of any form.
Case grouped_case(std::uint64_t seed, std::int64_t elements) {
  Case recipe = random_case(seed, elements);
  recipe.op = Operator::kSegmentSum;
  recipe.entries *= recipe.columns;
  recipe.columns = 1;
  recipe.overlap = Overlap::kNone;
  if (recipe.id_form == Form::kArray) recipe.id_form = Form::kIds;
  return recipe;
}

void expect_accessors(const Groups& groups, const PlainGroups& expected) {
  ASSERT_EQ(groups.shape(), expected.shape);
  ASSERT_EQ(groups.num_segments(), product(expected.shape));
  ASSERT_EQ(groups.size(), std::ssize(expected.ids));
  ASSERT_EQ(groups.device(), Device{});
  ASSERT_EQ(groups.ids().dtype(), DType::kInt32);
  ASSERT_TRUE(std::ranges::equal(groups.ids().values<std::int32_t>(), expected.ids));
  ASSERT_EQ(groups.keys().has_value(), expected.keys.has_value());
  if (expected.keys) {
    ASSERT_EQ(difference(*groups.keys(), *expected.keys), "");
  }
  const Array counts = Array::full(DType::kInt64, expected.shape, 0);
  const std::span<std::int64_t> tally = counts.values<std::int64_t>();
  for (const std::int64_t id : expected.ids) {
    if (id != kDropped) ++tally[id];
  }
  ASSERT_EQ(difference(groups.counts(), counts), "");
}

TEST(Groups, HoldWhatTheReferenceFindsAndCanBeRemadeFromIt) {
  Random random(0);
  for (int seed = 0; seed < rounds(600, 10'000) && !HasFailure(); ++seed) {
    const Case recipe = grouped_case(seed, seed % 32 == 0 ? 300'000 : 3000);
    SCOPED_TRACE(to_string(recipe));
    const Call call = build(recipe);
    const PlainGroups expected = reference_groups(*call.segment_ids, call.grouped_ids);
    ShuffledPool pool(seed);
    GuardedScratch scratch;
    Context context = random_settings(1, random)[0].context();
    context.pool = &pool;
    context.scratch = &scratch;
    const Groups groups = make_groups(*call.segment_ids, call.grouped_ids, context);
    EXPECT_TRUE(scratch.is_sound());
    expect_accessors(groups, expected);
    expect_accessors(Groups::from_parts(groups.ids(), groups.shape(), groups.keys()), expected);
    expect_accessors(groups.to({}), expected);
  }
}

TEST(Groups, ServeAnyWorkersAfterTheirSourceHasChanged) {
  Random random(1);
  for (int seed = 0; seed < rounds(100, 2000); ++seed) {
    const Case recipe = grouped_case(seed, 20'000);
    const Call call = build(recipe);
    const Answer expected = reference(call);
    ReadyCall ready(call, random_settings(1, random)[0].context());
    std::ranges::fill(call.segment_ids->storage(), std::byte{0x7f});
    // Only a copy of a copy is left.
    ready.id_groups = Groups(*std::exchange(ready.id_groups, std::nullopt));
    for (const Setting& setting : random_settings(4, random)) {
      ShuffledPool pool;
      Context context = setting.context();
      context.pool = &pool;
      ASSERT_EQ(difference(ready.invoke(context), expected), "") << to_string(recipe);
    }
  }
}

TEST(Groups, FromPartsOwnTheirKeys) {
  const Array keys = int64s({4, 9});
  const Groups groups = Groups::from_parts(int64s({1, -1, 0}), {2}, keys);
  std::ranges::fill(keys.storage(), std::byte{0});
  EXPECT_EQ(numbers(*groups.keys()), (Doubles{4, 9}));
}

TEST(Groups, SmallExamples) {
  const Groups compact(int64s({70, 5, -1, 70}), {.compact = true, .bounds = Bounds::kDrop});
  expect_accessors(compact, {{1, 0, -1, 1}, {2}, int64s({5, 70})});
  expect_accessors(Groups::from_offsets(int64s({0, 2, 2, 3})), {{0, 0, 2}, {3}});
  expect_accessors(Groups::from_offsets(int64s({0})), {{}, {0}});
  expect_accessors(Groups(int64s({})), {{}, {0}});
  expect_accessors(Groups(int64s({}), {.compact = true}), {{}, {0}, int64s({})});

  const Array coords = Array::of(DType::kInt8, {3, 2}, {1, -1, 0, 1, 1, 2});
  expect_accessors(Groups::from_coords(coords, {2, 3}, {.bounds = Bounds::kWrap}),
                   {{5, 1, 5}, {2, 3}});
  expect_accessors(Groups::from_coords(coords, {2, 3}, {.compact = true, .bounds = Bounds::kWrap}),
                   {{1, 0, 1}, {2}, Array::of(DType::kInt64, {2, 2}, {0, 1, 1, 2})});
}

TEST(Groups, OfNoCoordinatesHaveOneSegment) {
  const Groups groups = Groups::from_coords(Array(DType::kInt64, {3, 0}), {});
  expect_accessors(groups, {{0, 0, 0}, {}});
  EXPECT_EQ(
      difference(segment_sum(float32s({1, 2, 3}), groups), Array::full(DType::kFloat32, {}, 6)),
      "");
}

TEST(Groups, ThatAreCompactTakeCoordinatesOfAnyGrid) {
  constexpr double kSide = 1 << 20;
  const Array coords =
      Array::of(DType::kInt32, {3, 3}, {kSide - 1, 0, 7, 0, kSide - 1, 1, kSide - 1, 0, 7});
  expect_accessors(
      Groups::from_coords(coords, {1 << 20, 1 << 20, 1 << 20}, {.compact = true}),
      {{1, 0, 1}, {2}, Array::of(DType::kInt64, {2, 3}, {0, kSide - 1, 1, kSide - 1, 0, 7})});
}

TEST(Groups, KeepTheirOwnPolicyForBounds) {
  const Groups groups(int64s({0, 7, -1}), {.num_segments = 2, .bounds = Bounds::kDrop});
  EXPECT_EQ(numbers(segment_sum(float32s({1, 2, 4}), groups, {.bounds = Bounds::kWrap})),
            (Doubles{1, 0}));
  // Index 7 was dropped, though this table has such a row.
  EXPECT_EQ(numbers(gather(Array::full(DType::kFloat32, {9}, 5), groups, {.fill = 3})),
            (Doubles{5, 3, 3}));
}

TEST(Groups, ThatAreCompactGiveTheRowsOfTheDenseGradient) {
  // The gradient of a weighted sparse_segment_sum is that operator, with the two indices swapped.
  const Call call = build({.op = Operator::kSparseSum,
                           .entries = 3000,
                           .rows = 50'000,
                           .spread = Spread::kZipf,
                           .weights = Weights::kPerHead});
  const Groups rows(*call.segment_ids, {.compact = true});
  EXPECT_EQ(
      difference(sparse_segment_sum(*call.data, *call.indices, rows, {.weights = call.weights}),
                 gather(reference(call), *rows.keys())),
      "");
}

TEST(BadGroups, Ids) {
  const auto error = [](const Array& ids, const GroupsOptions& options) {
    return error_of([&] { make_groups(ids, {Form::kIds, options}); });
  };
  EXPECT_EQ(error(float32s({1}), {}),
            "TypeError: Groups: ids must be integers, but has dtype float32");
  EXPECT_EQ(error(index_column({1}), {}),
            "ValueError: Groups: ids has shape (1, 1), but must be 1-D");
  EXPECT_EQ(error(int64s({1}), {-1}),
            "ValueError: Groups: num_segments is -1, but must not be negative");
  EXPECT_EQ(error(int64s({1}), {.bounds = Bounds::kWrap}),
            "ValueError: Groups: bounds that wrap need num_segments, to know where the end is");
  for (const bool compact : {false, true}) {
    EXPECT_EQ(error(int64s({1, -1, 0}), {.compact = compact}),
              "IndexError: Groups: ids[1] is -1, but num_segments is 2");
    EXPECT_EQ(error(int64s({1, -3, 5}), {2, compact, Bounds::kWrap}),
              "IndexError: Groups: ids[1] is -3, but num_segments is 2");
  }
}

TEST(BadGroups, TheLowestBadIdIsNamedOnAnyWorkers) {
  const Call call =
      build({.op = Operator::kSegmentSum, .entries = 200'000, .rows = 900, .columns = 1});
  for (const std::int64_t place : {199'999, 150'000, 99'999, 3}) {
    call.segment_ids->values<std::int64_t>()[place] = 900;
    for (const int workers : kWorkerCounts) {
      ShuffledPool pool(workers);
      EXPECT_EQ(
          error_of([&] {
            make_groups(*call.segment_ids, {Form::kIds, {900, workers % 2 == 0}}, {workers, &pool});
          }),
          "IndexError: Groups: ids[" + std::to_string(place) + "] is 900, but num_segments is 900");
    }
  }
}

TEST(BadGroups, Offsets) {
  const auto error = [](const Array& offsets) {
    return error_of([&] { Groups::from_offsets(offsets); });
  };
  const std::string start = "ValueError: Groups.from_offsets: ";
  for (const DType dtype : kIntegerDTypes) {
    EXPECT_EQ(error(Array::of(dtype, {0, 9, 2})),
              start + "offsets[2] is 2, but offsets[1] is 9, and offsets must not decrease");
  }
  EXPECT_EQ(error(int64s({1, 2})), start + "offsets[0] is 1, but must be 0");
  EXPECT_EQ(error(int64s({})), start + "offsets is empty, but must start with 0");
  EXPECT_EQ(error(index_column({0})), start + "offsets has shape (1, 1), but must be 1-D");
  EXPECT_EQ(error(int64s({0, 0x1p62})),
            start + "the entries of shape (4611686018427387904,) is too large");
  EXPECT_EQ(error(int64s({0, 0x1p56})), "bad_alloc");
  EXPECT_TRUE(error(float32s({0})).starts_with("TypeError"));
}

TEST(BadGroups, Coordinates) {
  const Array coords = Array::of(DType::kInt64, {2, 2}, {1, 1, 0, 4});
  const auto error = [&](const Dims& shape, const GroupsOptions& options = {}) {
    return error_of([&] { Groups::from_coords(coords, shape, options); });
  };
  const std::string start = "ValueError: Groups.from_coords: ";
  EXPECT_EQ(error({2, 3}),
            "IndexError: Groups.from_coords: indices[1, 1] is 4, but axis 1 of shape has size 3");
  EXPECT_EQ(error({9}), start +
                            "indices has shape (2, 2), but its last axis needs a coordinate for "
                            "each axis of shape (9,)");
  EXPECT_EQ(error({9, 9}, {81}), start + "the shape takes the place of num_segments");
  EXPECT_EQ(error({9, -9}), start + "the grid would have shape (9, -9), with a negative size");
  EXPECT_EQ(error({INT64_MAX, 9}),
            start + "the grid of shape (9223372036854775807, 9) is too large");
}

TEST(BadGroups, Parts) {
  const auto error = [](const Array& keys) {
    return error_of([&] { Groups::from_parts(int64s({0}), {2}, keys); });
  };
  EXPECT_EQ(error(float32s({1, 2})),
            "TypeError: Groups.from_parts: keys has dtype float32, but must be int64");
  EXPECT_EQ(error(int64s({1})),
            "ValueError: Groups.from_parts: keys has shape (1,), but the segments have (2,)");
}

TEST(BadGroups, AnAbsurdNumberOfSegmentsIsACleanError) {
  for (const std::int64_t count : {std::int64_t{1} << 56, std::int64_t{1} << 62, INT64_MAX}) {
    const std::string error =
        error_of([&] { segment_sum(float32s({1}), Groups(int64s({0}), {count})); });
    EXPECT_TRUE(error == "bad_alloc" || error.starts_with("ValueError")) << error;
  }
}

}  // namespace
}  // namespace strew::test
