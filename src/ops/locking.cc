#include "ops/locking.h"

#include <pthread.h>

#include <array>
#include <condition_variable>
#include <memory>
#include <mutex>

namespace strew::ops {
namespace {

/// The locks that are held or wanted, newest first. Each waits only for earlier ones, so none
/// starves.
struct Queue {
  std::mutex mutex;
  std::condition_variable released;
  ExtentLock* newest = nullptr;
};

// Never destroyed: a thread may still be in a call when the process exits.
Queue& queue() {
  static Queue* const shared = [] {
    // The threads that held locks do not exist in a forked child.
    pthread_atfork(nullptr, nullptr, [] { std::construct_at(&queue()); });
    alignas(Queue) static std::array<std::byte, sizeof(Queue)> storage;
    return new (storage.data()) Queue;
  }();
  return *shared;
}

}  // namespace

ExtentLock::ExtentLock(Extent out, Extent data) : out_(out), data_(data) {
  std::unique_lock guard(queue().mutex);
  earlier_ = std::exchange(queue().newest, this);
  queue().released.wait(guard, [this] { return !waits_for_an_earlier_lock(); });
}

ExtentLock::~ExtentLock() {
  const std::lock_guard guard(queue().mutex);
  ExtentLock** link = &queue().newest;
  while (*link != this) link = &(*link)->earlier_;
  *link = earlier_;
  queue().released.notify_all();
}

bool ExtentLock::waits_for_an_earlier_lock() const {
  for (const ExtentLock* other = earlier_; other != nullptr; other = other->earlier_) {
    if (out_.meets(other->out_) || out_.meets(other->data_) || data_.meets(other->out_))
      return true;
  }
  return false;
}

}  // namespace strew::ops
