#include "cpu/memory.h"

#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <new>

namespace strew::cpu {
namespace {

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kMostKeptBytes = 64 << 20;

/// Sits just before the aligned memory.
struct Header {
  void* allocation;
  std::size_t bytes;
};

Header& header_of(void* memory) { return static_cast<Header*>(memory)[-1]; }

void* allocate_aligned(std::size_t bytes, bool zeroed) {
  constexpr std::size_t kLeastHugeBytes = 4 << 20;
  constexpr std::size_t kPage = 4096;
  const std::size_t padded = bytes + kAlignment + sizeof(Header);
  auto* allocation = static_cast<std::byte*>(zeroed ? std::calloc(padded, 1) : std::malloc(padded));
  if (allocation == nullptr) throw std::bad_alloc();
  const auto address = reinterpret_cast<std::uintptr_t>(allocation);
  if (bytes >= kLeastHugeBytes) madvise(allocation + (-address % kPage), bytes, MADV_HUGEPAGE);
  void* memory = allocation + sizeof(Header) + -(address + sizeof(Header)) % kAlignment;
  header_of(memory) = {allocation, bytes};
  return memory;
}

void free_aligned(void* memory) {
  if (memory != nullptr) std::free(header_of(memory).allocation);
}

/// Keeps the last block for the next call, because fresh pages are slow.
class KeptScratch final : public ScratchSource {
 public:
  void* acquire(std::size_t bytes) override {
    void* memory = kept_.exchange(nullptr);
    if (memory != nullptr && header_of(memory).bytes >= bytes) return memory;
    // A block that is too large to keep does not push out the one that we have.
    free_aligned(bytes < kMostKeptBytes ? memory : kept_.exchange(memory));
    return allocate_aligned(bytes, false);
  }

  void release(void* memory, std::size_t bytes) noexcept override {
    free_aligned(bytes < kMostKeptBytes ? kept_.exchange(memory) : memory);
  }

 private:
  std::atomic<void*> kept_ = nullptr;
};

// Never destroyed: a thread may still be in a call when the process exits.
ScratchSource& kept_scratch() {
  static auto* const source = new KeptScratch;
  return *source;
}

}  // namespace

std::shared_ptr<void> allocate(std::size_t bytes, bool zeroed) {
  return {allocate_aligned(bytes, zeroed), &free_aligned};
}

Scratch::Scratch(std::size_t bytes, const Context& context) : bytes_(bytes) {
  if (context.scratch != nullptr && bytes > 0) {
    source_ = context.scratch;
  } else if (bytes > small_.size()) {
    source_ = &kept_scratch();
  }
  memory_ = source_ ? static_cast<std::byte*>(source_->acquire(bytes)) : small_.data();
}

Scratch::~Scratch() {
  if (source_) source_->release(memory_, bytes_);
}

}  // namespace strew::cpu
