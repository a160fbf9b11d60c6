// The handle for Groups. operators_test.cc passes every kind to every operator.
#include <gtest/gtest.h>

#include "c_api/c_trial.h"

namespace strew::test {
namespace {

class CHandle : public testing::Test {
 protected:
  const Array coordinates = Array::of(DType::kInt32, {4, 2}, {1, 2, 0, 0, 9, 9, 1, 2});
  const Grouped grouped = {Form::kCoords, {.compact = true, .bounds = Bounds::kDrop}, {2, 3}};
  StrewStatus status = STREW_OK;
  CGroups groups = make_c_groups(coordinates, grouped, status);
};

TEST_F(CHandle, CopiesOutliveTheOriginal) {
  auto info = sized<StrewGroupsInfo>();
  ASSERT_EQ(strew_groups_info(groups.get(), &info), STREW_OK);
  std::array<StrewGroups*, 2> copies = {};
  ASSERT_EQ(
      strew_groups_from_parts(info.ids, info.ndim, info.shape, info.keys, nullptr, &copies[0]),
      STREW_OK);
  ASSERT_EQ(strew_groups_to(groups.get(), {STREW_DEVICE_CPU, 0}, nullptr, &copies[1]), STREW_OK);
  groups.reset();
  for (StrewGroups* copy : copies) {
    EXPECT_EQ(judge_groups(copy, coordinates, grouped), "");
    strew_groups_destroy(copy);
  }
}

TEST_F(CHandle, AFailureLeavesThePointerAlone) {
  const Array ids = int64s({0, 5});
  const CTensor tensor(ids);
  StrewGroups* result = groups.get();
  EXPECT_EQ(strew_groups_create(&tensor, 3, nullptr, nullptr, &result), STREW_INDEX_ERROR);
  EXPECT_STREQ(strew_last_error(), "Groups: ids[1] is 5, but num_segments is 3");
  EXPECT_EQ(strew_groups_create(&tensor, -1, nullptr, nullptr, &result), STREW_VALUE_ERROR);
  EXPECT_EQ(strew_groups_create(nullptr, 9, nullptr, nullptr, &result), STREW_VALUE_ERROR);
  EXPECT_EQ(strew_groups_from_coords(&tensor, 2, nullptr, nullptr, nullptr, &result),
            STREW_VALUE_ERROR);
  EXPECT_EQ(strew_groups_to(result, {STREW_DEVICE_CUDA, 1000}, nullptr, &result),
            STREW_DEVICE_ERROR);
  EXPECT_EQ(result, groups.get());
  EXPECT_EQ(strew_groups_create(&tensor, 9, nullptr, nullptr, nullptr), STREW_VALUE_ERROR);
}

TEST_F(CHandle, NullIsRefusedOrIgnored) {
  auto info = sized<StrewGroupsInfo>();
  EXPECT_EQ(strew_groups_info(nullptr, &info), STREW_VALUE_ERROR);
  EXPECT_EQ(strew_groups_info(groups.get(), nullptr), STREW_VALUE_ERROR);
  EXPECT_EQ(strew_groups_counts(groups.get(), nullptr, nullptr), STREW_VALUE_ERROR);
  EXPECT_EQ(strew_groups_as_indices(nullptr), nullptr);
  strew_groups_destroy(nullptr);
}

TEST_F(CHandle, StandsForIndicesOnly) {
  const StrewTensor copy = *strew_groups_as_indices(groups.get());
  const Array table = float32s({1, 2});
  const CTensor data(table);
  auto needs = sized<StrewNeeds>();
  EXPECT_EQ(strew_gather_query(&data, &copy, nullptr, nullptr, nullptr, &needs), STREW_OK);
  EXPECT_EQ(shape_of(needs), Dims{4});
  EXPECT_EQ(strew_gather_query(&copy, &copy, nullptr, nullptr, nullptr, &needs), STREW_TYPE_ERROR);
}

}  // namespace
}  // namespace strew::test
