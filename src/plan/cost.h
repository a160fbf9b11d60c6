// Estimates of time, from the shape of a problem and facts about the machine.
#pragma once

#include "plan/planner.h"

namespace strew::plan {

/// Nanoseconds from the start of a schedule to its end.
double estimate(const Request& request, const Schedule& schedule);

/// A bound on the bytes that a call moves, with a cache line for each entry's overhead.
double work_bytes(const Problem& problem);

/// How many output rows are likely to get a contribution.
double touched_rows(const Request& request);

/// Whether copying the table there and back is quicker than reading the indices twice.
bool shadow_beats_check(const Request& request);

// The workers that finish each pass soonest.
int check_workers(const Request& request);
int start_workers(const Request& request);
int finish_workers(const Request& request, const Schedule& schedule);
int sort_workers(const Request& request, int most);

}  // namespace strew::plan
