// Questions about the indices that the host waits for. The answer is the least over all threads.
#pragma once

#include "cuda/kernels/index_reader.h"

namespace strew::cuda {

inline constexpr std::int64_t kNotFound = INT64_MAX;

/// The first entry with a source out of bounds, else `entries` plus the first with such a target.
struct FindBadEntry {
  std::int64_t entries;
  EntryReader indices;

  STREW_PORTABLE std::int64_t threads() const { return Entries::threads_for(entries); }

  STREW_PORTABLE std::int64_t operator()(std::int64_t thread) const {
    const Entries batch = Entries::of_thread(thread, entries);
    IndexBatch to;
    IndexBatch from;
    indices.rows(batch, to, from);
    std::int64_t first = kNotFound;
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) {
      if (batch.has(k) && to[k] == kNoRow) {
        first = lesser(first, batch[k] + (from[k] == kNoRow ? 0 : entries));
      }
    }
    return first;
  }
};

/// The complement of the largest index, or of -1 if that is larger.
struct FindLargestIndex {
  std::int64_t entries;
  IndexReader indices;

  STREW_PORTABLE std::int64_t threads() const { return Entries::threads_for(entries); }

  STREW_PORTABLE std::int64_t operator()(std::int64_t thread) const {
    IndexBatch found = {};
    indices.coordinates(Entries::of_thread(thread, entries), 0, found);
    std::int64_t complement = 0;
    STREW_UNROLL
    for (const std::int64_t index : found) complement = lesser(complement, ~index);
    return complement;
  }
};

}  // namespace strew::cuda
