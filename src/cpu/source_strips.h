// A strided source that a tile reads many times over, or against its grain, is first copied into a
// dense strip of columns. The strip is bounded, so a wide source takes several.
#pragma once

#include "cpu/execution.h"

namespace strew::cpu {

/// Calls body(source, strip) on ranges that cover `columns`, until it returns false. Only the
/// strip's columns of `source` may be read.
template <class Body>
bool for_each_source_strip(const Execution& execution, int tile, Range columns, Body body) {
  const std::int64_t width = execution.schedule.strip_columns;
  const Window source = execution.source();
  if (width == 0) return body(source, columns);
  for (std::int64_t first = columns.begin; first < columns.end; first += width) {
    const Range strip = {first, std::min(first + width, columns.end)};
    const Window dense(execution.piece(&plan::ScratchLayout::strips, tile),
                       strip.size() * source.item_bytes(), source.item_bytes());
    copy_all(execution.kernels, dense, source.from(0, first), execution.problem.source_rows,
             strip.size());
    if (!body(dense.from(0, -first), strip)) return false;
  }
  return true;
}

}  // namespace strew::cpu
