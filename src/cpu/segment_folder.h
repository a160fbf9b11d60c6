// Turns segments into FoldJobs for one tile, with packing where the layout needs it.
#pragma once

#include "cpu/ordered_entries.h"
#include "cpu/weights.h"

namespace strew::cpu {

/// Leaves the run-rule total of `count` rows in the first.
void join_rows(FoldRows join, const Window& partials, std::int64_t count, std::int64_t columns);

/// The end of the segments from `first` on that have at most `most_entries`, but at least one.
inline std::int64_t end_of_part(const std::uint32_t* starts, std::int64_t first,
                                std::int64_t segments, std::int64_t most_entries) {
  return std::upper_bound(starts + first + 2, starts + segments + 1, starts[first] + most_entries) -
         starts - 1;
}

template <class Id>
class SegmentFolder {
 public:
  /// How often the pieces of a long segment are folded and joined.
  static int rounds(const Problem& /*problem*/) { return 1; }

  SegmentFolder(const Execution& execution, int tile, const Window& source, Range columns,
                int round);

  /// Writes the output row of each segment.
  void fold_whole(Batch<Id>& batch);

  /// The segments are the pieces of the row batch.rows[0] from number `piece` on. Writes their
  /// partial results to the row's slots. Piece 0 begins from the row's start value.
  void fold_pieces(Batch<Id>& batch, std::int64_t first_slot, std::int64_t piece);

  /// Joins the pieces of a row of `length` entries, from `slot` on, and writes the row.
  void join_pieces(Id row, std::int64_t slot, std::int64_t length);

 private:
  /// Whole rows of each array of a job.
  struct Operands {
    Selection<Id> source;
    Selection<Id> start;
    Selection<Id> out;
    Selection<Id> winners;  ///< Only if the problem finds positions.
    Selection<Id> weights;  ///< Only if heads are folded together.
  };

  /// Calls body(head, columns) for each head that has some of the tile's columns, or once for all.
  template <class Body>
  void for_each_head(Body body) const;
  Selection<Id> source_rows(const Batch<Id>& batch) const;
  /// A job on all of a batch, without its operands.
  FoldJob job_for(const Batch<Id>& batch, std::int64_t head);
  void run(FoldJob job, Range columns, const Operands& operands);
  /// The same where the kernel cannot reach an operand in place.
  void run_packed(FoldJob job, Range columns, const Operands& operands);
  /// Positions too wide for the kernel were given to it as places in the batch.
  void widen_positions(const Batch<Id>& batch, const Selection<Id>& winners) const;
  void join_winners(Id row, std::int64_t slot, std::int64_t pieces);
  Window winner_slots() const;
  Window slots() const;
  Window weight_slots(std::int64_t head) const;

  const Execution& execution_;
  const Problem& problem_;
  int tile_;
  Window source_;
  Range columns_;
  bool takes_heads_together_;
  bool is_weighted_;  ///< By one weight for all columns of a job.
  Origin origin_;
  FoldRows kernel_;
  Weights<Id> weights_;
};

}  // namespace strew::cpu
