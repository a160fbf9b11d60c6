// The policy for indices that are out of range.
#pragma once

#include <cstdint>

namespace strew {

/// What becomes of an index or segment id outside [0, size).
enum class Bounds : std::uint8_t {
  kRaise,  ///< The call throws IndexError.
  kWrap,   ///< -size to -1 count from the end; anything further out throws.
  kDrop,   ///< The entry is skipped; a gather yields `fill`.
};

}  // namespace strew
