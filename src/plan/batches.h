// Method::kBatches: a problem along a later axis, as one problem for each position before it.
#pragma once

#include "plan/planner.h"

namespace strew::plan {

inline constexpr std::array kBatchedMatrices = {&Problem::out, &Problem::source, &Problem::data,
                                                &Problem::positions};

/// The first batch, and the schedule that serves them all. With one part of the batches it has all
/// workers; else one. It checks nothing: the schedule of the whole has done that.
struct OneBatch {
  OneBatch(const Request& whole, int parts);

  Problem problem;
  Machine machine;
  Schedule schedule;
  bool needs_proof = false;
};

/// Shares the batches between at most `parts` workers.
Schedule batched_schedule(const Request& request, int parts);

double batched_cost(const Request& request, const Schedule& schedule);

}  // namespace strew::plan
