// Sorts entries by row, in scratch memory.
#pragma once

#include <array>

#include "cuda/arena.h"
#include "cuda/queue.h"

namespace strew::cuda {

struct SortedEntries {
  RowGroups groups;
  std::uint32_t* payloads = nullptr;
  std::uint32_t* spare = nullptr;  ///< A word per entry, for any use.
};

class Sorter {
 public:
  /// Finds the spans of all rows, or else those at the marks if any row can be cut.
  Sorter(const plan::GpuSort& sort, std::int64_t rows, Cut runs, bool has_row_spans, Arena& scratch,
         Queue& queue);

  /// Sets the places that `make` writes to, and queues it and the sort.
  SortedEntries sort(MakePairs make) const;

 private:
  Pairs pairs(int buffer) const;
  Pairs run(const GroupJob& job) const;

  plan::GpuSort sort_;
  RowGroups groups_;
  const Arena& scratch_;
  Queue& queue_;
  std::array<Region, 2> keys_;
  std::array<Region, 2> payloads_;
  Region workspace_;
  Region row_spans_;
  Region mark_spans_;
};

}  // namespace strew::cuda
