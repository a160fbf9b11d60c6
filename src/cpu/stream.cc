// Method::kStream: split by column, owned rows and private copies. Each tile applies its entries in
// input order, so no sort is needed.

#include <cstring>
#include <optional>

#include "cpu/divisors.h"
#include "cpu/execution.h"
#include "cpu/run_totals.h"

namespace strew::cpu {
namespace {

using Id = std::uint32_t;
using plan::ScratchLayout;

/// The table of partial results that a row part streams into.
Window table_of(const Execution& execution, int copy) {
  const bool shadows = execution.schedule.shadows;
  if (copy == 0 && !shadows) return execution.out();
  return {execution.piece(&ScratchLayout::tables, shadows ? copy : copy - 1),
          plan::partial_row_bytes(execution.problem), execution.problem.partial_item_bytes()};
}

/// Brings dense rows from one type to another: `job` on segments without entries. Before each block
/// of rows, prepare(job, first) may change it.
template <class Prepare>
void convert_rows(const Execution& execution, FoldJob job, const Window& to, const Window& from,
                  std::int64_t rows, std::int64_t columns, Prepare prepare) {
  if (execution.problem.divisor == Divisor::kNone && to.is_contiguous(columns) &&
      from.is_contiguous(columns)) {
    columns *= std::exchange(rows, std::min<std::int64_t>(rows, 1));
  }
  const FoldRows kernel = execution.kernels.fold(execution.problem.fold);
  job.starts = kZeros.data();
  job.columns = columns;
  job.source.rows = to.rows();
  for (std::int64_t first = 0; first < rows; first += kBlock) {
    job.segments = std::min(kBlock, rows - first);
    job.start = {from.from(first, 0).rows(), kConsecutive.data()};
    job.out = {to.from(first, 0).rows(), kConsecutive.data()};
    prepare(job, first);
    kernel(job);
  }
}

class StreamTile {
 public:
  StreamTile(const Execution& execution, int index)
      : execution_(execution),
        schedule_(execution.schedule),
        tile_(execution.tile(index)),
        copy_(schedule_.has_copies() ? index : 0),
        table_(table_of(execution, copy_).from(0, tile_.columns.begin)),
        kernel_(execution.kernels.apply(execution.problem.fold)) {
    const int counter = schedule_.owns_rows() ? 0 : index;
    if (execution.problem.divisor != Divisor::kNone) {
      row_counts_ = execution.piece<std::uint32_t>(&ScratchLayout::row_counts, counter);
      std::fill_n(row_counts_ + tile_.rows.begin, tile_.rows.size(), 0);
    }
    if (schedule_.run_guard == plan::RunGuard::kCounters) {
      run_counts_ = execution.piece<std::uint8_t>(&ScratchLayout::run_counts, counter);
      std::fill_n(run_counts_ + tile_.rows.begin, tile_.rows.size(), 0);
      run_totals_.emplace(execution, index, table_, tile_.columns.size());
    }
  }

  Outcome run() {
    if (copy_ > 0 || schedule_.shadows) start_table();
    for (std::int64_t first = tile_.entries.begin; first < tile_.entries.end; first += kBlock) {
      if (!stream_block(first, std::min(kBlock, tile_.entries.end - first)))
        return Outcome::kBadIndex;
    }
    if (run_totals_) run_totals_->finish();
    return Outcome::kDone;
  }

 private:
  void start_table() {
    const Problem& problem = execution_.problem;
    const Window table = table_.from(tile_.rows.begin, 0);
    if (copy_ == 0 && problem.start == Start::kZero)
      return fill_all(table, tile_.rows.size(), tile_.columns.size());
    const Window start =
        copy_ > 0 ? table : execution_.start().from(tile_.rows.begin, tile_.columns.begin);
    if (problem.fold.reduction == Reduction::kUpdate) {
      return copy_all(execution_.kernels, table, start, tile_.rows.size(), tile_.columns.size());
    }
    FoldJob job;
    job.origin = copy_ > 0 ? Origin::kIdentity : Origin::kOutRow;
    job.writes_partials = true;
    convert_rows(execution_, job, table, start, tile_.rows.size(), tile_.columns.size(),
                 [](FoldJob&, std::int64_t) {});
  }

