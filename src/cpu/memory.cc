#include "cpu/memory.h"

#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "plan/pages.h"

namespace strew::cpu {
namespace {

using plan::kFreshPagesBytes;
using plan::kHugePage;
using plan::kMostKeptBytes;
using plan::kPage;

constexpr std::size_t kAlignment = 64;

/// Advice is only a hint, so its failure is no error.
void advise(std::span<std::byte> memory, int advice) {
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory.data()) % kPage;
  madvise(memory.data() + skipped, (memory.size() - skipped) / kPage * kPage, advice);
}

/// Sits just before the aligned memory.
struct Header {
  void* allocation;
  std::size_t bytes;
};

Header& header_of(void* memory) { return static_cast<Header*>(memory)[-1]; }

void* allocate_aligned(std::size_t bytes, bool zeroed) {
  // A block that is mapped afresh is made of whole huge pages: the faults on small ones at its ends
  // would take a good part of the time of all the rest.
  const std::size_t alignment = bytes >= kFreshPagesBytes ? kHugePage : kAlignment;
  const std::size_t whole = bytes + -bytes % alignment;
  const std::size_t padded = whole + alignment + sizeof(Header);
  auto* allocation = static_cast<std::byte*>(zeroed ? std::calloc(padded, 1) : std::malloc(padded));
  if (allocation == nullptr) throw std::bad_alloc();
  const auto address = reinterpret_cast<std::uintptr_t>(allocation);
  std::byte* memory = allocation + sizeof(Header) + -(address + sizeof(Header)) % alignment;
  if (bytes >= 2 * kHugePage) advise({memory, whole}, MADV_HUGEPAGE);
  header_of(memory) = {allocation, bytes};
  return memory;
}

void free_aligned(void* memory) {
  if (memory != nullptr) std::free(header_of(memory).allocation);
}

/// Keeps the last block for the next call, because fresh pages are slow.
class KeptBlock final : public ScratchSource {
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
ScratchSource& kept_block() {
  static auto* const source = new KeptBlock;
  return *source;
}

}  // namespace

std::shared_ptr<void> allocate(std::size_t bytes, bool zeroed) {
  // The C library reuses smaller blocks by itself.
  if (zeroed || bytes < kFreshPagesBytes) return {allocate_aligned(bytes, zeroed), &free_aligned};
  return {kept_block().acquire(bytes),
          [bytes](void* memory) { kept_block().release(memory, bytes); }};
}

SmallPages::SmallPages(std::span<std::byte> memory) : memory_(memory) {
  advise(memory_, MADV_NOHUGEPAGE);
}

SmallPages::~SmallPages() { advise(memory_, MADV_HUGEPAGE); }

Scratch::Scratch(std::size_t bytes, const Context& context) : bytes_(bytes) {
  if (context.workspace && bytes > 0) {
    memory_ = context.workspace->data();
    return;
  }
  if (context.scratch != nullptr && bytes > 0) {
    source_ = context.scratch;
  } else if (bytes > small_.size()) {
    source_ = &kept_block();
  }
  memory_ = source_ ? static_cast<std::byte*>(source_->acquire(bytes)) : small_.data();
}

Scratch::~Scratch() {
  if (source_) source_->release(memory_, bytes_);
}

}  // namespace strew::cpu
