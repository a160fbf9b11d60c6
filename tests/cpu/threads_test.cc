// Whose threads a call runs on, and from where it may be made.
#include <omp.h>

#include <thread>

#include "support/check.h"
#include "support/child.h"
#include "support/cover.h"
#include "support/pools.h"

namespace strew::test {
namespace {

Trial threaded_trial(Operator op, std::uint64_t seed = 0) {
  return Trial(build(with_random_options({.op = op,
                                          .entries = 6000,
                                          .rows = 200,
                                          .columns = is_elementwise(op) ? 4 : 24,
                                          .source_rows = 50,
                                          .spread = Spread::kHot,
                                          .destination = Destination::kInPlace,
                                          .seed = seed + static_cast<int>(op)})));
}

/// With OpenMP, and strew's own scratch and results.
bool is_right_by_default(const Trial& trial, int workers) {
  return std::ranges::all_of(every_planning(workers), [&](const Setting& setting) {
    return trial.run(setting.context()).empty();
  });
}

TEST(Threads, OpenMpWithEveryWorkerCount) {
  for (const Operator op : kAllOperators) {
    const Trial trial = threaded_trial(op);
    for (const int workers : kWorkerCounts) {
      EXPECT_TRUE(is_right_by_default(trial, workers)) << name(op) << " on " << workers;
    }
  }
}

TEST(Threads, ACallersPoolMayRunTasksInAnyOrderOrAllAtOnce) {
  for (const Operator op : kAllOperators) {
    const Trial trial = threaded_trial(op);
    for (const Setting& setting : every_planning(5)) {
      Context context = setting.context();
      for (int seed = 0; seed < rounds(1, 30); ++seed) {
        ShuffledPool shuffled(seed);
        context.pool = &shuffled;
        ASSERT_EQ(trial.run(context), "") << name(op) << " " << to_string(setting);
      }
      SpawningPool spawning;
      context.pool = &spawning;
      ASSERT_EQ(trial.run(context), "") << name(op) << " " << to_string(setting);
    }
  }
}

TEST(Threads, APoolMayMakeOtherCallsBetweenTasks) {
  // As a work-stealing pool does while it waits. The inner call must not take the outer's scratch.
  struct StealingPool : ThreadPool {
    void parallel_for(int count, Task task, void* state) override {
      for (int index = 0; index < count; ++index) {
        task(state, index);
        EXPECT_EQ(other.run({.workers = 1, .rules = Rules::kPublished}), "");
        ++tasks;
      }
    }
    Trial other = threaded_trial(Operator::kAdd, 1);
    int tasks = 0;
  } pool;
  EXPECT_EQ(
      threaded_trial(Operator::kAdd).run({.workers = 3, .pool = &pool, .rules = Rules::kPublished}),
      "");
  EXPECT_GE(pool.tasks, 3);
}

TEST(Threads, ManyCallersAtOnce) {
  std::vector<std::jthread> callers;
  callers.reserve(kAllOperators.size());
  for (const Operator op : kAllOperators) {
    callers.emplace_back([op] { EXPECT_TRUE(is_right_by_default(threaded_trial(op), 2)); });
  }
}

TEST(Threads, CallsInsideAnOpenMpRegion) {
  // With one level the inner team is smaller than asked for; with two it is a team of its own.
  const int levels_before = omp_get_max_active_levels();
  for (const int levels : {1, 2}) {
    omp_set_max_active_levels(levels);
#pragma omp parallel for num_threads(3)
    for (const Operator op : kAllOperators) {
      EXPECT_TRUE(is_right_by_default(threaded_trial(op), 4)) << name(op);
    }
  }
  omp_set_max_active_levels(levels_before);
}

TEST(Threads, AForkedChildCanCall) {
  std::vector<Trial> trials;
  trials.reserve(kAllOperators.size());
  for (const Operator op : kAllOperators) trials.push_back(threaded_trial(op));
  const auto calls = [&] {
    return std::ranges::all_of(trials, [](const Trial& trial) {
      return trial.run({.workers = 4, .rules = Rules::kPublished}).empty();
    });
  };
  ASSERT_TRUE(calls());
  EXPECT_TRUE(holds_in_child(calls));
  EXPECT_TRUE(holds_in_child([&] { return calls() && holds_in_child(calls); }));
  EXPECT_TRUE(calls());
}

TEST(Threads, AForkedChildCanCallAfterSomeoneElseUsedOpenMp) {
  const Trial trial = threaded_trial(Operator::kSparseMean);
  int team = 0;
#pragma omp parallel num_threads(4) reduction(+ : team)
  ++team;
  ASSERT_GT(team, 1);
  EXPECT_TRUE(holds_in_child([&] { return is_right_by_default(trial, 4); }));
}

TEST(Threads, TheDefaultCountCanBeSet) {
  const int before = get_num_threads();
  const Call call = threaded_trial(Operator::kAdd).call();
  set_num_threads(5);
  EXPECT_EQ(get_num_threads(), 5);
  EXPECT_EQ(Machine::current().cores, 5);
  EXPECT_EQ(plan_of(call, {.strategy = Strategy::kSplitByIndex}).workers, 5);
  EXPECT_THROW(set_num_threads(0), ValueError);
  EXPECT_THROW(set_num_threads(-1), ValueError);
  EXPECT_EQ(get_num_threads(), 5);
  set_num_threads(before);
}

}  // namespace
}  // namespace strew::test
