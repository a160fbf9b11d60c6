// Estimates of time, from the shape of a problem and facts about the machine.
#pragma once

#include "plan/pass_cost.h"

namespace strew::plan {

/// Nanoseconds from the start of a schedule to its end.
double estimate(const Request& request, const Schedule& schedule);

/// The time of Family::kDot on one worker.
double dot_cost(const Request& request);

/// A bound on the bytes that a call moves, with a cache line for each entry's overhead.
inline double work_bytes(const Problem& problem) {
  const auto row_bytes = static_cast<double>(problem.columns * problem.partial_item_bytes());
  return static_cast<double>(problem.entries) * (64 + row_bytes);
}

/// Whether copying the table there and back costs less than a stream gains by it: a dense table
/// that shares no cache line between tiles, and no check before the first write.
bool shadow_pays(const Request& request, const Schedule& schedule, bool saves_check);

/// Whether copying a strided source into dense strips costs less than reaching its rows in place.
bool strips_pay(const Request& request, const Schedule& schedule);

/// The time of an average output row, in entries, when a schedule folds row by row.
double row_weight(const Request& request, const Schedule& schedule);

/// The workers that join private copies soonest.
int merge_workers(const Request& request, const Schedule& schedule);

}  // namespace strew::plan
