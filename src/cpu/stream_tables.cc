#include "cpu/stream_tables.h"

#include "cpu/accumulators.h"
#include "plan/scratch.h"

namespace strew::cpu {
namespace {

using plan::ScratchLayout;

/// The fold kernel on segments without entries brings dense rows from one type to another.
void convert_rows(const Execution& execution, FoldJob job, const Window& to, const Window& from,
                  std::int64_t rows, std::int64_t columns) {
  if (rows > 0 && job.divisor == Divisor::kNone && to.is_contiguous(columns) &&
      from.is_contiguous(columns)) {
    columns *= std::exchange(rows, 1);
  }
  const FoldRows kernel = execution.kernels.fold(execution.problem.fold);
  job.starts = kZeros.data();
  job.columns = columns;
  job.source.rows = to.rows();
  for (std::int64_t first = 0; first < rows; first += kBlock) {
    job.segments = std::min(kBlock, rows - first);
    job.start = {from.from(first, 0).rows(), kConsecutive.data()};
    job.out = {to.from(first, 0).rows(), kConsecutive.data()};
    kernel(job);
  }
}

/// Writes `rows` of the output from `table`, which begins at their first element. count_of(row) is
/// asked only for a divisor.
template <class CountOf>
void write_out(const Execution& execution, const Window& table, Range rows, Range columns,
               CountOf count_of) {
  const Problem& problem = execution.problem;
  const Window out = execution.out().from(rows.begin, columns.begin);
  FoldJob job;
  job.origin = Origin::kPartialRow;
  job.divisor = problem.divisor;
  if (problem.divisor != Divisor::kNone) {
    Accumulators masses(problem.fold.partial_dtype());
    for (std::int64_t first = 0; first < rows.size(); first += kBlock) {
      const std::int64_t count = std::min(kBlock, rows.size() - first);
      job.masses = masses.from_counts(
          count, [&](std::int64_t i) { return count_of(rows.begin + first + i); });
      convert_rows(execution, job, out.from(first, 0), table.from(first, 0), count, columns.size());
    }
  } else if (!plan::out_holds_partials(problem)) {
    convert_rows(execution, job, out, table, rows.size(), columns.size());
  } else if (execution.schedule.shadows) {
    copy_all(execution.kernels, out, table, rows.size(), columns.size());
  }
}

/// Gives the fill value to those `rows` of the output that is_marked() denies.
template <class IsMarked>
void fill_empty_rows(const Execution& execution, Range rows, Range columns, IsMarked is_marked) {
  if (!execution.schedule.fills_empty_rows) return;
  const Window out = execution.out().from(0, columns.begin);
  const Window fill(const_cast<std::byte*>(execution.problem.fill.data()), 0, out.item_bytes());
  BlockList<std::uint32_t> empty;
  for (std::int64_t first = rows.begin; first < rows.end; first += kBlock) {
    std::int64_t count = 0;
    for (std::int64_t row = first; row < std::min(first + kBlock, rows.end); ++row) {
      empty[count] = static_cast<std::uint32_t>(row);
      count += is_marked(row) ? 0 : 1;
    }
    copy_rows<std::uint32_t>(execution.kernels, {out, empty.data()}, {fill.repeated_column()},
                             count, columns.size());
  }
}

Window private_copy(const Execution& execution, int copy) {
  const bool shadows = execution.schedule.shadows;
  if (copy == 0 && !shadows) return execution.out();
  return {execution.piece(&ScratchLayout::tables, shadows ? copy : copy - 1),
          plan::partial_row_bytes(execution.problem), execution.problem.partial_item_bytes()};
}

}  // namespace

Window stream_table(const Execution& execution, const Tile& tile) {
  if (execution.schedule.has_copies()) return private_copy(execution, tile.worker);
  if (!execution.schedule.shadows) return execution.out().from(0, tile.columns.begin);
  // Each tile's part of a shadow is one block, with a gap to the next.
  const std::int64_t item_bytes = execution.problem.partial_item_bytes();
  const std::int64_t offset =
      execution.problem.rows * tile.columns.begin * item_bytes + tile.worker * plan::kTileGap;
  return {execution.piece(&ScratchLayout::tables) + offset, tile.columns.size() * item_bytes,
          item_bytes};
}

void start_stream_table(const Execution& execution, const Tile& tile) {
  const Problem& problem = execution.problem;
  const Window table = stream_table(execution, tile).from(tile.rows.begin, 0);
  const Window start = execution.start().from(tile.rows.begin, tile.columns.begin);
  const std::int64_t rows = tile.rows.size();
  const std::int64_t columns = tile.columns.size();
  FoldJob job;
  job.writes_partials = true;
  if ((execution.schedule.has_copies() && tile.worker > 0) || problem.start == Start::kIdentity) {
    job.origin = Origin::kIdentity;
    convert_rows(execution, job, table, table, rows, columns);
  } else if (problem.start == Start::kZero) {
    fill_all(table, rows, columns);
  } else if (plan::out_holds_partials(problem)) {
    copy_all(execution.kernels, table, start, rows, columns);
  } else {
    job.origin = Origin::kOutRow;
    convert_rows(execution, job, table, start, rows, columns);
  }
}

void finish_stream_tile(const Execution& execution, const Tile& tile) {
  const auto* counts = stream_counts<std::uint32_t>(execution, tile, &ScratchLayout::row_counts);
  write_out(execution, stream_table(execution, tile).from(tile.rows.begin, 0), tile.rows,
            tile.columns, [&](std::int64_t row) { return counts[row]; });
  if (execution.problem.finds_positions) {
    const Window winners = execution.positions().from(0, tile.columns.begin);
    return fill_empty_rows(execution, tile.rows, tile.columns, [&](std::int64_t row) {
      return load<std::int64_t>(winners.at(row, 0)) >= 0;
    });
  }
  const auto* marks = stream_counts<std::uint8_t>(execution, tile, &ScratchLayout::row_marks);
  fill_empty_rows(execution, tile.rows, tile.columns,
                  [&](std::int64_t row) { return marks[row] != 0; });
}

void finish_stream_copies(const Execution& execution, Range rows, Range columns) {
  // Few enough rows at a time that the first copy's stay in the cache.
  constexpr std::int64_t kBytesAtOnce = 128 << 10;
  const std::int64_t at_once =
      ceil_div(kBytesAtOnce, columns.size() * execution.problem.partial_item_bytes());
  const int copies = execution.schedule.row_parts;
  const ApplyRows join = execution.kernels.apply(execution.problem.fold.join());
  for (std::int64_t first = rows.begin; first < rows.end; first += at_once) {
    const Range part = {first, std::min(first + at_once, rows.end)};
    const Window table = private_copy(execution, 0).from(first, columns.begin);
    for (int copy = 1; copy < copies && !execution.schedule.relays_runs(); ++copy) {
      apply_all(join, table, private_copy(execution, copy).from(first, columns.begin), part.size(),
                columns.size());
    }
    write_out(execution, table, part, columns, [&](std::int64_t row) {
      std::int64_t count = 0;
      for (int copy = 0; copy < copies; ++copy) {
        count += execution.piece<std::uint32_t>(&ScratchLayout::row_counts, copy)[row];
      }
      return count;
    });
    fill_empty_rows(execution, part, columns, [&](std::int64_t row) {
      std::uint8_t marks = 0;
      for (int copy = 0; copy < copies; ++copy)
        marks |= execution.piece<std::uint8_t>(&ScratchLayout::row_marks, copy)[row];
      return marks != 0;
    });
  }
}

}  // namespace strew::cpu
