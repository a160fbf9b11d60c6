// Method::kGather.

#include "cpu/execution.h"

namespace strew::cpu {
namespace {

/// Copies the rows of a block that has dropped entries, and fills theirs.
template <class Id>
void gather_around_drops(const Execution& execution, const Window& out, const Selection<Id>& source,
                         Id* rows, std::int64_t count, Range columns) {
  BlockList<Id> positions;
  std::int64_t kept = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    if (rows[i] == kDropped<Id>) {
      fill_all(out.from(i, 0), 1, columns.size(), execution.problem.fill, columns.begin);
    } else {
      positions[kept] = static_cast<Id>(i);
      rows[kept++] = rows[i];
    }
  }
  copy_rows<Id>(execution.kernels, {out, positions.data()}, source, kept, columns.size());
}

template <class Id>
Outcome gather_tile(const Execution& execution, const Tile& tile) {
  BlockList<Id> rows;
  const Selection<Id> source = {execution.source().from(0, tile.columns.begin), rows.data(),
                                execution.schedule.source_prefetch};
  for (std::int64_t first = tile.entries.begin; first < tile.entries.end; first += kBlock) {
    const std::int64_t count = std::min(kBlock, tile.entries.end - first);
    const Window out = execution.out().from(first, tile.columns.begin);
    if (execution.resolve(execution.problem.sources, first, count, rows.data())) {
      copy_rows<Id>(execution.kernels, {out}, source, count, tile.columns.size());
    } else if (execution.drops()) {
      gather_around_drops(execution, out, source, rows.data(), count, tile.columns);
    } else {
      return Outcome::kBadIndex;
    }
  }
  return Outcome::kDone;
}

}  // namespace

template <class Id>
Outcome gather_rows(const Execution& execution) {
  return execution.attempt(execution.schedule.tiles(), [&](int index) {
    return gather_tile<Id>(execution, execution.tile(index));
  });
}

template Outcome gather_rows<std::uint32_t>(const Execution&);
template Outcome gather_rows<std::uint64_t>(const Execution&);

}  // namespace strew::cpu
