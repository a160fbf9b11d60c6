// Method::kSoftmaxTables: the maxima and sums of a softmax as two problems of their own, with a
// table each. Narrow rows in no order then need no sort.
#pragma once

#include "plan/planner.h"

namespace strew::plan {

/// The two problems, with row numbers and tables in scratch that their executor points them at.
struct SoftmaxSteps {
  struct Step {
    Problem problem;
    Schedule schedule;
  };

  explicit SoftmaxSteps(const Request& whole, int workers);

  Machine machine;
  IndexStats stats;
  Step max;
  Step sum;
};

/// Whether the terms can wait in the output for their sums. Otherwise they are in scratch.
inline bool out_holds_terms(const Problem& problem) {
  return problem.softmax == Softmax::kShares && out_holds_partials(problem);
}

bool suits_softmax_tables(const Problem& problem);
Schedule softmax_tables_schedule(const Request& request, int workers);
double softmax_tables_cost(const Request& request, const Schedule& schedule);

}  // namespace strew::plan
