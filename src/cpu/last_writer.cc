// Method::kLastWriter. Each worker notes, per row, the last of its entries that names it.

#include <cstring>

#include "cpu/execution.h"

namespace strew::cpu {
namespace {

using Id = std::uint32_t;

/// Entries count from 1 here, so that 0 means none, and a later one is a larger one.
Id* last_writers(const Execution& execution, int part) {
  return execution.piece<Id>(&plan::ScratchLayout::tables, part);
}

Outcome note_writers(const Execution& execution, int part) {
  Id* const writers = last_writers(execution, part);
  std::memset(writers, 0, execution.problem.rows * sizeof(Id));
  const Range entries = execution.tile(part).entries;
  BlockList<Id> rows;
  for (std::int64_t first = entries.begin; first < entries.end; first += kBlock) {
    const std::int64_t count = std::min(kBlock, entries.end - first);
    if (execution.find(execution.problem.targets, first, count, rows.data()) == Found::kBadIndex) {
      return Outcome::kBadIndex;
    }
    for (std::int64_t i = 0; i < count; ++i) {
      if (rows[i] != kDropped<Id>) writers[rows[i]] = static_cast<Id>(first + i + 1);
    }
  }
  return Outcome::kDone;
}

void copy_winners(const Execution& execution, Range rows, Range columns) {
  BlockList<Id> entries;
  BlockList<Id> written;
  for (std::int64_t first = rows.begin; first < rows.end; first += kBlock) {
    const std::int64_t count = std::min(kBlock, rows.end - first);
    std::fill_n(entries.begin(), count, 0);
    for (int part = 0; part < execution.schedule.row_parts; ++part) {
      const Id* writers = last_writers(execution, part) + first;
      for (std::int64_t i = 0; i < count; ++i) entries[i] = std::max(entries[i], writers[i]);
    }
    // A row without a writer wraps to kDropped.
    for (std::int64_t i = 0; i < count; ++i) --entries[i];
    const std::int64_t kept = execution.kernels.ids->select(entries.data(), kConsecutive.data(),
                                                            count, {0, execution.problem.entries},
                                                            entries.data(), written.data());
    copy_rows<Id>(execution.kernels, {execution.out().from(first, columns.begin), written.data()},
                  {execution.source().from(0, columns.begin), entries.data(),
                   execution.schedule.source_prefetch},
                  kept, columns.size());
  }
}

}  // namespace

Outcome copy_last_writers(const Execution& execution) {
  const int parts = execution.schedule.row_parts;
  const Outcome found =
      execution.attempt(parts, [&](int part) { return note_writers(execution, part); });
  if (found != Outcome::kDone) return found;
  run_start_pass(execution);
  execution.share_out(parts,
                      [&](Range rows, Range columns) { copy_winners(execution, rows, columns); });
  return Outcome::kDone;
}

}  // namespace strew::cpu
