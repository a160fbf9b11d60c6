// Method::kGather.

#include "cpu/source_strips.h"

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

/// Only whole cache lines can bypass the caches, and only whole squares can be transposed, so short
/// rows are first collected in a pack.
template <class Id>
void gather_through_pack(const Execution& execution, int tile, const Window& out,
                         const Selection<Id>& source, std::int64_t count, std::int64_t columns,
                         const Lookahead* lookahead) {
  const auto write = execution.kernels.moves->copy_past_caches;
  const std::int64_t row_bytes = columns * out.item_bytes();
  const std::int64_t at_once = execution.schedule.scratch.packs.piece_bytes / row_bytes;
  if (at_once == 0) {
    for (std::int64_t i = 0; i < count; ++i) {
      write(out.at(i, 0), source.window.at(source.row(i), 0), row_bytes);
    }
    return;
  }
  const Window pack(execution.piece(&plan::ScratchLayout::packs, tile), row_bytes,
                    out.item_bytes());
  for (std::int64_t first = 0; first < count; first += at_once) {
    const std::int64_t length = std::min(at_once, count - first);
    copy_rows<Id>(execution.kernels, {pack}, source.from_position(first), length, columns,
                  std::exchange(lookahead, nullptr));
    if (execution.schedule.transposes_out) {
      copy_all(execution.kernels, out.from(first, 0), pack, length, columns);
    } else {
      write(out.at(first, 0), pack.at(0, 0), length * row_bytes);
    }
  }
}

/// Returns false for a bad index.
template <class Id>
bool gather_strip(const Execution& execution, int tile, const Window& table, Range entries,
                  Range columns) {
  BlockList<Id> rows;
  Lookahead next;
  Selection<Id> source = {table.from(0, columns.begin), rows.data(),
                          execution.schedule.source_prefetch};
  for (std::int64_t first = entries.begin; first < entries.end; first += kBlock) {
    const std::int64_t count = std::min(kBlock, entries.end - first);
    const Window out = execution.out().from(first, columns.begin);
    const Lookahead* lookahead = execution.look_ahead({first + count, entries.end}, next);
    if (execution.schedule.keeps_rows) source.ids = execution.kept_rows<Id>() + first;
    if (!execution.schedule.keeps_rows &&
        !execution.resolve(execution.problem.sources, first, count, rows.data())) {
      if (!execution.problem.may_drop()) return false;
      gather_around_drops(execution, out, source, rows.data(), count, columns);
    } else if (execution.schedule.bypasses_caches || execution.schedule.transposes_out) {
      gather_through_pack(execution, tile, out, source, count, columns.size(), lookahead);
    } else {
      copy_rows<Id>(execution.kernels, {out}, source, count, columns.size(), lookahead);
    }
  }
  return true;
}

}  // namespace

template <class Id>
Outcome gather_rows(const Execution& execution) {
  return execution.attempt(execution.schedule.tiles(), [&](int index) {
    const Tile tile = execution.tile(index);
    const bool done = for_each_source_strip(
        execution, index, tile.columns, [&](const Window& table, Range strip) {
          return gather_strip<Id>(execution, index, table, tile.entries, strip);
        });
    return done ? Outcome::kDone : Outcome::kBadIndex;
  });
}

template Outcome gather_rows<std::uint32_t>(const Execution&);
template Outcome gather_rows<std::uint64_t>(const Execution&);

}  // namespace strew::cpu
