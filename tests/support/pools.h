// Thread pools that take the liberties which ThreadPool allows.
#pragma once

#include <strew/context.h>

#include <cstdint>
#include <numeric>
#include <thread>
#include <vector>

#include "support/random.h"

namespace strew::test {

/// Runs tasks one at a time, in random order. Any number of workers is cheap, and a dependence on
/// their order shows every time.
class ShuffledPool : public ThreadPool {
 public:
  explicit ShuffledPool(std::uint64_t seed = 0) : random_(seed) {}

  void parallel_for(int count, Task task, void* state) override {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    random_.shuffle(order);
    for (const int index : order) task(state, index);
  }

 private:
  Random random_;
};

/// Starts a thread for each task.
class SpawningPool : public ThreadPool {
 public:
  void parallel_for(int count, Task task, void* state) override {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int index = 0; index < count; ++index) threads.emplace_back(task, state, index);
  }
};

}  // namespace strew::test
