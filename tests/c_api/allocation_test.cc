// The allocations of calls from C.
#include <gtest/gtest.h>

#include "c_api/c_call.h"
#include "process/heap.h"
#include "support/cover.h"

namespace strew::test {
namespace {

struct OneByOne : ThreadPool {
  void parallel_for(int count, Task task, void* state) override {
    for (int index = 0; index < count; ++index) task(state, index);
  }
};

TEST(CAllocations, ARunMakesNone) {
  OneByOne pool;
  for (int seed = 0; seed < rounds(200, 20'000); ++seed) {
    Case recipe = random_case(seed, seed % 20 == 0 ? 300'000 : 5000);
    recipe.overlap = Overlap::kNone;
    const Call call = build_for_c(recipe);
    const CCall c_call(call);
    StrewContext context = c_context(1 + seed % 7, &pool);
    auto needs = sized<StrewNeeds>();
    ASSERT_EQ(c_call.query(&context, &needs), STREW_OK);
    Bytes workspace(needs.workspace_bytes);
    context.workspace = workspace.data();
    context.workspace_bytes = workspace.size();

    ASSERT_GT(heap::requests.exchange(0), 0);
    const StrewStatus status = c_call.run(&context);
    const std::int64_t made = heap::requests;
    ASSERT_EQ(status, STREW_OK) << strew_last_error();
    ASSERT_EQ(made, 0) << to_string(recipe);
  }
}

TEST(CAllocations, EachThatFailsInMakingGroupsGivesAMemoryError) {
  const Array ids = int64s({2, 0, 2, 1});
  const Grouped grouped = {Form::kIds, {.num_segments = 3, .compact = true}};
  StrewStatus status = STREW_OK;
  make_c_groups(ids, grouped, status);
  int failures = 0;
  for (;; ++failures) {
    heap::grants = failures;
    const CGroups groups = make_c_groups(ids, grouped, status);
    heap::grants = -1;
    if (groups) break;
    ASSERT_EQ(status, STREW_MEMORY_ERROR);
    ASSERT_STREQ(strew_last_error(), "out of memory");
  }
  EXPECT_GT(failures, 1);
}

}  // namespace
}  // namespace strew::test
