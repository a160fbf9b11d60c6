// The planning rules that were published for a many-core accelerator, with their own numbers.

#include "plan/planner.h"
#include "plan/tuning.h"

namespace strew::plan {
namespace {

Schedule explained(Schedule schedule, const char* rule) {
  schedule.rule = rule;
  schedule.row_weight = 0;  // These rules give each worker equally many entries.
  return schedule;
}

std::int64_t column_floor(const Problem& problem) {
  const std::int64_t mean_length = problem.entries / problem.rows;
  return std::ranges::find_if(kPublished.column_floors,
                              [&](const auto& floor) { return mean_length >= floor.mean_length; })
      ->bytes;
}

Schedule segment_schedule(const Request& request) {
  const Problem& problem = request.problem;
  const std::int64_t entries = problem.entries;
  int workers = request.machine.cores;
  if (applies(request, Strategy::kFullLoad) &&
      problem.source_rows <= most_full_load_rows(entries, workers)) {
    return explained(arrange(request, Strategy::kFullLoad, workers, 1),
                     "full load: the table fits the cache, and has no more rows than a worker has "
                     "entries");
  }

  // Only one factoring has the fewest row parts, so imbalance never has a tie to break.
  const std::int64_t floor = column_floor(problem);
  int column_parts = most_column_parts(problem, workers, floor);
  const char* rule = "grid: the fewest row parts that keep each column block above its floor";
  if (entries >= kPublished.least_entries_per_part &&
      ceil_div(entries, workers / column_parts) < kPublished.least_entries_per_part) {
    workers = std::max(workers / 2, 1);
    column_parts = most_column_parts(problem, workers, floor);
    rule = "too little work: a grid on half the workers";
  }
  return explained(arrange(request, Strategy::kGrid, workers / column_parts, column_parts), rule);
}

Schedule scatter_schedule(const Request& request) {
  const Problem& problem = request.problem;
  const int cores = request.machine.cores;
  if (problem.columns > cores * kPublished.columns_per_core || problem.entries < cores / 2) {
    return explained(arrange(request, Strategy::kSplitByColumn, 1, cores),
                     "split by column: rows are wide, or entries few");
  }
  Schedule schedule = arrange(request, Strategy::kSplitByIndex, cores, 1);
  if (problem.columns * problem.source_item_bytes() > kPublished.batched_row_bytes &&
      problem.entries > cores * kPublished.entries_per_core) {
    schedule.table_prefetch = schedule.source_prefetch = 0;
    return explained(schedule, "split by index: large rows move one at a time");
  }
  return explained(schedule, "split by index: rows move in batches");
}

}  // namespace

Schedule published_schedule(const Request& request) {
  return request.problem.family == Family::kScatter ? scatter_schedule(request)
                                                    : segment_schedule(request);
}

}  // namespace strew::plan
