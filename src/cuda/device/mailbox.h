// Host memory that a kernel leaves its answers in, so that nothing needs clearing or copying.
#pragma once

#include <cstdint>
#include <list>

#include "cuda/device/runtime.h"

namespace strew::cuda {

/// Mailboxes are reused and never freed, since freeing pinned memory would wait for every stream.
class Mailbox {
 public:
  static constexpr int kAnswers = 512;

  explicit Mailbox(Stream stream);
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox();

  std::int64_t* answers() const { return box_.front().answers; }

  /// Marks the point in the stream at which the answers are complete.
  void post();
  void wait();

  struct Box {
    std::int64_t* answers = nullptr;
    cudaEvent_t posted = nullptr;
  };

 private:
  Stream stream_;
  /// One box, which the destructor can hand back without allocating.
  std::list<Box> box_;
  bool arrived_ = false;
};

}  // namespace strew::cuda
