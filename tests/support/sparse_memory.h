// Address space for arrays that are too large to fill.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <system_error>

namespace strew::test {

/// Zeros that take no memory. Touching a page that was not opened ends the test, which proves that
/// a call neither scans nor copies the array.
class SparseMemory {
 public:
  explicit SparseMemory(std::size_t bytes)
      : bytes_(bytes),
        base_(mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (base_ == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  }
  SparseMemory(const SparseMemory&) = delete;
  SparseMemory& operator=(const SparseMemory&) = delete;
  ~SparseMemory() { munmap(base_, bytes_); }

  void* data() const { return base_; }

  /// Opens the pages of these bytes, and returns the first byte.
  std::byte* open(std::int64_t offset, std::int64_t bytes) const {
    std::byte* first = static_cast<std::byte*>(base_) + offset;
    const std::int64_t lead = offset % sysconf(_SC_PAGESIZE);
    if (mprotect(first - lead, lead + bytes, PROT_READ | PROT_WRITE) != 0) {
      throw std::system_error(errno, std::generic_category(), "mprotect");
    }
    return first;
  }

 private:
  std::size_t bytes_;
  void* base_;
};

}  // namespace strew::test
