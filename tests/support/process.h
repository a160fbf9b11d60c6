// The memory of this process.
#pragma once

#include <sanitizer/asan_interface.h>  // It defines __has_feature where the compiler does not.
#include <unistd.h>

#include <cstdint>
#include <fstream>

namespace strew::test {

#if __has_feature(address_sanitizer) || defined(__SANITIZE_ADDRESS__)
inline constexpr bool kHasAddressSanitizer = true;
#else
inline constexpr bool kHasAddressSanitizer = false;
#endif

/// In bytes.
struct ProcessMemory {
  std::int64_t mapped = 0;
  std::int64_t resident = 0;
};

inline ProcessMemory process_memory() {
  ProcessMemory pages;
  std::ifstream("/proc/self/statm") >> pages.mapped >> pages.resident;
  return {pages.mapped * sysconf(_SC_PAGESIZE), pages.resident * sysconf(_SC_PAGESIZE)};
}

}  // namespace strew::test
