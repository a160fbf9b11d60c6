#include "pool.h"

#include <atomic>
#include <thread>

namespace strew::python::xla {
namespace {

/// The caller may be one of the pool's threads, and all the others may be busy. So it claims tasks
/// as they do, and waits only for tasks that have begun. A helper that starts late finds none, and
/// may outlive the call.
class Job {
 public:
  Job(int count, StrewTask task, void* state)
      : count_(count), unfinished_(count), task_(task), state_(state) {}

  void work() {
    for (int index = next_++; index < count_; index = next_++) {
      task_(state_, index);
      if (--unfinished_ == 0) unfinished_.notify_one();
    }
  }

  void wait() const {
    // The last tasks usually end sooner than a thread could sleep and wake.
    constexpr int kTurnsBeforeSleep = 256;
    for (int turn = 0; turn < kTurnsBeforeSleep && unfinished_ != 0; ++turn) {
      std::this_thread::yield();
    }
    for (int left = unfinished_; left != 0; left = unfinished_) unfinished_.wait(left);
  }

  void acquire() { ++owners_; }
  void release() {
    if (--owners_ == 0) delete this;
  }

 private:
  const int count_;
  std::atomic<int> next_ = 0;
  std::atomic<int> unfinished_;
  std::atomic<int> owners_ = 1;
  const StrewTask task_;
  void* const state_;
};

void help(void* shared) {
  auto* job = static_cast<Job*>(shared);
  job->work();
  job->release();
}

}  // namespace

bool failed(const XLA_FFI_Api& api, XLA_FFI_Error* error) {
  if (error == nullptr) return false;
  XLA_FFI_Error_Destroy_Args args = {XLA_FFI_Error_Destroy_Args_STRUCT_SIZE, nullptr, error};
  api.XLA_FFI_Error_Destroy(&args);
  return true;
}

void parallel_for(void* pool, int count, StrewTask task, void* state) {
  const auto& frame = *static_cast<const XLA_FFI_CallFrame*>(pool);
  auto* job = new Job(count, task, state);
  XLA_FFI_ThreadPool_Schedule_Args args = {XLA_FFI_ThreadPool_Schedule_Args_STRUCT_SIZE, nullptr,
                                           frame.ctx, help, job};
  for (int helper = 1; helper < count; ++helper) {
    job->acquire();
    // XLA may run a program without a pool.
    if (failed(*frame.api, frame.api->XLA_FFI_ThreadPool_Schedule(&args))) {
      job->release();
      break;
    }
  }
  job->work();
  job->wait();
  job->release();
}

}  // namespace strew::python::xla
