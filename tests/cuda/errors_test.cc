// A call that fails on a GPU says what the CPU would, writes nothing, and harms no later call.
#include "support/errors.h"
#include "cuda/on_device.h"
#include "support/cover.h"
#include "support/elements.h"

namespace strew::test {
namespace {

std::string error_on_device(const Call& call, const Context& context = {}) {
  const Snapshot before(call);
  const DeviceCall copy(call);
  const std::string error = error_of([&] { copy.invoke(context); });
  copy.download();
  return before.is_intact() ? error : error + " [an array was written]";
}

void spoil_a_few(const Array& indices, Random& random) {
  if (indices.size() == 0) return;
  // Cut to the dtype, its complement is largest + 1, which could overflow.
  const std::int64_t largest = largest_value(indices.dtype());
  Bytes packed = pack(indices);
  for (int left = random.between(1, 3); left > 0; --left) {
    write_integer(indices.dtype(),
                  &packed[random.below(indices.size()) * item_size(indices.dtype())],
                  random.pick({largest, ~largest}));
  }
  indices.assign(packed);
}

TEST(GpuErrors, ABadIndexGetsTheMessageOfTheCpu) {
  int failures = 0;
  for (int seed = 0; seed < rounds(300, 3000); ++seed) {
    Random random(seed);
    Case recipe = random_case(seed, 5000);
    recipe.bounds = random.up_to(Bounds::kWrap);
    recipe.gives_num_segments = true;
    recipe.overlap = Overlap::kNone;
    // A large last offset is valid, and calls for that many entries.
    for (Form* form : {&recipe.index_form, &recipe.id_form}) {
      if (*form == Form::kOffsets) *form = Form::kIds;
    }
    const Call call = build(recipe);
    const bool spoils_ids = call.segment_ids && (!call.indices || random.one_in(2));
    if (call.indices && (!spoils_ids || random.one_in(2))) spoil_a_few(*call.indices, random);
    if (spoils_ids) spoil_a_few(*call.segment_ids, random);
    const std::string expected = error_of(call);
    if (!expected.starts_with("IndexError")) continue;
    ASSERT_EQ(error_on_device(call), expected) << to_string(recipe);
    ++failures;
  }
  EXPECT_GT(failures, 200);
  EXPECT_TRUE(is_right_on_device({}));
}

TEST(GpuErrors, BadOffsetsGetTheMessageOfTheCpu) {
  for (const Array& offsets : {int64s({0, 2, 1, 3}), int64s({1, 3}), int64s({0, 2, 4})}) {
    Call call = segment_call(Operator::kSegmentSum, float32s({1, 2, 3}), offsets);
    call.grouped_ids = {Form::kOffsets};
    const std::string expected = error_of(call);
    EXPECT_TRUE(expected.starts_with("ValueError")) << expected;
    EXPECT_EQ(error_on_device(call), expected);
  }
}

TEST(GpuErrors, ArraysOnDifferentDevicesAreRefused) {
  const Call call = build({});
  const DeviceCall copy(call);
  EXPECT_EQ(error_of([&] {
              scatter_nd_add(copy.place(*call.data), *call.indices, copy.place(*call.updates));
            }),
            "ValueError: scatter_nd_add: indices is on the CPU, but another array is on GPU 0");
}

TEST(GpuErrors, AFailedAllocationChangesNothing) {
  NoScratch scratch;
  const Call call = build({.entries = 5000, .destination = Destination::kOut});
  EXPECT_EQ(error_on_device(call, {.scratch = &scratch}), "bad_alloc");
}

TEST(GpuErrors, TooManyEntriesToSortAreRefused) {
  const Call call = build({.entries = 1, .columns = 1});
  const DeviceCall copy(call);
  const auto repeated = [&](const Array& array) {
    return ConstView(copy.place(array).data(), array.dtype(), {std::int64_t{1} << 32, 1}, {0, 0},
                     kGpu);
  };
  EXPECT_EQ(error_of([&] {
              scatter_nd_add(copy.place(*call.data), repeated(*call.indices),
                             repeated(*call.updates));
            }),
            "ValueError: on a GPU this call takes at most 4294901760 indices, but it has "
            "4294967296");
}

}  // namespace
}  // namespace strew::test
