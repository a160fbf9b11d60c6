// Lets other Python threads run during a call.
#pragma once

#include "common.h"

#include <chrono>
#include <thread>
#include <utility>

namespace strew::python {

/// The calling thread's hold on the interpreter lock. It holds the lock at first.
class Gil {
 public:
  bool released() const { return state_ != nullptr; }

  void release() {
    if (!released()) state_ = PyEval_SaveThread();
  }

  void acquire() noexcept {
    if (!released()) return;
    try {
      PyEval_RestoreThread(std::exchange(state_, nullptr));
    } catch (...) {
      // The interpreter is shutting down, and ends this daemon thread by unwinding its stack. Our
      // destructors would then touch Python objects, so wait for the exit, as Python 3.14 does.
      for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

 private:
  PyThreadState* state_ = nullptr;
};

}  // namespace strew::python
