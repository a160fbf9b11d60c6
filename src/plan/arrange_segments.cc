// The details of Method::kSegments, and of the sort.

#include "plan/cost.h"
#include "plan/details.h"
#include "plan/scratch.h"

namespace strew::plan {
namespace {

void arrange_sort(const Request& request, Schedule& schedule) {
  const std::int64_t entries = request.problem.entries;
  schedule.sort_workers = 1;
  if (entries <= kTuning.insertion_sort_entries) return;
  schedule.sort_workers = sort_workers(request, schedule.tiles());
  const auto per_worker = static_cast<std::uint64_t>(entries / schedule.sort_workers);
  const int widest =
      std::clamp(static_cast<int>(std::bit_width(per_worker)) - 1, 4, kTuning.most_digit_bits);
  const int bits = std::max(key_bits(request.problem), 1);
  schedule.digit_bits = static_cast<int>(ceil_div(bits, ceil_div(bits, widest)));
}

}  // namespace

void arrange_segments(const Request& request, Schedule& schedule) {
  const Problem& problem = request.problem;
  const IndexStats& stats = request.stats;
  schedule.uses_groups = stats.grouped;
  schedule.trusts_order = stats.sorted && !stats.grouped;
  if (stats.grouped) {
    // The fold does not meet the sources of entries that the Groups dropped.
    const bool is_unchecked = problem.sources.present && !problem.sources.grouping;
    if (is_unchecked && (!problem.out_is_fresh || problem.targets.may_drop())) {
      schedule.check_workers = check_workers(request);
    }
  } else if (!stats.sorted) {
    arrange_sort(request, schedule);
  } else if (!problem.out_is_fresh) {
    schedule.check_workers = check_workers(request);
  }
  if ((problem.sources.present || !stats.sorted) && problem.fold.reduction != Reduction::kUpdate &&
      problem.softmax == Softmax::kNone) {
    schedule.strip_columns = strip_columns(request, schedule);
  }
  // Tiles start the empty rows between their segments, unless those are most of the work or are
  // best transposed.
  const bool transposes = problem.start == Start::kData &&
                          layout_of(problem.data, problem.out_item_bytes()) == Layout::kColumnMajor;
  if (needs_start(problem, request.stats) &&
      (transposes || problem.softmax == Softmax::kShares ||
       2 * touched_rows(request) < static_cast<double>(problem.rows))) {
    schedule.start_workers = start_workers(request);
  }
  if (schedule.row_parts > 1 && request.stats.skew > kTuning.most_even_skew) {
    schedule.row_weight = row_weight(request, schedule);
  }
  if (problem.start == Start::kData || problem.start == Start::kInPlace) {
    schedule.table_prefetch = stream_prefetch_depth(request.machine, problem.rows,
                                                    problem.columns * problem.out_item_bytes());
  }
}

Schedule grouping_schedule(const Request& request) {
  Schedule schedule = {.method = Method::kSegments, .row_parts = request.machine.cores};
  arrange_sort(request, schedule);
  lay_out_scratch(request.problem, schedule);
  return schedule;
}

}  // namespace strew::plan
