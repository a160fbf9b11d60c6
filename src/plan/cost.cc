#include "plan/cost.h"

#include <cmath>

#include "plan/scratch.h"
#include "plan/tuning.h"

namespace strew::plan {
namespace {

constexpr double kLine = 64;
constexpr const Tuning& kT = kTuning;

double real(std::int64_t count) { return static_cast<double>(count); }

/// The mean cost of a line among `footprint` bytes that one worker goes over again and again.
double line_cost(const Machine& machine, const LineCosts& costs, double footprint) {
  const auto missed = [&](std::int64_t cache) {
    return std::max(0.0, 1 - 0.7 * real(cache) / footprint);
  };
  return costs.l1 + missed(machine.l1_bytes) * (costs.l2 - costs.l1) +
         missed(machine.l2_bytes) * (costs.l3 - costs.l2) +
         missed(machine.l3_bytes) * (costs.memory - costs.l3);
}

/// Going through `bytes` in order, among `footprint` bytes.
double sweep_cost(const Machine& machine, double bytes, double footprint) {
  return bytes / kLine * line_cost(machine, kT.next_line, footprint);
}

/// Visiting a row at random: its first lines miss, and the hardware fetches the rest ahead.
double visit_cost(const Machine& machine, double row_bytes, double footprint) {
  const double missing = std::min(row_bytes, 512.0);
  return (missing / kLine + 0.75) * line_cost(machine, kT.random_line, footprint) +
         sweep_cost(machine, row_bytes - missing, footprint);
}

double on_workers(double work, int workers) { return work / workers + (workers > 1 ? kT.fork : 0); }

int best_workers(double work, int most) { return on_workers(work, most) < work ? most : 1; }

double tuple_bytes(const IndexArray& indices) {
  return indices.present ? real(std::int64_t{indices.depth} * item_size(indices.dtype)) : 0;
}

/// Turning one entry's indices into rows.
double resolve_cost(const Request& request) {
  const Problem& problem = request.problem;
  const double bytes = tuple_bytes(problem.targets) + tuple_bytes(problem.sources);
  return kT.coordinate * bytes / 8 +
         sweep_cost(request.machine, bytes, 2 * bytes * real(problem.entries) + 1);
}

double out_bytes(const Problem& problem) {
  return real(problem.rows * problem.columns * problem.out_item_bytes());
}

double start_cost(const Request& request) {
  const Problem& problem = request.problem;
  const double bytes = out_bytes(problem) * (problem.start == Start::kData ? 2 : 1);
  return sweep_cost(request.machine, bytes, bytes);
}

double sort_cost(const Request& request, int workers, int passes, int digit_bits) {
  const double entries = real(request.problem.entries);
  const double pass = entries * (kT.sort_pass + sweep_cost(request.machine, 24, 16 * entries));
  const double counting = kT.sort_digit * real(std::int64_t{workers} << digit_bits);
  return entries * resolve_cost(request) / workers +
         passes * (2 * on_workers(pass / 2, workers) + counting);
}

/// The sizes of a tile's rows, and the arithmetic on one.
struct RowCosts {
  double columns;
  double source_bytes;
  double partial_bytes;
  double vectors;

