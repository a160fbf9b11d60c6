// A "GPU" whose memory is the heap. The linker takes this cuda_backend() before the library's.
#include <cstring>
#include <new>

#include "cuda/device.h"
#include "cuda/host/host_queue.h"
#include "ops/gpu_backend.h"

namespace strew::test {
namespace {

class HostBackend final : public ops::GpuBackend {
 public:
  std::optional<ops::BadIndex> run(const Problem& problem, const Context& context) override {
    return run_on(queue_, problem, context);
  }

  GroupingOrFault group(const Problem& problem, bool compact, const Context& context) override {
    return group_on(queue_, problem, compact, context);
  }

  void transfer(void* to, const void* from, std::size_t bytes, Device /*device*/,
                const Context& /*context*/) override {
    queue_.transfer(to, from, bytes);
  }

  std::int64_t largest_index(const IndexArray& indices, std::int64_t count, Device /*device*/,
                             const Context& /*context*/) override {
    return largest_index_on(queue_, indices, count);
  }

  std::shared_ptr<void> allocate(std::size_t bytes, bool /*zeroed*/, Device /*device*/,
                                 const Context& /*context*/) override {
    return device_memory(bytes);
  }

  std::shared_ptr<void> lock(Device /*device*/, const Extent& /*out*/, const Extent& /*data*/,
                             const Context& /*context*/) override {
    return nullptr;
  }

 private:
  std::shared_ptr<void> lasting_memory(std::size_t bytes, Device /*device*/) override {
    return device_memory(bytes);
  }

  std::shared_ptr<void> own_scratch(std::size_t bytes, Device /*device*/,
                                    const Context& /*context*/) override {
    return device_memory(bytes);
  }

  HostQueue queue_;
};

}  // namespace

std::shared_ptr<std::byte> device_memory(std::size_t bytes) {
  static constexpr std::align_val_t kAlignment{256};
  return {static_cast<std::byte*>(std::memset(operator new(bytes, kAlignment), kJunk, bytes)),
          [](std::byte* memory) { operator delete(memory, kAlignment); }};
}

void copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

}  // namespace strew::test

strew::ops::Backend& strew::ops::cuda_backend() {
  static test::HostBackend backend;
  return backend;
}
