// What a call allocates, and what becomes of it when memory runs out.
#include <malloc.h>
#include <sys/resource.h>

#include <new>

#include "process/heap.h"
#include "support/check.h"
#include "support/cover.h"
#include "support/guarded_scratch.h"
#include "support/process.h"
#include "support/workspace.h"

namespace strew::test {
namespace {

/// Runs `action` with its first allocation failing, then its second, and so on, until it ends by
/// itself. Returns the number of failures.
template <class Action, class Check>
int fail_each_allocation(Action action, Check after_failure) {
  for (int granted = 0;; ++granted) {
    try {
      heap::grants = granted;
      action();
      heap::grants = -1;
      return granted;
    } catch (const std::bad_alloc&) {
      after_failure();
    }
  }
}

TEST(FailedAllocation, ThrowsAndChangesNothingWhereverItHappens) {
  Random random(0);
  int failures = 0;
  for (int seed = 0; seed < rounds(1000, 10'000) && !HasFailure(); ++seed) {
    const Case recipe = random_case(seed, seed % 50 == 0 ? 200'000 : 3000);
    const Trial trial(build(recipe));
    const Snapshot before(trial.call());
    Plan plan;
    Context context = random.pick(every_planning(random.between(1, 3))).context();
    if (random.one_in(2)) context.plan = &plan;
    std::optional<Result> result;
    failures += fail_each_allocation([&] { result = invoke(trial.call(), context); },
                                     [&] { EXPECT_TRUE(before.is_intact()) << to_string(recipe); });
    EXPECT_EQ(trial.judge(*result), "") << to_string(recipe);
  }
  EXPECT_GT(failures, 1000);
}

TEST(FailedAllocation, LeavesGroupsAsTheyWere) {
  const Groups groups(int64s({70, 5, 70}), {.compact = true});
  std::optional<Tensor> counts;
  const auto remake = [&] {
    counts = Groups::from_parts(groups.ids(), groups.shape(), groups.keys()).counts();
  };
  EXPECT_GT(fail_each_allocation(remake,
                                 [&] {
                                   EXPECT_EQ(numbers(groups.counts()), (std::vector{1.0, 2.0}));
                                 }),
            3);
  EXPECT_EQ(numbers(*counts), (std::vector{1.0, 2.0}));
}

/// Lets the process map only so many more bytes.
class MemoryCap {
 public:
  explicit MemoryCap(std::int64_t room) {
    malloc_trim(0);
    getrlimit(RLIMIT_AS, &before_);
    const rlimit capped = {static_cast<rlim_t>(process_memory().mapped + room), before_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &capped), 0);
  }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap() { setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_ = {};
};

TEST(MemoryCap, GivesTheRightBitsOrACleanError) {
  if (kHasAddressSanitizer) GTEST_SKIP() << "AddressSanitizer maps its heap beforehand";
  // Each large block is then mapped for itself, and meets the cap.
  mallopt(M_MMAP_THRESHOLD, 64 << 10);
  mallopt(M_ARENA_MAX, 1);
  // OpenMP ends the process if it cannot start a thread, so they start now.
  invoke(build({}), {.workers = 2, .strategy = Strategy::kSplitByIndex});
  int failures = 0;
  for (const Operator op : kAllOperators) {
    // They grow, so that the scratch which one call leaves does not serve the next.
    const int size = 40'000 + 2000 * static_cast<int>(op);
    const Case recipe =
        with_random_options({.op = op,
                             .entries = size,
                             .rows = size,
                             .columns = 2,
                             .destination = static_cast<Destination>(static_cast<int>(op) % 3),
                             .seed = static_cast<std::uint64_t>(op)});
    const Trial trial(build(recipe));
    const Snapshot before(trial.call());
    std::optional<Result> result;
    for (std::int64_t room = 0; !result; room += 128 << 10) {
      try {
        const MemoryCap cap(room);
        result = invoke(trial.call(), {.workers = 2, .strategy = Strategy::kSplitByIndex});
      } catch (const std::bad_alloc&) {
        ++failures;
        ASSERT_TRUE(before.is_intact()) << to_string(recipe);
      }
    }
    ASSERT_EQ(trial.judge(*result), "") << to_string(recipe);
  }
  EXPECT_GT(failures, 24);
}

TEST(Allocations, AreNoneInACallThatHasAWorkspaceAndItsOutputs) {
  Random random(0);
  for (int seed = 0; seed < rounds(1000, 10'000); ++seed) {
    Case recipe = fit_for_workspace(random_case(seed, seed % 50 == 0 ? 200'000 : 3000));
    recipe.destination = std::max(recipe.destination, Destination::kOut);
    if (recipe.positions != Positions::kNone) recipe.positions = Positions::kArgOut;
    const Trial trial(build(recipe));
    const ReadyCall ready(trial.call());
    Context context = random.pick(every_planning(random.between(1, 3))).context();
    const std::size_t bytes = blind_workspace_bytes(ready, context);
    GuardedScratch memory;
    context.workspace = std::span(static_cast<std::byte*>(memory.acquire(bytes)), bytes);

    const std::int64_t before = heap::requests;
    const Result result = ready.invoke(context);
    const std::int64_t made = heap::requests - before;
    memory.release(context.workspace->data(), bytes);
    ASSERT_EQ(made, 0) << to_string(recipe);
    ASSERT_EQ(trial.judge(result), "") << to_string(recipe);
  }
}

TEST(Allocations, AreNoneInTheFirstCallOfAProcessEither) {
  const auto first_call = [] {
    const Call call = build({.destination = Destination::kInPlace, .use_locking = true});
    const ReadyCall ready(call);
    alignas(64) static std::array<std::byte, 1 << 20> workspace;
    const std::int64_t before = heap::requests;
    ready.invoke({.workers = 2, .strategy = Strategy::kSplitByIndex, .workspace = workspace});
    std::_Exit(heap::requests == before ? 0 : 1);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(first_call(), testing::ExitedWithCode(0), "");
}

TEST(Allocations, OfARowSparseGradientDoNotGrowWithTheTable) {
  constexpr std::int64_t kEntries = 20'000;
  const Call call = build({.op = Operator::kSparseSum, .entries = kEntries});
  for (const std::int64_t height :
       {std::int64_t{1} << 20, std::int64_t{1} << 30, std::int64_t{1} << 60}) {
    Random random(0);
    std::vector<std::int64_t> rows(kEntries);
    for (std::int64_t& row : rows) row = random.below(height);
    const std::int64_t before = heap::requested_bytes;
    const Groups groups(rows, {.num_segments = height, .compact = true}, {.workers = 2});
    sparse_segment_sum(*call.data, *call.indices, groups, {}, {.workers = 2});
    EXPECT_LT(heap::requested_bytes - before, 200 * kEntries) << height;
  }
}

// Under AddressSanitizer, its own search for leaks takes the place of the count.
TEST(Leaks, AreNoneInAMillionCallsOfWhichManyFail) {
  std::vector<Call> calls;
  for (int seed = 0; seed < 500; ++seed) {
    Call call = build(random_case(seed, seed % 100 == 0 ? 2000 : 40));
    // Strays are then bad indices, in the call or in its Groups.
    if (seed % 8 == 0) call.bounds = call.grouped_ids.options.bounds = Bounds::kRaise;
    if (seed % 64 == 1) call.out = Array(DType::kComplex64, {3});
    calls.push_back(call);
  }
  int failures = 0;
  const auto run_all = [&](int round) {
    for (std::size_t i = 0; i < calls.size(); ++i) {
      try {
        heap::grants = (round + i) % 32 == 0 ? round / 32 % 8 : -1;
        invoke(calls[i], {.workers = 2});
      } catch (const std::exception&) {
        ++failures;
      }
    }
    heap::grants = -1;
  };
  const auto held_bytes = [] {
    const struct mallinfo2 info = mallinfo2();
    return static_cast<std::int64_t>(info.uordblks + info.hblkhd);
  };
  const int count = kHasAddressSanitizer ? 40 : 2000;
  for (int round = 0; round < 32; ++round) run_all(round);
  const std::int64_t before = held_bytes();
  for (int round = 0; round < count; ++round) run_all(round);
  // malloc's caches count as held. One leaked block in each round would be more.
  EXPECT_LT(held_bytes() - before, 32 * 2000);
  EXPECT_GT(failures, 20 * count);
  EXPECT_LT(failures, 250 * count);
}

}  // namespace
}  // namespace strew::test
