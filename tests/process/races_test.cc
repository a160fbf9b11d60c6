// Eight callers at once, on one pool of the caller's threads. `make races` runs this under
// ThreadSanitizer, which cannot follow OpenMP.
#include <condition_variable>
#include <deque>
#include <latch>
#include <mutex>
#include <thread>

#include "support/check.h"
#include "support/cover.h"

namespace strew::test {
namespace {

constexpr int kCallers = 8;

/// Threads that take tasks from one queue, whoever the caller is.
class QueuePool : public ThreadPool {
 public:
  QueuePool() {
    for (int i = 0; i < 4; ++i)
      threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }

  void parallel_for(int count, Task task, void* state) override {
    const auto left = std::make_shared<std::latch>(count);
    {
      const std::scoped_lock lock(mutex_);
      for (int index = 0; index < count; ++index) queue_.push_back({task, state, index, left});
    }
    ready_.notify_all();
    left->wait();
  }

 private:
  struct Job {
    Task task;
    void* state;
    int index;
    std::shared_ptr<std::latch> left;
  };

  void serve(const std::stop_token& stop) {
    for (;;) {
      std::unique_lock lock(mutex_);
      if (!ready_.wait(lock, stop, [&] { return !queue_.empty(); })) return;
      const Job job = queue_.front();
      queue_.pop_front();
      lock.unlock();
      job.task(job.state, job.index);
      job.left->count_down();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any ready_;
  std::deque<Job> queue_;
  std::vector<std::jthread> threads_;
};

template <class Body>
void on_each_caller(Body body) {
  QueuePool pool;
  std::vector<std::jthread> callers;
  callers.reserve(kCallers);
  for (int caller = 0; caller < kCallers; ++caller) {
    callers.emplace_back([&, caller] {
      Random random(caller);
      const auto next_context = [&] {
        Context context =
            random.pick(every_planning(random.between(2, 5), random.up_to(Caches::kTiny)))
                .context();
        context.pool = &pool;
        return context;
      };
      body(caller, next_context);
    });
  }
}

TEST(ConcurrentCallers, WithArraysOfTheirOwn) {
  on_each_caller([](int caller, const auto& next_context) {
    for (int round = 0; round < rounds(40, 600); ++round) {
      const Case recipe = random_case(round * kCallers + caller, round % 20 == 0 ? 150'000 : 8000);
      const Trial trial(build(recipe));
      for (int i = 0; i < 4; ++i) ASSERT_EQ(trial.run(next_context()), "") << to_string(recipe);
    }
  });
}

TEST(ConcurrentCallers, ShareInputsAndGroups) {
  for (const Operator op : kAllOperators) {
    const Trial trial(build({.op = op,
                             .reduce = Reduce::kMax,
                             .entries = 2000,
                             .rows = 90,
                             .columns = 5,
                             .spread = Spread::kHot,
                             .strays = true,
                             .index_form = Form::kIds,
                             .id_form = Form::kIds,
                             .groups_bounds = Bounds::kDrop,
                             .positions = Positions::kReturned}));
    const ReadyCall shared(trial.call());
    on_each_caller([&](int /*caller*/, const auto& next_context) {
      ASSERT_EQ(trial.judge(shared.invoke(next_context())), "") << name(op);
      ASSERT_EQ(trial.judge(ReadyCall(shared).invoke(next_context())), "") << name(op);
    });
  }
}

TEST(ConcurrentCallers, ShareATableUnderUseLocking) {
  constexpr int kRounds = 10;
  Call call = build({.dtype = DType::kInt32,
                     .entries = 3000,
                     .rows = 50,
                     .destination = Destination::kInPlace,
                     .use_locking = true});
  Call serial = call;
  for (int i = 0; i < kCallers * kRounds; ++i) serial.data = reference(serial);
  on_each_caller([&](int /*caller*/, const auto& next_context) {
    for (int round = 0; round < kRounds; ++round) invoke(call, next_context());
  });
  EXPECT_EQ(difference(*call.data, *serial.data), "");
}

TEST(ConcurrentCallers, MeetBadIndices) {
  Call call = build(
      {.op = Operator::kSparseMean, .entries = 20'000, .bounds = Bounds::kDrop, .strays = true});
  call.bounds = Bounds::kRaise;
  on_each_caller([&](int /*caller*/, const auto& next_context) {
    for (int round = 0; round < 8; ++round) EXPECT_THROW(invoke(call, next_context()), IndexError);
  });
}

}  // namespace
}  // namespace strew::test
