// The CPU planner: pure functions from a problem, a machine and statistics to a schedule.
#pragma once

#include <optional>

#include "plan/schedule.h"

namespace strew::plan {

/// Everything that a plan depends on. `machine.cores` is the number of workers.
struct Request {
  const Problem& problem;
  const Machine& machine;
  const IndexStats& stats;
};

Schedule choose_schedule(const Request& request, Rules rules, Strategy forced);

/// Statistics that assume nothing of the indices: a schedule made for them runs on any.
IndexStats cautious_stats(const Problem& problem, const IndexStats& found);

/// Scratch that holds the cautious schedule of a problem, in place or not, and the likely ones.
std::int64_t workspace_bytes(const Request& request, Rules rules, Strategy forced);

/// Sorts the targets, for Groups.
Schedule grouping_schedule(const Request& request);

/// Whether a problem is so small and plain that no statistics are needed to plan it.
bool suits_direct_call(const Problem& problem);
/// The schedule of such a problem. It takes segment ids to be in order.
const Schedule& direct_schedule(const Problem& problem);

/// How many target rows are worth sampling for a problem; 0 for a small one.
int sample_size(const Problem& problem);

/// What finds out whether a schedule would run, and writes nothing.
Schedule only_the_check(const Problem& problem, const Schedule& schedule);

/// Only Method::kBatches needs the machine.
Plan to_plan(const Problem& problem, const Schedule& schedule, const IndexStats& stats,
             const Machine* machine);

// The steps of choose_schedule.

/// Whether a strategy can run the problem, given enough scratch.
bool applies(const Request& request, Strategy strategy);

/// Whether a schedule keeps to the bound on scratch. Segments do by their design.
bool is_within_limit(const Request& request, const Schedule& schedule);

/// A strategy that applies, on a grid of at most row_parts x column_parts tiles, with every
/// detail filled in.
Schedule arrange(const Request& request, Strategy strategy, int row_parts, int column_parts);

/// Of the ways to factor `workers`, the column parts of the one with the fewest row parts that
/// keeps each column block at min(row bytes, least_block_bytes).
int most_column_parts(const Problem& problem, int workers, std::int64_t least_block_bytes);

Schedule published_schedule(const Request& request);
Schedule dot_schedule(const Request& request, Strategy forced);

}  // namespace strew::plan
