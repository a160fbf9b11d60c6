// Brings the weights of one tile's entries into the form that a FoldJob takes.
#pragma once

#include "cpu/accumulators.h"
#include "cpu/ordered_entries.h"

namespace strew::cpu {

/// What a call returns or points a job at lasts until the next.
template <class Id>
class Weights {
 public:
  Weights(const Execution& execution, int tile)
      : execution_(execution),
        problem_(execution.problem),
        tile_(tile),
        one_head_(problem_.fold.partial_dtype()) {}

  /// Where the caller has them.
  Selection<Id> rows(const Batch<Id>& batch) const;

  /// One head's weights of a batch, as consecutive accumulators.
  const std::byte* read(const Batch<Id>& batch, std::int64_t head);

  /// Packs the weights that some entries have for at most kBlock columns, for Kernels::fold_heads.
  void pack_heads(FoldJob& job, const Selection<Id>& weights, Range entries, Range columns);

 private:
  void widen(std::byte* to, std::byte* from, std::int64_t count) const;

  const Execution& execution_;
  const Problem& problem_;
  int tile_;
  Accumulators one_head_;
  BlockList<std::uint32_t> column_heads_;
};

}  // namespace strew::cpu
