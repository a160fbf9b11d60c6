#include <optional>

#include "core/rules.h"
#include "cpu/execution.h"
#include "cpu/memory.h"

namespace strew::cpu {
namespace {

template <class Id>
Outcome execute_as(const Execution& execution) {
  if (execution.schedule.check_workers > 0) {
    if (const Outcome found = check_indices(execution); found != Outcome::kDone) return found;
  }
  switch (execution.schedule.method) {
    case plan::Method::kGather:
      return gather_rows<Id>(execution);
    case plan::Method::kStream:
      return stream_entries(execution);
    case plan::Method::kLastWriter:
      return copy_last_writers(execution);
    case plan::Method::kSegments:
      return fold_segments<Id>(execution);
    case plan::Method::kDot:
      return multiply_rows<Id>(execution);
    case plan::Method::kSoftmaxTables:
      return softmax_by_tables(execution);
    case plan::Method::kBatches:
      return run_batches(execution);
    default:
      run_start_pass(execution);
      return Outcome::kDone;
  }
}

/// The executors note entries; where those form an array, a position counts along one of its axes.
void number_along_axis(const Execution& execution) {
  const EntryShape shape = execution.problem.entry_shape;
  const Window positions = execution.positions();
  execution.share_out(execution.schedule.tiles(), [&](Range rows, Range columns) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      for (std::int64_t column = columns.begin; column < columns.end; ++column) {
        std::byte* const at = positions.at(row, column);
        if (const auto entry = load<std::int64_t>(at); entry >= 0) store(at, shape.position(entry));
      }
    }
  });
}

/// The memory of some rows, if they are so near each other that all of it is read.
std::span<const std::byte> close_rows(const std::byte* base, const Axes& rows, Range wanted) {
  constexpr std::int64_t kWidestStride = 32;
  const std::int64_t stride = rows.stride();
  if (!rows.is_linear() || stride <= 0 || stride > kWidestStride) return {};
  return {base + wanted.begin * stride, static_cast<std::size_t>((wanted.size() - 1) * stride + 1)};
}

}  // namespace

Lookahead Execution::first_block_of(Range entries) const {
  entries.end = std::min(entries.end, entries.begin + kBlock);
  const auto of = [&](const IndexArray& indices) {
    return close_rows(indices.base, indices.entries, entries);
  };
  const auto first =
      schedule.keeps_rows
          ? std::as_bytes(std::span(kept_rows<std::uint32_t>() + entries.begin, entries.size()))
          : of(problem.targets.present ? problem.targets : problem.sources);
  if (!problem.targets.present) return {first};
  return {schedule.uses_groups ? std::span<const std::byte>() : first,
          problem.sources.present ? of(problem.sources)
                                  : close_rows(problem.source.base, problem.source.rows, entries)};
}

Outcome execute(const Execution& execution) {
  if (execution.schedule.method == plan::Method::kDirect) return run_directly(execution);
  const Problem& problem = execution.problem;
  std::optional<SmallPages> small_pages;
  if (execution.schedule.writes_small_pages) {
    small_pages.emplace(
        std::span(problem.out.base, problem.rows * problem.columns * problem.out_item_bytes()));
  }
  const Outcome found = plan::needs_wide_ids(problem) ? execute_as<std::uint64_t>(execution)
                                                      : execute_as<std::uint32_t>(execution);
  if (found == Outcome::kDone && problem.finds_positions &&
      problem.entry_shape.along != EntryShape().along &&
      execution.schedule.method != plan::Method::kBatches) {
    number_along_axis(execution);
  }
  return found;
}

void write_start(const Execution& execution, Range rows, Range columns) {
  if (rows.size() == 0) return;
  const Problem& problem = execution.problem;
  if (problem.finds_positions) {
    std::array<std::byte, 16> none;
    none.fill(std::byte{0xff});
    fill_all(execution.positions().from(rows.begin, columns.begin), rows.size(), columns.size(),
             none);
  }
  const Window out = execution.out().from(rows.begin, columns.begin);
  if (problem.start == Start::kData) {
    copy_all(execution.kernels, out, execution.start().from(rows.begin, columns.begin), rows.size(),
             columns.size());
  } else if (problem.start != Start::kInPlace) {
    fill_all(out, rows.size(), columns.size(),
             execution.schedule.fills_empty_rows ? identity_pattern(problem.fold) : problem.fill);
  }
}

void run_start_pass(const Execution& execution) {
  if (execution.schedule.start_workers == 0) return;
  execution.share_out(execution.schedule.start_workers,
                      [&](Range rows, Range columns) { write_start(execution, rows, columns); });
}

}  // namespace strew::cpu
