// Counts and fails allocations. It replaces operator new, and the linker sends it the calls of
// malloc and calloc that strew makes, but not those of OpenMP or the C library.
#pragma once

#include <atomic>
#include <cstdint>

namespace strew::test::heap {

/// How many allocations succeed before one fails; negative for no failure.
inline std::atomic<int> grants = -1;

/// All that was ever asked for.
inline std::atomic<std::int64_t> requests = 0;
inline std::atomic<std::int64_t> requested_bytes = 0;

}  // namespace strew::test::heap