  /// Returns false for a bad index.
  bool stream_block(std::int64_t first, std::int64_t count) {
    const Problem& problem = execution_.problem;
    const bool lists_sources = problem.sources.present;
    const Id* rows = rows_.data();
    const Id* sources = lists_sources ? sources_.data() : kConsecutive.data();
    bool all_wanted = !execution_.drops();
    if (schedule_.keeps_rows) {
      rows = execution_.piece<Id>(&ScratchLayout::kept_rows) + first;
      if (lists_sources) execution_.resolve(problem.sources, first, count, sources_.data());
    } else {
      all_wanted = execution_.resolve_entries(first, count, rows_.data(), sources_.data());
      if (!all_wanted && !execution_.drops()) return false;
    }
    if (!all_wanted || schedule_.owns_rows()) {
      count = execution_.kernels.ids->select(rows, sources, count, tile_.rows, rows_.data(),
                                             sources_.data());
      rows = rows_.data();
      sources = sources_.data();
    }
    if (row_counts_) {
      for (std::int64_t i = 0; i < count; ++i) ++row_counts_[rows[i]];
    }
    const Window source = execution_.source().from(lists_sources ? 0 : first, tile_.columns.begin);
    apply({table_, rows, schedule_.table_prefetch}, {source, sources, schedule_.source_prefetch},
          count);
    return true;
  }

  void apply(const Selection<Id>& table, const Selection<Id>& source, std::int64_t count) {
    const std::int64_t columns = tile_.columns.size();
    if (execution_.problem.fold.reduction == Reduction::kUpdate) {
      return copy_rows(execution_.kernels, table, source, count, columns);
    }
    if (!run_totals_) return apply_rows(kernel_, table, source, count, columns);
    ApplyJob job = {count,
                    columns,
                    table.listed(),
                    source.listed(),
                    table.window.step(),
                    source.window.step(),
                    run_counts_};
    while (job.entries > 0) {
      const std::int64_t applied = kernel_(job);
      if (const Id row = job.table.ids[applied - 1]; run_counts_[row] == 0)
        run_totals_->end_run(row);
      job.entries -= applied;
      job.table.ids += applied;
      job.source.ids += applied;
    }
  }

  const Execution& execution_;
  const plan::Schedule& schedule_;
  Tile tile_;
  int copy_;
  Window table_;
  ApplyRows kernel_;
  std::uint32_t* row_counts_ = nullptr;
  std::uint8_t* run_counts_ = nullptr;
  std::optional<RunTotals> run_totals_;
  BlockList<Id> rows_;
  BlockList<Id> sources_;
};

/// Merges the private tables into the first, then divides and narrows that into the output.
void finish_part(const Execution& execution, Range rows, Range columns) {
  const Problem& problem = execution.problem;
  const plan::Schedule& schedule = execution.schedule;
  const int copies = schedule.has_copies() ? schedule.row_parts : 1;
  const Window table = table_of(execution, 0).from(rows.begin, columns.begin);
  for (int copy = 1; copy < copies; ++copy) {
    apply_all(execution.kernels.apply(problem.fold.join()), table,
              table_of(execution, copy).from(rows.begin, columns.begin), rows.size(),
              columns.size());
  }

  const Window out = execution.out().from(rows.begin, columns.begin);
  if (problem.divisor == Divisor::kNone &&
      problem.fold.partial_dtype() == problem.fold.out_dtype()) {
    if (schedule.shadows) copy_all(execution.kernels, out, table, rows.size(), columns.size());
    return;
  }
  Accumulators divisors(problem.fold.partial_dtype());
  FoldJob job;
  job.origin = Origin::kPartialRow;
  convert_rows(execution, job, out, table, rows.size(), columns.size(),
               [&](FoldJob& block, std::int64_t first) {
                 if (problem.divisor == Divisor::kNone) return;
                 divisors.set_counts(block.segments, [&](std::int64_t i) {
                   std::int64_t count = 0;
                   for (int copy = 0; copy < copies; ++copy) {
                     count += execution.piece<std::uint32_t>(&ScratchLayout::row_counts,
                                                             copy)[rows.begin + first + i];
                   }
                   return count;
                 });
                 block.divisors = divisors.as_divisors(problem.divisor, block.segments);
               });
}

}  // namespace

Outcome stream_entries(const Execution& execution) {
  const plan::Schedule& schedule = execution.schedule;
  run_start_pass(execution);
  const Outcome found = execution.attempt(
      schedule.tiles(), [&](int index) { return StreamTile(execution, index).run(); });
  if (found == Outcome::kDone && schedule.finish_workers > 0) {
    execution.share_out(schedule.finish_workers,
                        [&](Range rows, Range columns) { finish_part(execution, rows, columns); });
  }
  return found;
}

}  // namespace strew::cpu
