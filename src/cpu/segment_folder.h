// Turns segments into FoldJobs for one tile: weights, and packing where the layout needs it.
#pragma once

#include "cpu/accumulators.h"
#include "cpu/execution.h"

namespace strew::cpu {

/// How far ahead to prefetch what is read by Batch::positions.
inline constexpr int kPositionPrefetch = 64;

/// Consecutive entries in order of row, cut into segments.
template <class Id>
struct Batch {
  std::int64_t segments = 0;
  std::int64_t first = 0;     ///< The input position of entry 0, if the input is in order.
  bool is_reordered = false;  ///< If so, and there are weights, `positions` is set.
  BlockList<Id> rows;         ///< Per segment.
  BlockList<std::uint32_t> starts;
  BlockList<Id> sources;  ///< Unless they are in order and no array names them.
  BlockList<Id> positions;
  Lookahead next;
  const Lookahead* lookahead = nullptr;  ///< `next`, if there is any.

  std::int64_t entries() const { return starts[segments]; }
};

template <class Id>
class SegmentFolder {
 public:
  SegmentFolder(const Execution& execution, int tile, const Window& source, Range columns);

  /// Writes the output row of each segment.
  void fold_whole(Batch<Id>& batch);

  /// The segments are pieces of the row batch.rows[0]. Writes their partial results to the slots
  /// from `slot` on. The first piece of all begins from the row's start value.
  void fold_pieces(Batch<Id>& batch, std::int64_t slot, bool has_first_piece);

  /// Joins the pieces of a row of `length` entries, from `slot` on, and writes the row.
  void join_pieces(Id row, std::int64_t slot, std::int64_t length);

 private:
  /// Calls body(head, columns) for each head that has some of the tile's columns.
  template <class Body>
  void for_each_head(Body body) const;
  Selection<Id> source_rows(const Batch<Id>& batch) const;
  /// A job on all of a batch, without its operands.
  FoldJob job_for(const Batch<Id>& batch, std::int64_t head);
  /// The weights of a batch as consecutive accumulators.
  const std::byte* read_weights(const Batch<Id>& batch, std::int64_t head);
  /// Runs `job`, whose operands are whole rows, on `columns`.
  void run(FoldJob job, Range columns, const Selection<Id>& source, const Selection<Id>& start,
           const Selection<Id>& out);
  /// The same where the kernel cannot reach an operand in place.
  void run_packed(FoldJob job, Range columns, const Selection<Id>& source,
                  const Selection<Id>& start, const Selection<Id>& out);
  /// Leaves the run-rule total of `count` rows in the first.
  void join_rows(const Window& partials, std::int64_t count, std::int64_t columns);
  Window slots() const;
  Window weight_slots(std::int64_t head) const;

  const Execution& execution_;
  const Problem& problem_;
  int tile_;
  Window source_;
  Range columns_;
  bool is_weighted_;
  Origin origin_;
  FoldRows kernel_;
  Accumulators weights_;
};

}  // namespace strew::cpu
