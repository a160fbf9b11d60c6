// The parts of arrange(), and what they share.
#pragma once

#include "plan/planner.h"
#include "plan/tuning.h"

namespace strew::plan {

inline bool table_is_small(const Problem& problem) {
  return problem.rows <= kTuning.most_rows_per_entry * problem.entries;
}

/// Whether `readers` would rather read 32-bit row numbers than the indices once more.
inline bool rows_are_worth_keeping(const Problem& problem, const IndexArray& indices, int readers) {
  return problem.entries > kBlock && !needs_wide_ids(problem) && indices.present &&
         indices.depth * item_size(indices.dtype) * readers > 8;
}

bool can_stream(const Request& request);
void arrange_stream(const Request& request, Schedule& schedule);
void arrange_segments(const Request& request, Schedule& schedule);

/// The columns of a dense strip of the source, or 0 if tiles read the source in place.
std::int64_t strip_columns(const Request& request, const Schedule& schedule);

/// A stream takes a row whole, so the hardware's prefetcher has time to follow a wide one.
int stream_prefetch_depth(const Machine& machine, std::int64_t rows, std::int64_t row_bytes);
/// A fold takes its source rows eight vectors at a time.
int fold_prefetch_depth(const Request& request, const Schedule& schedule);
bool lookahead_pays(const Request& request);

}  // namespace strew::plan
