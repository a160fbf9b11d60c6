// Groups that are made on the device, or moved to and from it.
#include "cuda/device.h"
#include "cuda/on_device.h"
#include "support/cover.h"
#include "support/errors.h"
#include "support/reference_indices.h"

namespace strew::test {
namespace {

testing::AssertionResult hold(const Groups& groups, const PlainGroups& expected) {
  if (groups.shape() != expected.shape) return testing::AssertionFailure() << "the shape differs";
  const std::vector<double> ids(expected.ids.begin(), expected.ids.end());
  if (numbers(on_host(groups.ids())) != ids) return testing::AssertionFailure() << "the ids differ";
  if (groups.keys().has_value() != expected.keys.has_value() ||
      (expected.keys && !difference(on_host(*groups.keys()), *expected.keys).empty())) {
    return testing::AssertionFailure() << "the keys differ";
  }
  std::vector<double> counts(groups.num_segments());
  for (const std::int64_t id : expected.ids) {
    if (id != kDropped) ++counts[id];
  }
  if (numbers(on_host(groups.counts())) != counts) {
    return testing::AssertionFailure() << "the counts differ";
  }
  return testing::AssertionSuccess();
}

TEST(GpuGroups, HoldWhatTheReferenceFindsOnEitherDevice) {
  for (int seed = 0; seed < rounds(150, 2000); ++seed) {
    Random random(seed);
    Case recipe = random_case(seed, seed % 8 == 0 ? 20'000 : 1500);
    recipe.op = Operator::kSegmentSum;
    recipe.id_form = random.pick({Form::kIds, Form::kIds, Form::kOffsets, Form::kCoords});
    if (random.one_in(20)) recipe.entries = 0;
    if (random.one_in(20)) recipe.rows = 0;
    SCOPED_TRACE(to_string(recipe));
    const Call call = build(recipe);
    const PlainGroups expected = reference_groups(*call.segment_ids, call.grouped_ids);

    const Scaled scaled(random.up_to(Scale::kHuge));
    const Groups made = *DeviceCall(call).ready().id_groups;
    ASSERT_EQ(made.device(), kGpu);
    ASSERT_TRUE(hold(made, expected));
    const Groups moved = made.to({});
    ASSERT_EQ(moved.device(), Device{});
    ASSERT_TRUE(hold(moved, expected));
    ASSERT_TRUE(hold(moved.to(kGpu), expected));
  }
}

TEST(GpuGroups, OwnTheirData) {
  const Trial trial(build({.op = Operator::kSparseMax,
                           .entries = 700,
                           .index_form = Form::kIds,
                           .id_form = Form::kIds,
                           .positions = Positions::kReturned}));
  const DeviceCall call(trial.call());
  const ReadyCall ready = call.ready();
  const Bytes junk(700 * sizeof(std::int64_t), std::byte{0x7f});
  for (const View& ids : {*ready.indices, *ready.segment_ids}) {
    copy_bytes(ids.data(), junk.data(), junk.size());
  }
  const Result result = ready.invoke();
  call.upload();
  EXPECT_EQ(call.judge(trial, result), "");
}

TEST(GpuGroups, MayHaveMoreSegmentsThanFit32Bits) {
  constexpr std::int64_t kSegments = std::int64_t{1} << 40;
  Call call =
      segment_call(Operator::kSegmentSum, float32s({1, 2, 3}), int64s({kSegments - 1, -3, 7}));
  call.grouped_ids = {Form::kIds, {.num_segments = kSegments, .bounds = Bounds::kDrop}};
  const Groups groups = *DeviceCall(call).ready().id_groups;
  EXPECT_EQ(difference(on_host(groups.ids()), int64s({kSegments - 1, -1, 7})), "");
}

TEST(GpuGroups, OnAnotherDeviceThanTheArraysAreRefused) {
  const Call call = build({.op = Operator::kSegmentSum, .id_form = Form::kIds});
  const DeviceCall copy(call);
  const Groups groups = *copy.ready().id_groups;
  EXPECT_EQ(error_of([&] { segment_sum(*call.data, groups); }),
            "ValueError: segment_sum: segment_ids is on GPU 0, but another array is on the CPU");
  EXPECT_EQ(error_of([&] { segment_sum(copy.place(*call.data), groups.to({})); }),
            "ValueError: segment_sum: segment_ids is on the CPU, but another array is on GPU 0");
}

TEST(GpuGroups, SpareACallItsSortAndItsScratch) {
  for (const Operator op : {Operator::kAdd, Operator::kUpdate, Operator::kSegmentMean,
                            Operator::kSegmentMax, Operator::kSoftmax}) {
    const Plan plan = DeviceCall(build({.op = op,
                                        .entries = 9000,
                                        .rows = 500,
                                        .index_form = Form::kIds,
                                        .id_form = Form::kIds}))
                          .plan();
    EXPECT_FALSE(plan.sorts) << name(op);
    EXPECT_EQ(plan.scratch_bytes, 0) << name(op);
  }
}

}  // namespace
}  // namespace strew::test
