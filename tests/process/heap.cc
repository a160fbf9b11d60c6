#include "process/heap.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

bool is_granted(std::size_t bytes) {
  namespace heap = strew::test::heap;
  ++heap::requests;
  heap::requested_bytes += static_cast<std::int64_t>(bytes);
  return heap::grants < 0 || heap::grants-- != 0;
}

void* allocate(std::size_t bytes, std::size_t alignment) {
  void* memory = nullptr;
  if (!is_granted(bytes) ||
      posix_memalign(&memory, std::max(alignment, sizeof(void*)), bytes) != 0) {
    throw std::bad_alloc();
  }
  return memory;
}

}  // namespace

extern "C" {
void* __real_malloc(std::size_t bytes);
void* __real_calloc(std::size_t count, std::size_t size);
void* __wrap_malloc(std::size_t bytes) {
  return is_granted(bytes) ? __real_malloc(bytes) : nullptr;
}
void* __wrap_calloc(std::size_t count, std::size_t size) {
  return is_granted(count * size) ? __real_calloc(count, size) : nullptr;
}
}

void* operator new(std::size_t bytes) { return allocate(bytes, alignof(std::max_align_t)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment));
}
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return __wrap_malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }
