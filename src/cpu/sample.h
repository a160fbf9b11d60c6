// Cheap statistics of the indices, for the planner.
#pragma once

#include "plan/schedule.h"

namespace strew::cpu {

/// What is known without a look at the indices: all that their Groups say.
void consult_groups(const Problem& problem, plan::IndexStats& stats);

/// Looks at a few target rows, and at `count` more. What it finds is a guess: executors verify
/// whatever a result depends on.
void sample_targets(const Problem& problem, int count, plan::IndexStats& stats);

}  // namespace strew::cpu
