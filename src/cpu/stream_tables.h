// The tables that a stream folds into: the output itself, a shadow of it, or private copies.
#pragma once

#include "cpu/execution.h"

namespace strew::cpu {

/// The table of a tile, from row 0 and the tile's first column.
Window stream_table(const Execution& execution, const Tile& tile);

/// A tile's counts of each row's entries, from row 0, in a region of scratch.
template <class Count>
Count* stream_counts(const Execution& execution, const Tile& tile,
                     plan::Region plan::ScratchLayout::*region) {
  if (!execution.schedule.owns_rows()) return execution.piece<Count>(region, tile.worker);
  return reinterpret_cast<Count*>(execution.piece(region) + tile.worker * plan::kTileGap);
}

/// Gives a tile's part of a table in scratch its start value.
void start_stream_table(const Execution& execution, const Tile& tile);

/// Divides and narrows the table of a tile that has no copies into the output.
void finish_stream_tile(const Execution& execution, const Tile& tile);

/// Merges part of the private copies, and does the same.
void finish_stream_copies(const Execution& execution, Range rows, Range columns);

}  // namespace strew::cpu
