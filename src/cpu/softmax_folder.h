// Softmax and logsumexp of the segments of one tile. A few segments at a time go through all steps
// in packs, so the input is read once, and the exponentials fill whole vectors at any width.
#pragma once

#include "cpu/ordered_entries.h"

namespace strew::cpu {

template <class Id>
class SoftmaxFolder {
 public:
  /// A long segment takes a round for its max, one for its sum and, in a softmax, one for shares.
  static int rounds(const Problem& problem) { return problem.softmax == Softmax::kShares ? 3 : 2; }

  SoftmaxFolder(const Execution& execution, int tile, const Window& source, Range columns,
                int round);

  // As in SegmentFolder.
  void fold_whole(Batch<Id>& batch);
  void fold_pieces(Batch<Id>& batch, std::int64_t first_slot, std::int64_t piece);
  void join_pieces(Id row, std::int64_t first_slot, std::int64_t length);

 private:
  enum Round : std::uint8_t { kMaxRound, kSumRound, kSharesRound };
  enum Pack : std::uint8_t { kValues, kMaxima, kTerms, kSums, kRepeated };

  /// Some segments of a batch, and some columns, that fit the packs.
  struct Part {
    const Batch<Id>& batch;
    Range segments;
    Range entries;
    Range columns;
  };

  template <class Body>
  void for_each_part(const Batch<Id>& batch, Body body) const;
  Window pack(Pack which, std::int64_t columns) const;
  Window slots(std::int64_t item_bytes) const;
  Window long_maxima(std::int64_t first_slot) const;

  // Windows of these steps are contiguous, and begin at the part's first entry and column.
  Window read_values(const Part& part) const;
  void fold(FoldRows kernel, const Part& part, const Window& entries, const Window& totals) const;
  /// A copy of row owners[i] of `totals` for each entry i of the batch.
  Window repeat(const Part& part, const Window& totals, const std::uint32_t* owners) const;
  Window find_terms(const Part& part, const Window& values, const Window& repeated_maxima) const;
  void write_shares(const Part& part, const Window& terms, const Window& repeated_sums) const;
  void write_log_sums(const Id* rows, std::int64_t count, Range columns, const Window& maxima,
                      const Window& sums) const;

  const Execution& execution_;
  const Problem& problem_;
  int tile_;
  Window source_;
  Range columns_;
  int round_;
  FoldRows max_;
  FoldRows sum_;
  const SoftmaxKernels& steps_;
};

}  // namespace strew::cpu
