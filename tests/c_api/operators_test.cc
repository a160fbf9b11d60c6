// Valid calls of every operator from C.
#include <cmath>

#include "c_api/c_trial.h"
#include "support/check.h"
#include "support/cover.h"
#include "support/pools.h"

namespace strew::test {
namespace {

class FromC : public testing::TestWithParam<Operator> {
 protected:
  static Case recipe(int seed, std::int64_t elements) {
    Case recipe = random_case(seed * kAllOperators.size() + static_cast<int>(GetParam()), elements);
    recipe.op = GetParam();
    recipe.overlap = Overlap::kNone;
    return recipe;
  }
};

TEST_P(FromC, GivesTheReferenceInTheWorkspaceOfItsQuery) {
  ShuffledPool pool;
  for (int seed = 0; seed < rounds(25, 1000); ++seed) {
    const Case drawn = recipe(seed, seed % 25 == 0 ? 300'000 : 3000);
    const CVerdict verdict =
        try_from_c(build_for_c(drawn), {1 + (seed + 3) % 7, seed % 2 ? nullptr : &pool, seed});
    ASSERT_EQ(verdict.fault, "") << to_string(drawn);
    ASSERT_EQ(verdict.status, STREW_OK) << strew_last_error() << '\n' << to_string(drawn);
  }
}

TEST_P(FromC, AQueryWithoutOutputsCountsOnRowMajorOnes) {
  for (int seed = 0; seed < rounds(10, 200); ++seed) {
    Case drawn = recipe(seed, 3000);
    drawn.layouts.out = drawn.layouts.arg_out = Layout::kContiguous;
    const Call call = build_for_c(drawn);
    CCall c_call(call);
    auto with = sized<StrewNeeds>();
    ASSERT_EQ(c_call.query(nullptr, &with), STREW_OK);

    if (call.op != Operator::kScatterNd) c_call.out.reset();
    c_call.options.return_arg = std::exchange(c_call.options.arg_out, nullptr) != nullptr;
    auto without = sized<StrewNeeds>();
    ASSERT_EQ(c_call.query(nullptr, &without), STREW_OK) << strew_last_error();
    EXPECT_EQ(shape_of(without), result_shape(call));
    EXPECT_EQ(dtype_of(without.dtype), result_dtype(call));
    EXPECT_GE(without.workspace_bytes, with.workspace_bytes) << to_string(drawn);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, FromC, testing::ValuesIn(kAllOperators), kByName);

TEST(FromCPool, TakesTheTasksOfALargeCall) {
  struct : ThreadPool {
    void parallel_for(int count, Task task, void* state) override {
      tasks += count;
      SpawningPool().parallel_for(count, task, state);
    }
    int tasks = 0;
  } pool;
  const Call call = build_for_c({.entries = 40'000, .rows = 5000, .columns = 64});
  EXPECT_EQ(try_from_c(call, {4, &pool}).fault, "");
  EXPECT_GT(pool.tasks, 1);
}

/// The result of gathering one dropped entry.
Array gathered(DType dtype, StrewScalar fill) {
  const Call call = {.op = Operator::kGather,
                     .data = Array(dtype, {0}),
                     .indices = int64s({0}),
                     .out = Array(dtype, {1}),
                     .bounds = Bounds::kDrop};
  CCall c_call(call);
  c_call.options.fill = fill;
  EXPECT_EQ(c_call.run(nullptr), STREW_OK) << strew_last_error();
  return *call.out;
}

TEST(FromCFill, ReachesEveryValueOfEveryKind) {
  EXPECT_EQ(gathered(DType::kInt8, {}).values<std::int8_t>()[0], 0);
  EXPECT_TRUE(std::signbit(gathered(DType::kFloat32, {-0.0, 0, 0, 0}).values<float>()[0]));
  EXPECT_EQ(gathered(DType::kFloat32, {0, 0, -3, 0}).values<float>()[0], -3);
  EXPECT_EQ(gathered(DType::kInt64, {0, 0, INT64_MIN + 1, 0}).values<std::int64_t>()[0],
            INT64_MIN + 1);
  EXPECT_EQ(gathered(DType::kUInt64, {0, 0, 0, UINT64_MAX}).values<std::uint64_t>()[0], UINT64_MAX);
  EXPECT_EQ(numbers(gathered(DType::kComplex64, {1, 2, 0, 0})), (std::vector<double>{1, 2}));
}

TEST(FromCThreads, AreSetAndRead) {
  std::int32_t before = 0;
  ASSERT_EQ(strew_get_num_threads(&before), STREW_OK);
  EXPECT_EQ(strew_set_num_threads(before + 3), STREW_OK);
  EXPECT_EQ(strew_set_num_threads(0), STREW_VALUE_ERROR);
  EXPECT_EQ(strew_get_num_threads(nullptr), STREW_VALUE_ERROR);
  EXPECT_EQ(get_num_threads(), before + 3);
  set_num_threads(before);
}

}  // namespace
}  // namespace strew::test
