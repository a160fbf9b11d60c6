// Estimates of time, from the shape of a problem and facts about the machine.
#pragma once

#include "plan/planner.h"

namespace strew::plan {

/// Nanoseconds from the start of a schedule to its end.
double estimate(const Request& request, const Schedule& schedule);

/// A bound on the bytes that a call moves, with a cache line for each entry's overhead.
inline double work_bytes(const Problem& problem) {
  const auto row_bytes = static_cast<double>(problem.columns * problem.partial_item_bytes());
  return static_cast<double>(problem.entries) * (64 + row_bytes);
}

/// How many output rows are likely to get a contribution.
double touched_rows(const Request& request);

/// Whether copying the table there and back costs less than a stream gains by it: a dense table
/// that shares no cache line between tiles, and no check before the first write.
bool shadow_pays(const Request& request, const Schedule& schedule, bool saves_check);

/// Whether copying a strided source into dense strips costs less than reaching its rows in place.
bool strips_pay(const Request& request, const Schedule& schedule);

/// The time of an average output row, in entries, when a schedule folds row by row.
double row_weight(const Request& request, const Schedule& schedule);

/// Whether so little of a zeroed output is written that small pages are quicker to map than huge.
bool small_pages_pay(const Request& request);

// The workers that finish each pass soonest.
int check_workers(const Request& request);
int start_workers(const Request& request);
int merge_workers(const Request& request, const Schedule& schedule);
int sort_workers(const Request& request, int most);

}  // namespace strew::plan
