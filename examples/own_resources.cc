// Runs a scatter on the caller's threads and scratch memory, and looks at its plan.
#include <strew/strew.h>

#include <cstddef>
#include <cstdint>
#include <iostream>
#include <memory_resource>
#include <thread>
#include <vector>

namespace {

class ThreadPerTask : public strew::ThreadPool {
 public:
  void parallel_for(int count, Task task, void* state) override {
    std::vector<std::jthread> threads(count);
    for (int i = 0; i < count; ++i) threads[i] = std::jthread(task, state, i);
  }
};

class Arena : public strew::ScratchSource {
 public:
  void* acquire(std::size_t bytes) override { return memory_.allocate(bytes, 64); }
  void release(void* /*memory*/, std::size_t /*bytes*/) noexcept override {}

 private:
  std::pmr::monotonic_buffer_resource memory_;
};

}  // namespace

int main() {
  const std::vector<std::int64_t> bins(500'000, 3);
  const float one = 1;
  const auto histogram = [&](const strew::Context& context) {
    return strew::scatter_nd({bins, {500'000, 1}}, {&one, {}}, {8}, strew::Bounds::kRaise, context);
  };

  ThreadPerTask pool;
  Arena arena;
  const strew::Tensor counts = histogram({.workers = 4, .pool = &pool, .scratch = &arena});
  std::cout << counts.values<float>()[3] << " in bin 3\n";

  const strew::Plan plan =
      strew::explain(histogram, {.workers = 64, .rules = strew::Rules::kPublished});
  std::cout << name(plan.strategy) << " on " << plan.workers << " workers\n";
}
