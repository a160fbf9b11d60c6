#include "cuda/device/mailbox.h"

#include <mutex>

#include "cuda/device/per_device.h"

namespace strew::cuda {
namespace {

struct Spares {
  std::mutex mutex;
  std::list<Mailbox::Box> boxes;
};

Spares& spares_on(int device) {
  return *once_per_device(device, [] { return new Spares; });
}

}  // namespace

Mailbox::Mailbox(Stream stream) : stream_(stream) {
  Spares& spares = spares_on(stream.device);
  const std::lock_guard guard(spares.mutex);
  if (spares.boxes.empty()) spares.boxes.emplace_back();
  Box& box = spares.boxes.front();
  if (box.posted == nullptr) {
    const OutsideCapture outside;
    if (box.answers == nullptr) {
      void* memory = nullptr;
      check(cudaMallocHost(&memory, kAnswers * sizeof(*box.answers)), "allocate pinned memory");
      box.answers = static_cast<std::int64_t*>(memory);
    }
    check(cudaEventCreateWithFlags(&box.posted, cudaEventDisableTiming), "create an event");
  }
  box_.splice(box_.end(), spares.boxes, spares.boxes.begin());
}

Mailbox::~Mailbox() {
  // After a failure, the kernel could still write into what is by then another call's box.
  if (!arrived_) dismiss(cudaStreamSynchronize(stream_.handle));
  Spares& spares = spares_on(stream_.device);
  const std::lock_guard guard(spares.mutex);
  spares.boxes.splice(spares.boxes.begin(), box_);
}

void Mailbox::post() {
  check(cudaEventRecord(box_.front().posted, stream_.handle), "read the indices");
}

void Mailbox::wait() {
  check(cudaEventSynchronize(box_.front().posted), "read the indices");
  arrived_ = true;
}

}  // namespace strew::cuda
