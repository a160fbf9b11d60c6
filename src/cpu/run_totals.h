// The run rule for a stream. A table row holds its current run; the runs before it are summed here.
#pragma once

#include "cpu/execution.h"
#include "plan/scratch.h"

namespace strew::cpu {

/// Joins a row of accumulators `from` into `to`, and leaves the identity in `from`.
using Drain = void (*)(const Window& to, const Window& from, std::int64_t columns, bool to_is_new);

Drain drain_for(Fold fold);

class RunTotals {
 public:
  /// `table` is linear, and starts at the tile's first column.
  RunTotals(const Execution& execution, int tile, const Window& table, std::int64_t columns);

  /// Takes the finished run out of a row, which starts again from the identity.
  void end_run(std::uint32_t row) { add_run(row, table_.from(row, 0)); }

  /// The same for a row's next run, which was folded elsewhere.
  void add_run(std::uint32_t row, const Window& run);

  /// Joins the totals back into their rows.
  void finish();

 private:
  /// `record` counts from 1; if it is 0, a new one is made.
  void add(std::uint32_t& record, std::uint32_t row, const Window& member);

  Window table_;
  std::int64_t columns_;
  Drain drain_;
  std::uint32_t* slots_;  ///< A hash table from rows to records.
  std::int64_t slot_count_;
  bool has_slot_per_row_;
  plan::RunTotal* records_;
  Window values_;
  std::uint32_t record_count_ = 0;
};

}  // namespace strew::cpu
