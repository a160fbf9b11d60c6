// The steps before and after the sort that together make RowGroups.
#pragma once

#include "cuda/kernels/groups.h"
#include "cuda/kernels/index_reader.h"
#include "cuda/kernels/table.h"
#include "plan/gpu_plan.h"

namespace strew::cuda {

struct Pairs {
  Keys keys;
  std::uint32_t* payloads = nullptr;
};

/// Turns each entry into a key and a payload, and clears the spans of the rows.
struct MakePairs {
  Pairs pairs = {};  ///< It may have no keys.
  std::int64_t entries;
  Order order = {};  ///< In which the entries are taken.
  std::int64_t rows = 0;
  Span* row_spans = nullptr;
  plan::Payload payload = plan::Payload::kEntry;
  std::int64_t value_bytes = 0;  ///< For Payload::kValue, as is `source`.
  Table source = {};
  EntryReader indices;

  STREW_PORTABLE std::int64_t threads() const { return Entries::threads_for(entries); }

  STREW_PORTABLE void operator()(std::int64_t thread) const {
    Entries batch = Entries::of_thread(thread, entries);
    batch.order = order.ids;
    IndexBatch to;
    IndexBatch from;
    indices.rows(batch, to, from);
    if (payload == plan::Payload::kValue) {
      if (value_bytes == 4) read_values<std::uint32_t>(from);
      if (value_bytes == 2) read_values<std::uint16_t>(from);
      if (value_bytes == 1) read_values<std::uint8_t>(from);
    }
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) {
      if (!batch.has(k)) break;
      if (pairs.keys.base != nullptr)
        pairs.keys.set(batch.place(k), to[k] == kNoRow ? rows : to[k]);
      pairs.payloads[batch.place(k)] =
          static_cast<std::uint32_t>(payload == plan::Payload::kEntry ? batch[k] : from[k]);
    }
    if (row_spans == nullptr) return;
    STREW_NO_UNROLL
    for (std::int64_t row = thread; row < rows; row += threads()) row_spans[row] = {0, 0};
  }

  /// Replaces each source row with its bytes.
  template <class Bits>
  STREW_PORTABLE void read_values(IndexBatch& from) const {
    STREW_UNROLL
    for (std::int64_t& row : from) {
      row = row == kNoRow ? 0 : read_input<Bits>(source.base + row * source.row_stride);
    }
  }
};

/// Fills in the spans of RowGroups from its sorted keys.
struct FindSpans {
  RowGroups groups;

  STREW_PORTABLE std::int64_t threads() const {
    if (groups.row_spans != nullptr) return Entries::threads_for(groups.entries() + 1);
    return groups.mark_spans != nullptr ? 2 * ceil_div(groups.entries(), kRunLength) : 0;
  }

  STREW_PORTABLE void operator()(std::int64_t thread) const {
    if (groups.row_spans != nullptr) return note_borders(thread);
    search_from_mark(thread / 2, thread % 2 == 1);
  }

  /// Where two neighbouring keys differ, one row ends and another begins.
  STREW_PORTABLE void note_borders(std::int64_t thread) const {
    const Entries borders = Entries::of_thread(thread, groups.entries() + 1);
    IndexBatch before;
    IndexBatch after;
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) {
      before[k] = key_at(borders[k] - 1);
      after[k] = key_at(borders[k]);
    }
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) {
      if (before[k] == after[k]) continue;
      const auto border = static_cast<Position>(borders[k]);
      if (before[k] != groups.rows) groups.row_spans[before[k]].end = border;
      if (after[k] != groups.rows) groups.row_spans[after[k]].begin = border;
    }
  }

  STREW_PORTABLE void search_from_mark(std::int64_t mark, bool forward) const {
    const std::int64_t position = mark * kRunLength;
    const std::int64_t row = groups.keys[position];
    // A row of more than one run reaches half a run from here, on one side or the other.
    const std::int64_t half = kRunLength / 2;
    std::int64_t border = 0;
    if (row != groups.rows && (key_at(position - half) == row || key_at(position + half) == row)) {
      border = groups.keys.first_after(forward ? row : row - 1, forward ? position : 0,
                                       forward ? groups.entries() : position);
    }
    Span& span = groups.mark_spans[mark];
    (forward ? span.end : span.begin) = static_cast<Position>(border);
  }

  /// Past either end, that of a dropped entry.
  STREW_PORTABLE std::int64_t key_at(std::int64_t position) const {
    return position >= 0 && position < groups.entries() ? groups.keys[position] : groups.rows;
  }
};

/// Runs `make`, sorts its pairs stably by the low bits of their keys, and runs `find` on the
/// result.
struct GroupJob {
  plan::GpuSort sort;
  Pairs spare;
  void* workspace;
  std::size_t workspace_bytes;
  FindSpans find;  ///< Its keys are set once it is known where the sorted ones will be.
  MakePairs make;
};

}  // namespace strew::cuda
