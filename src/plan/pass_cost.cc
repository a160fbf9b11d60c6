#include "plan/pass_cost.h"

#include "plan/memory_cost.h"
#include "plan/pages.h"

namespace strew::plan {
namespace {

constexpr const Tuning& kT = kTuning;

double tuple_bytes(const IndexArray& indices) {
  return indices.present ? real(std::int64_t{indices.depth} * item_size(indices.dtype)) : 0;
}

/// The pages of the output, of each size, that rows with contributions lie in.
struct TouchedPages {
  double small;
  double huge;

  explicit TouchedPages(const Request& request) {
    const Problem& problem = request.problem;
    const double row_bytes = real(problem.columns * problem.out_item_bytes());
    const double rows = touched_rows(request);
    const auto count = [&](double page) {
      return std::min(rows * (1 + row_bytes / page), real(problem.rows) * row_bytes / page);
    };
    small = count(kPage);
    huge = count(kHugePage);
  }
};

}  // namespace

double fork_cost(int workers) { return workers > 1 ? kT.fork + kT.fork_per_worker * workers : 0; }

double on_workers(double work, int workers) { return work / workers + fork_cost(workers); }

int best_workers(double work, int most) {
  int best = 1;
  for (int workers = most; workers > 1 && work > kT.fork; workers /= 2) {
    if (on_workers(work, workers) < on_workers(work, best)) best = workers;
  }
  return best;
}

double touched_rows(const Request& request) {
  const IndexStats& stats = request.stats;
  const double rows = real(request.problem.rows);
  const double spread = real(request.problem.entries) * (1 - stats.skew);
  // Close to rows * (1 - exp(-spread / rows)), at a fraction of the cost.
  const double load = spread / rows;
  const double growth = load * (1 + load / 2);
  return std::clamp(rows * growth / (1 + growth) + stats.skew, 1.0, rows);
}

double resolve_cost(const Request& request) {
  const Problem& problem = request.problem;
  const double bytes = tuple_bytes(problem.targets) + tuple_bytes(problem.sources);
  return kT.index_byte * bytes +
         sweep_cost(request.machine, bytes, 2 * bytes * real(problem.entries));
}

double start_cost(const Request& request) {
  const Problem& problem = request.problem;
  const auto pass_over = [&](const Matrix& matrix) {
    return RowAccess(request.machine, layout_of(matrix, problem.out_item_bytes()),
                     real(out_rows(problem)), real(problem.columns), real(problem.out_item_bytes()))
        .whole();
  };
  const double outputs = problem.finds_positions ? 1 + 8 / real(problem.out_item_bytes()) : 1;
  return outputs * pass_over(problem.out) +
         (problem.start == Start::kData ? pass_over(problem.data) : 0);
}

double start_pass_cost(const Request& request, int workers) {
  const double work = on_workers(start_cost(request), workers);
  if (workers == 1) return work;
  const double row_bytes = real(request.problem.columns * request.problem.out_item_bytes());
  const double handed =
      std::min(touched_rows(request) * (row_bytes + kLine), real(request.machine.l2_bytes));
  return work + handed / kLine * kT.handed_line;
}

double sort_cost(const Request& request, int workers, int passes, int digit_bits) {
  const double entries = real(request.problem.entries);
  const double pass = kT.sort_pass + kT.sort_chained * request.stats.hot_share +
                      sweep_cost(request.machine, kT.sort_bytes, 16 * entries / workers);
  const double counting = kT.sort_digit * real(std::int64_t{workers} << digit_bits);
  const double exchange = workers > 1 ? kT.sort_shared_digit * real(1 << digit_bits) : 0;
  return entries * (resolve_cost(request) + kT.sort_entry) / workers +
         passes * (2 * on_workers(entries * pass / 2, workers) + counting + exchange);
}

double paging_cost(const Request& request, const Schedule& schedule) {
  const Problem& problem = request.problem;
  const double bytes = real(out_rows(problem) * problem.columns * problem.out_item_bytes());
  if (!problem.out_is_fresh || bytes < (problem.out_is_zeroed ? kFreshPagesBytes : kMostKeptBytes))
    return 0;
  // Column parts that meet in a page wait for each other.
  const bool shares_pages = bytes < real(problem.rows) * kHugePage * schedule.column_parts;
  const int writers =
      shares_pages && !schedule.writes_small_pages ? schedule.row_parts : schedule.tiles();
  if (!problem.out_is_zeroed) {
    return bytes / kHugePage * kT.huge_page /
           (schedule.start_workers > 0 ? schedule.start_workers : writers);
  }
  const TouchedPages pages(request);
  return (schedule.writes_small_pages ? pages.small * kT.small_page : pages.huge * kT.huge_page) *
         (schedule.method == Method::kStream ? kT.read_before_write : 1) / writers;
}

bool small_pages_pay(const Request& request) {
  const TouchedPages pages(request);
  return pages.small < kT.small_pages_per_huge * pages.huge;
}

int check_workers(const Request& request) {
  if (request.problem.entries <= kBlock) return 1;
  return best_workers(real(request.problem.entries) * resolve_cost(request), request.machine.cores);
}

int start_workers(const Request& request) {
  const Problem& problem = request.problem;
  if (out_rows(problem) * problem.columns * problem.out_item_bytes() <=
      request.machine.l1_bytes / 2)
    return 1;
  const int workers = best_workers(start_cost(request), request.machine.cores);
  return workers > 1 && start_pass_cost(request, workers) < start_cost(request) ? workers : 1;
}

int sort_workers(const Request& request, int most) {
  int best = 1;
  for (int workers = most; workers > 1; workers /= 2) {
    if (sort_cost(request, workers, 1, kT.most_digit_bits) <
        sort_cost(request, best, 1, kT.most_digit_bits)) {
      best = workers;
    }
  }
  return best;
}

}  // namespace strew::plan
