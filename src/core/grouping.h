// What a back end has made of the ids of a Groups.
#pragma once

#include <strew/dtype.h>

#include <cstdint>
#include <limits>

namespace strew {

/// Each back end derives from this, adds the sorted order in the form that it folds by, and owns
/// the memory.
struct Grouping {
  std::int64_t entries = 0;
  std::int64_t segments = 0;
  std::int64_t kept = 0;     ///< The entries that were not dropped.
  std::int64_t longest = 0;  ///< No segment has more entries.

  /// Dense, of id_dtype(): the segment of each entry, or -1.
  const void* ids = nullptr;
  /// If compact: for each segment, the coordinates of its row in the ids that were grouped.
  const std::int64_t* keys = nullptr;

  DType id_dtype() const {
    return segments <= std::numeric_limits<std::int32_t>::max() ? DType::kInt32 : DType::kInt64;
  }
};

}  // namespace strew
