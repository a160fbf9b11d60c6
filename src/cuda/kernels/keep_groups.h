// Turns sorted pairs into the arrays that a Groups keeps. A thread has one position.
#pragma once

#include "cuda/kernels/grouping.h"

namespace strew::cuda {

/// What the host must know before it allocates. It starts as zeros.
struct GroupFacts {
  Position dropped;
  Position longest;  ///< Of the rows that have a mark span.
  std::uint32_t is_shuffled;
};

struct SurveyGroups {
  RowGroups groups;  ///< With mark spans, if any row can be cut.
  Order order;
  GroupFacts* facts;
  /// If not null, receives a 1 where a row begins, and else a 0.
  std::uint32_t* beginnings;

  STREW_PORTABLE std::int64_t threads() const { return groups.entries(); }

  STREW_PORTABLE void operator()(std::int64_t position) const {
    const bool begins = groups.key_changes_at(position);
    const bool is_dropped = groups.keys[position] == groups.rows;
    if (beginnings != nullptr) beginnings[position] = begins && !is_dropped ? 1 : 0;
    if (begins && is_dropped) facts->dropped = static_cast<Position>(groups.entries() - position);
    if (order[position] != position && peek(&facts->is_shuffled) == 0) facts->is_shuffled = 1;
    if (groups.mark_spans != nullptr && position % kRunLength == 0) {
      extend_atomically(&facts->longest, groups.mark_spans[position / kRunLength].size(), false);
    }
  }
};

/// Also clears the row spans of `kept`, which are no more than the positions.
struct KeepGroups {
  RowGroups sorted;
  Order sorted_order;
  RowGroups kept;
  std::uint32_t* kept_order;  ///< Null if the entries are in order.
  Keys ids;

  // For compact groups.
  const std::uint32_t* rows_begun;  ///< The running sum of SurveyGroups::beginnings.
  std::int64_t* coordinates;
  int depth;
  Several<std::int64_t, kMaxRank> limits = {};

  STREW_PORTABLE std::int64_t threads() const { return sorted.entries(); }

  STREW_PORTABLE void operator()(std::int64_t position) const {
    const std::int64_t row = sorted.keys[position];
    const Position entry = sorted_order[position];
    const bool is_dropped = row == sorted.rows;
    const std::int64_t segment = rows_begun != nullptr ? rows_begun[position] - 1 : row;
    kept.keys.set(position, is_dropped ? kept.rows : segment);
    ids.set(entry, is_dropped ? -1 : segment);
    if (kept_order != nullptr) kept_order[position] = entry;
    if (kept.row_spans != nullptr && position < kept.rows) kept.row_spans[position] = {0, 0};

    if (rows_begun == nullptr || is_dropped || !sorted.key_changes_at(position)) return;
    std::int64_t rest = row;
    STREW_NO_UNROLL
    for (int axis = depth - 1; axis >= 0; --axis) {
      coordinates[segment * depth + axis] = rest % limits[axis];
      rest /= limits[axis];
    }
  }
};

}  // namespace strew::cuda