  RowCosts(const Request& request, const Schedule& schedule)
      : columns(real(ceil_div(request.problem.columns, schedule.column_parts))),
        source_bytes(columns * real(request.problem.source_item_bytes())),
        partial_bytes(columns * real(request.problem.partial_item_bytes())),
        vectors(columns == 1
                    ? 0
                    : std::max(2.0, std::ceil(partial_bytes / request.machine.vector_bytes))) {}
};

double source_footprint(const Problem& problem) {
  return real(std::min(problem.source_rows, problem.entries)) *
         std::max(real(problem.columns * problem.source_item_bytes()),
                  problem.source_rows > problem.entries ? kLine : 0);
}

/// Reading one source row of a tile.
double source_cost(const Request& request, const RowCosts& row, bool in_order) {
  const double footprint = source_footprint(request.problem);
  return in_order ? sweep_cost(request.machine, row.source_bytes, footprint)
                  : visit_cost(request.machine, row.source_bytes, footprint);
}

double stream_cost(const Request& request, const Schedule& schedule) {
  const auto& [problem, machine, stats] = request;
  const RowCosts row(request, schedule);
  const double entries = real(problem.entries);
  const double parts = schedule.row_parts;
  const bool owns = schedule.owns_rows();
  const double scanned = owns ? entries : entries / parts;
  const double applied = owns ? entries * std::min(1.0, 1 / parts + stats.hot_share / 2) : scanned;

  double scan = schedule.keeps_rows ? sweep_cost(machine, 4, 4 * entries) : resolve_cost(request);
  if (owns) scan += kT.select;

  const bool dense = problem.source.has_dense_rows(problem.source_item_bytes()) &&
                     (schedule.shadows || problem.out.has_dense_rows(problem.out_item_bytes()));
  double apply =
      kT.apply_entry + (dense ? row.vectors * kT.apply_vector : row.columns * kT.apply_stepped);
  if (schedule.run_guard == RunGuard::kCounters) apply += kT.run_counter;
  const double touched = touched_rows(request);
  const double chained = stats.sorted ? 1 - touched / entries : stats.hot_share;
  apply = std::max(apply, chained * kT.chained_entry);

  const double table_bytes = real(partial_row_bytes(problem));
  const double footprint =
      std::min(real(problem.rows) * table_bytes, touched * std::max(table_bytes, kLine));
  const double own_footprint = footprint / (schedule.has_copies() ? 1 : schedule.tiles());
  const double misses = stats.sorted
                            ? touched / entries
                            : 1 - stats.repeat_share * (footprint > real(machine.l2_bytes) * 8);
  apply += misses * visit_cost(machine, row.partial_bytes, own_footprint);
  // Neighbouring tiles pass the lines that they share back and forth.
  if (schedule.column_parts > 1 && row.partial_bytes < 16 * kLine) apply += 20;
  if (owns && footprint < 16 * kLine * parts) apply += 10;

  const bool in_order = !problem.sources.present && schedule.column_parts == 1;
  if (in_order && owns) {
    apply += std::min(parts * source_cost(request, row, true), source_cost(request, row, false));
  } else {
    apply += source_cost(request, row, in_order);
  }

  double total = scanned * scan + applied * apply + (schedule.tiles() > 1 ? kT.fork : 0);
  if (schedule.shadows || schedule.has_copies() || problem.divisor != Divisor::kNone) {
    const double bytes = real(problem.rows) * table_bytes;
    const double tables = schedule.has_copies() ? parts + schedule.shadows : 1;
    total += on_workers(sweep_cost(machine, 4 * tables * bytes, tables * bytes), schedule.tiles());
  }
  return total;
}

double segments_cost(const Request& request, const Schedule& schedule) {
  const auto& [problem, machine, stats] = request;
  const RowCosts row(request, schedule);
  const double entries = real(problem.entries);
  const double touched = touched_rows(request);
  const bool sorts = schedule.sort_workers > 0;

  double per_row = kT.fold_entry + row.vectors * kT.fold_vector +
                   source_cost(request, row, !problem.sources.present && !sorts);
  if (needs_packing(problem)) per_row += row.columns * kT.apply_stepped;
  const double folded = problem.fold.reduction == Reduction::kUpdate ? touched : entries;
  const double out_row = row.columns * real(problem.out_item_bytes());
  const double per_segment =
      kT.fold_segment + kT.mispredicted_segment * std::min(1.0, 2 * (1 - touched / entries)) +
      row.vectors * kT.fold_vector +
      (touched * 4 > real(problem.rows)
           ? sweep_cost(machine, out_row, out_bytes(problem))
           : visit_cost(machine, out_row, touched * std::max(out_row, kLine)));
  const double work = entries * (sorts ? 0.2 : resolve_cost(request) + 0.1) + folded * per_row +
                      touched * per_segment;

  // A cut moves back to the start of its row or run.
  const double unit = std::min(real(piece_length(problem.fold)),
                               std::max(entries / touched, stats.hot_share * entries));
  const double longest =
      schedule.row_parts == 1 ? 1 : std::min(1.0, 1.0 / schedule.row_parts + unit / entries / 2);
  double total = work * longest + (schedule.tiles() > 1 ? kT.fork : 0);
  if (sorts && schedule.digit_bits > 0) {
    const auto passes =
        static_cast<int>(ceil_div(std::max(key_bits(problem), 1), schedule.digit_bits));
    total += sort_cost(request, schedule.sort_workers, passes, schedule.digit_bits);
  }
  if (needs_start(problem, stats) && schedule.start_workers == 0) {
    total += start_cost(request) * (1 - touched / real(problem.rows)) / schedule.tiles();
  }
  return total;
}

double copy_cost(const Request& request, const Schedule& schedule) {
  const Problem& problem = request.problem;
  const RowCosts row(request, schedule);
  const bool dense = problem.source.has_dense_rows(problem.source_item_bytes());
  return kT.apply_entry + (dense ? 0 : row.columns * kT.apply_stepped) +
         source_cost(request, row, false) +
         sweep_cost(request.machine, row.source_bytes, out_bytes(problem));
}

double gather_cost(const Request& request, const Schedule& schedule) {
  const double entries = real(ceil_div(request.problem.entries, schedule.row_parts));
  return entries * (resolve_cost(request) + copy_cost(request, schedule)) +
         (schedule.tiles() > 1 ? kT.fork : 0);
}

double last_writer_cost(const Request& request, const Schedule& schedule) {
  const Problem& problem = request.problem;
  const double rows = real(problem.rows);
  const double noting =
      resolve_cost(request) + kT.last_writer + line_cost(request.machine, kT.random_line, 4 * rows);
  const double merging = rows * schedule.row_parts * kT.last_writer;
  return on_workers(real(problem.entries) * noting, schedule.row_parts) +
         on_workers(merging + touched_rows(request) * copy_cost(request, schedule),
                    schedule.row_parts);
}

}  // namespace

double estimate(const Request& request, const Schedule& schedule) {
  double total = 0;
  if (schedule.check_workers > 0) {
    const double proof = schedule.run_guard == RunGuard::kProof ? kT.proof : 0;
    total += on_workers(real(request.problem.entries) * (resolve_cost(request) + proof),
                        schedule.check_workers);
  }
  if (schedule.start_workers > 0) total += on_workers(start_cost(request), schedule.start_workers);
  switch (schedule.method) {
    case Method::kStream:
      return total + stream_cost(request, schedule);
    case Method::kSegments:
      return total + segments_cost(request, schedule);
    case Method::kLastWriter:
      return total + last_writer_cost(request, schedule);
    default:
      return total + gather_cost(request, schedule);
  }
}

double work_bytes(const Problem& problem) {
  return real(problem.entries) * (kLine + real(partial_row_bytes(problem)));
}

double touched_rows(const Request& request) {
  const double rows = real(request.problem.rows);
  const double spread = real(request.problem.entries) * (1 - request.stats.hot_share);
  // Close to rows * (1 - exp(-spread / rows)), at a fraction of the cost.
  const double load = spread / rows;
  const double growth = load * (1 + load / 2);
  return std::clamp(rows * growth / (1 + growth) + request.stats.hot_share, 1.0, rows);
}

bool shadow_beats_check(const Request& request) {
  const Problem& problem = request.problem;
  const double bytes = out_bytes(problem);
  return bytes <= real(request.machine.l2_bytes) &&
         sweep_cost(request.machine, 4 * bytes, 2 * bytes) + 100 <
             real(problem.entries) * resolve_cost(request) / request.machine.cores;
}

int check_workers(const Request& request) {
  if (request.problem.entries <= kBlock) return 1;
  return best_workers(real(request.problem.entries) * resolve_cost(request), request.machine.cores);
}

int start_workers(const Request& request) {
  return best_workers(start_cost(request), request.machine.cores);
}

int finish_workers(const Request& request, const Schedule& schedule) {
  const double bytes = real(request.problem.rows) * real(partial_row_bytes(request.problem));
  return best_workers(sweep_cost(request.machine, 2 * schedule.tiles() * bytes, 2 * bytes),
                      schedule.tiles());
}

int sort_workers(const Request& request, int most) {
  int best = 1;
  for (int workers = most; workers > 1; workers /= 2) {
    if (sort_cost(request, workers, 1, kT.most_digit_bits) <
        sort_cost(request, best, 1, kT.most_digit_bits))
      best = workers;
  }
  return best;
}

}  // namespace strew::plan
