// The sizes at which memory comes from the kernel, which must map and clear each page.
#pragma once

#include <cstddef>

namespace strew::plan {

inline constexpr std::size_t kPage = 4 << 10;
inline constexpr std::size_t kHugePage = 2 << 20;

/// From this size on, malloc always maps fresh pages.
inline constexpr std::size_t kFreshPagesBytes = 32 << 20;

/// One block under this size, of scratch or of a freed result, is kept for the next call.
inline constexpr std::size_t kMostKeptBytes = 64 << 20;

}  // namespace strew::plan
