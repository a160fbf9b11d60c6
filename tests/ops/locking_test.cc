// use_locking: calls that share an array take turns, and all others run side by side.
#include <chrono>
#include <future>
#include <latch>
#include <thread>

#include "support/check.h"
#include "support/child.h"
#include "support/pools.h"

namespace strew::test {
namespace {

constexpr int kCallers = 8;
constexpr int kCallsEach = 40;
constexpr std::int64_t kLockedRows = 64;
constexpr std::int64_t kLockedColumns = 32;

/// Gives the CPU away before each task, so that unlocked calls would interleave even on one core.
class YieldingPool : public ThreadPool {
 public:
  void parallel_for(int count, Task task, void* state) override {
    for (int index = 0; index < count; ++index) {
      std::this_thread::yield();
      task(state, index);
    }
  }
};

/// Runs `action` in the middle of a call.
class InterruptingPool : public ShuffledPool {
 public:
  explicit InterruptingPool(std::function<void()> action) : action_(std::move(action)) {}

  void parallel_for(int count, Task task, void* state) override {
    action_();
    ShuffledPool::parallel_for(count, task, state);
  }

 private:
  std::function<void()> action_;
};

void from_each_caller(const std::function<void(int caller, const Context&)>& call) {
  std::latch start(kCallers);
  std::vector<std::jthread> callers;
  callers.reserve(kCallers);
  for (int caller = 0; caller < kCallers; ++caller) {
    callers.emplace_back([&, caller] {
      YieldingPool pool;
      Context context = every_planning(2)[caller].context();
      if (caller > 0) context.pool = &pool;
      start.arrive_and_wait();
      for (int i = 0; i < kCallsEach; ++i) call(caller, context);
    });
  }
}

/// Sets out = data + 1, under the lock.
void increment(const ConstView& data, const View& out, const Context& context = {}) {
  std::vector<double> rows(data.shape()[0]);
  std::iota(rows.begin(), rows.end(), 0);
  scatter_nd_add(data, index_column(rows), Array::full(data.dtype(), {}, 1),
                 {.out = out, .use_locking = true}, context);
}

Array zero_table() { return Array::full(DType::kFloat32, {kLockedRows, kLockedColumns}, 0); }

/// `count` rows of the table, from `first`, going by `step`.
View rows_of(const Array& table, std::int64_t first, std::int64_t count, std::int64_t step = 1) {
  return {&table.values<float>()[first * kLockedColumns],
          table.dtype(),
          {count, kLockedColumns},
          {step * table.strides()[0], table.strides()[1]}};
}

TEST(Locking, EightCallersLoseNoUpdate) {
  const Array table = zero_table();
  from_each_caller([&](int, const Context& context) { increment(table, table, context); });
  EXPECT_EQ(difference(table, Array::full(table.dtype(), table.shape(), kCallers * kCallsEach)),
            "");
}

TEST(Locking, EightCallersLoseNoUpdateInALongCall) {
  const Array total = float32s({0});
  const Array indices = Array::full(DType::kInt32, {20'000, 1}, 0);
  const Array ones = Array::full(DType::kFloat32, {20'000}, 1);
  from_each_caller([&](int, const Context& context) {
    scatter_nd_add(total, indices, ones, {.out = total, .use_locking = true}, context);
  });
  EXPECT_EQ(numbers(total), std::vector{20'000.0 * kCallers * kCallsEach});
}

TEST(Locking, ViewsThatShareOnlySomeRowsTakeTurns) {
  constexpr std::int64_t kHeight = kLockedRows - kCallers;
  const Array table = zero_table();
  from_each_caller([&](int caller, const Context& context) {
    const View part = caller % 2 == 0 ? rows_of(table, caller, kHeight)
                                      : rows_of(table, caller + kHeight - 1, kHeight, -1);
    increment(part, part, context);
  });
  std::vector<double> expected(table.size());
  for (int caller = 0; caller < kCallers; ++caller) {
    for (std::int64_t i = 0; i < kHeight * kLockedColumns; ++i) {
      expected[caller * kLockedColumns + i] += kCallsEach;
    }
  }
  EXPECT_EQ(numbers(table), expected);
}

TEST(Locking, AReaderOfDataNeverSeesHalfACall) {
  const Array table = zero_table();
  from_each_caller([&](int caller, const Context& context) {
    const Array out = caller % 2 == 0 ? table : zero_table();
    increment(table, out, context);
    if (caller % 2 == 0) return;
    const std::vector<double> seen = numbers(out);
    EXPECT_EQ(std::ranges::count(seen, seen[0]), out.size());
  });
}

TEST(Locking, CallsThatReadEachOthersOutputDoNotDeadlock) {
  const std::array tables = {zero_table(), zero_table()};
  from_each_caller([&](int caller, const Context& context) {
    increment(tables[caller % 2], tables[1 - caller % 2], context);
  });
  // The last call set one table to the other plus one.
  const std::vector<double> first = numbers(tables[0]);
  EXPECT_EQ(std::ranges::count(first, first[0]), tables[0].size());
  EXPECT_EQ(std::abs(first[0] - numbers(tables[1])[0]), 1);
}

/// Whether `inner`, on another thread, finishes while an increment of `data` into `out` is running.
bool runs_beside(const ConstView& data, const View& out, const std::function<void()>& inner) {
  std::vector<std::future<void>> calls;
  bool finished = true;
  InterruptingPool pool([&] {
    calls.push_back(std::async(std::launch::async, inner));
    finished &= calls.back().wait_for(std::chrono::seconds(30)) == std::future_status::ready;
  });
  increment(data, out, {.workers = 2, .pool = &pool, .strategy = Strategy::kSplitByIndex});
  return finished && !calls.empty();
}

TEST(Locking, NeighbouringOutputsRunSideBySide) {
  const Array table = zero_table();
  const View top = rows_of(table, 0, kLockedRows / 2);
  const View bottom = rows_of(table, kLockedRows / 2, kLockedRows / 2);
  EXPECT_TRUE(runs_beside(top, top, [&] { increment(bottom, bottom); }));
}

TEST(Locking, ReadersOfOneTableRunSideBySide) {
  const Array table = zero_table();
  EXPECT_TRUE(runs_beside(table, zero_table(), [&] { increment(table, zero_table()); }));
}

TEST(Locking, AFailedCallLetsGo) {
  const Array table = float32s({0});
  EXPECT_THROW(
      scatter_nd_add(table, index_column({1}), float32s({1}), {.out = table, .use_locking = true}),
      IndexError);
  increment(table, table);
  EXPECT_EQ(numbers(table), std::vector{1.0});
}

TEST(Locking, AForkedChildDoesNotWaitForItsParentsLock) {
  const Array table = zero_table();
  const auto increments_in_child = [&] {
    EXPECT_TRUE(holds_in_child([&] {
      const double before = numbers(table)[0];
      increment(table, table);
      return numbers(table)[0] == before + 1;
    }));
  };
  InterruptingPool pool([&] { std::jthread(increments_in_child).join(); });
  increment(table, table, {.workers = 2, .pool = &pool, .strategy = Strategy::kSplitByIndex});
  EXPECT_EQ(numbers(table)[0], 1);
}

}  // namespace
}  // namespace strew::test
