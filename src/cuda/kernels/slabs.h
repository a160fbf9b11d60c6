// The order in which threads take the column blocks of many rows.
#pragma once

#include "core/portable.h"

namespace strew::cuda {

/// All rows are done for `width` column blocks before any is for the next. So neighbouring threads
/// have neighbouring memory whichever axis is indexed, and a row that is named again is still in
/// the cache.
struct Slabs {
  struct Place {
    std::int64_t item;
    std::int64_t block;  ///< Past `blocks` for the idle threads of a last, narrower slab.
  };

  std::int64_t blocks = 1;
  std::int64_t width = 1;

  STREW_PORTABLE std::int64_t threads(std::int64_t items) const {
    return items * round_up(blocks, width);
  }

  STREW_PORTABLE Place place(std::int64_t thread, std::int64_t items) const {
    const std::int64_t item = thread / width;
    const std::int64_t block = thread - item * width;
    if (item < items) return {item, block};
    const std::int64_t slab = item / items;
    return {item - slab * items, block + slab * width};
  }
};

}  // namespace strew::cuda
