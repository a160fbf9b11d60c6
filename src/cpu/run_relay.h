// The run rule for private copies. Counting each row's entries before a worker's share shows where
// its runs end there. The worker folds the runs that begin in its share, and lists the entries that
// come before them, a row's "head". The first worker's table then takes over each share in turn.
#pragma once

#include "cpu/run_totals.h"

namespace strew::cpu {

/// Counts the entries before the last share.
Outcome count_earlier_entries(const Execution& execution);

/// One share, other than the first.
class RunRelay {
 public:
  RunRelay(const Execution& execution, int part);

  /// Sets the share's run counts to where the earlier shares leave them.
  void begin(std::uint8_t* run_counts);

  /// Comes before some entries are applied. Their source rows count from `first_source`.
  void note_heads(const std::uint32_t* rows, const std::uint32_t* sources, std::int64_t count,
                  std::int64_t first_source);

  void end_run(std::uint32_t row);

  /// Continues the first worker's table, whose runs `runs` and `totals` keep, through this share.
  void hand_over(const Window& table, const RunCounter& runs, RunTotals& totals) const;

 private:
  const Execution& execution_;
  int part_;
  Window table_;
  plan::RelaySizes& sizes_;
  /// Per row: 1 + the entries that its head still lacks, and 0 once that head's run has ended.
  std::uint16_t* head_states_;
  std::uint32_t* head_rows_;
  std::uint32_t* head_sources_;
  std::uint32_t* run_rows_;
  Window run_values_;
  std::int64_t lacking_ = 0;  ///< In all heads.
  Drain drain_;
};

}  // namespace strew::cpu
