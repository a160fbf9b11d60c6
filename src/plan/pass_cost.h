// Estimates, in nanoseconds, of the passes around the fold, and of the workers that each deserves.
#pragma once

#include "plan/planner.h"

namespace strew::plan {

double fork_cost(int workers);
double on_workers(double work, int workers);

/// The count, of `most` and its halves, that finishes `work` soonest.
int best_workers(double work, int most);

/// How many output rows are likely to get a contribution.
double touched_rows(const Request& request);

/// Turning one entry's indices into rows.
double resolve_cost(const Request& request);

/// Writing every output row's start value: on one worker, and as a pass of its own.
double start_cost(const Request& request);
double start_pass_cost(const Request& request, int workers);

double sort_cost(const Request& request, int workers, int passes, int digit_bits);

/// The kernel's time for the pages of a new output, which the workers that first write them share.
double paging_cost(const Request& request, const Schedule& schedule);

/// Whether so little of a zeroed output is written that small pages are quicker to map than huge.
bool small_pages_pay(const Request& request);

// The workers that finish each pass soonest.
int check_workers(const Request& request);
int start_workers(const Request& request);
int sort_workers(const Request& request, int most);

}  // namespace strew::plan
