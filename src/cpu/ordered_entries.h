// The entries of a problem in order of row, a batch at a time.
#pragma once

#include "cpu/execution.h"
#include "cpu/grouping.h"
#include "cpu/sort.h"

namespace strew::cpu {

/// How far ahead to prefetch what is read by Batch::positions.
inline constexpr int kPositionPrefetch = 64;

/// Consecutive entries in order of row, cut into segments.
template <class Id>
struct Batch {
  std::int64_t segments = 0;
  std::int64_t first = 0;     ///< The input position of entry 0, if the input is in order.
  bool is_reordered = false;  ///< If so, and plan::needs_positions(), `positions` is set.
  BlockList<Id> rows;         ///< Per segment.
  BlockList<std::uint32_t> starts;
  BlockList<Id> sources;  ///< If an array names them.
  BlockList<Id> positions;
  Lookahead next;
  const Lookahead* lookahead = nullptr;  ///< `next`, if there is any.

  std::int64_t entries() const { return starts[segments]; }

  /// The batch's rows of a window that has one for each entry of the input.
  Selection<Id> by_position(const Window& window, int prefetch) const {
    if (!is_reordered) return {window.from(first, 0), nullptr, prefetch};
    return {window, positions.data(), prefetch};
  }
};

/// The order is that of a sort, of Groups, or the caller's own, which is verified as it is read.
template <class Id>
class OrderedEntries {
 public:
  /// `sorted` is given if the schedule sorts.
  OrderedEntries(const Execution& execution, std::span<const SortedEntry<Id>> sorted);

  std::int64_t size() const { return size_; }
  std::int64_t row(std::int64_t position) const;

  /// How many entries next to one, on the side `direction` (1 or -1), share its row.
  std::int64_t equal_neighbours(std::int64_t position, int direction) const;

  /// Returns false if the entries are not in order, or not all in bounds.
  bool read(std::int64_t first, std::int64_t count, Batch<Id>& batch) const;

 private:
  bool read_sorted(std::int64_t count, Batch<Id>& batch) const;
  bool read_grouped(std::int64_t count, Batch<Id>& batch) const;
  bool find_segments(const Id* rows, std::int64_t count, Batch<Id>& batch) const;
  /// Reads the source rows at the batch's positions from the caller's array.
  bool look_up_sources(std::int64_t count, Batch<Id>& batch) const;
  /// The place in the lists of the Groups of the segment that a position lies in.
  std::int64_t listed_segment(std::int64_t position) const;
  /// The next batch will read `rest` from its start.
  template <class T>
  void look_ahead(std::span<const T> rest, Batch<Id>& batch) const;

  const Execution& execution_;
  const SortedEntry<Id>* sorted_;
  const SortedGroups* groups_ = nullptr;
  std::int64_t size_;
};

}  // namespace strew::cpu
