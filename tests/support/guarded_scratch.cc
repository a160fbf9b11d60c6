#include "support/guarded_scratch.h"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstring>
#include <new>

namespace strew::test {
namespace {

constexpr std::size_t kGuardBytes = 256;
constexpr std::align_val_t kAlignment{kGuardBytes};
constexpr unsigned char kJunk = 0xa5;

}  // namespace

void* GuardedScratch::acquire(std::size_t bytes) {
  auto* block = static_cast<unsigned char*>(operator new(bytes + 2 * kGuardBytes, kAlignment));
  std::memset(block, kJunk, bytes + 2 * kGuardBytes);
  ASAN_POISON_MEMORY_REGION(block, kGuardBytes);
  ASAN_POISON_MEMORY_REGION(block + kGuardBytes + bytes, kGuardBytes);
  held_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, held_bytes_);
  return block + kGuardBytes;
}

void GuardedScratch::release(void* memory, std::size_t bytes) noexcept {
  unsigned char* block = static_cast<unsigned char*>(memory) - kGuardBytes;
  for (const unsigned char* guard : {block, block + kGuardBytes + bytes}) {
    ASAN_UNPOISON_MEMORY_REGION(guard, kGuardBytes);
    if (std::count(guard, guard + kGuardBytes, kJunk) != kGuardBytes) guards_intact_ = false;
  }
  held_bytes_ -= bytes;
  operator delete(block, kAlignment);
}

}  // namespace strew::test
