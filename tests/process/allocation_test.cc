// Fails each allocation of a call in turn. This replaces operator new, so it is its own program.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "support/check.h"
#include "support/cover.h"

namespace {

/// How many allocations succeed before one fails; negative for no failure.
std::atomic<int> grants = -1;

void* allocate(std::size_t bytes, std::size_t alignment) {
  void* memory = nullptr;
  const bool fails = grants >= 0 && grants-- == 0;
  if (fails || posix_memalign(&memory, std::max(alignment, sizeof(void*)), bytes) != 0) {
    throw std::bad_alloc();
  }
  return memory;
}

}  // namespace

void* operator new(std::size_t bytes) { return allocate(bytes, alignof(std::max_align_t)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }

namespace strew::test {
namespace {

TEST(FailedAllocation, ThrowsAndChangesNothingWhereverItHappens) {
  Random random(0);
  int failures = 0;
  for (int seed = 0; seed < rounds(500, 5000); ++seed) {
    const Case recipe = random_case(seed, 3000);
    const Trial trial(build(recipe));
    const Snapshot before(trial.call());
    Plan plan;
    Context context = random.pick(every_planning(random.between(1, 3))).context();
    if (random.one_in(2)) context.plan = &plan;
    for (int granted = 0;; ++granted) {
      try {
        grants = granted;
        const Tensor result = invoke(trial.call(), context);
        grants = -1;
        ASSERT_EQ(trial.judge(result), "") << to_string(recipe);
        break;
      } catch (const std::bad_alloc&) {
        ++failures;
        ASSERT_TRUE(before.is_intact()) << "allocation " << granted << "\n" << to_string(recipe);
      }
    }
  }
  EXPECT_GT(failures, 100);
}

}  // namespace
}  // namespace strew::test
