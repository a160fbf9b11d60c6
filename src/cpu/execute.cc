#include <optional>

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
    default:
      run_start_pass(execution);
      return Outcome::kDone;
  }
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
  return {first, problem.sources.present
                     ? of(problem.sources)
                     : close_rows(problem.source.base, problem.source.rows, entries)};
}

Outcome execute(const Execution& execution) {
  if (execution.schedule.method == plan::Method::kDirect) return run_directly(execution);
  std::optional<SmallPages> small_pages;
  if (const Problem& problem = execution.problem; execution.schedule.writes_small_pages) {
    small_pages.emplace(
        std::span(problem.out.base, problem.rows * problem.columns * problem.out_item_bytes()));
  }
  return plan::needs_wide_ids(execution.problem) ? execute_as<std::uint64_t>(execution)
                                                 : execute_as<std::uint32_t>(execution);
}

void write_start(const Execution& execution, Range rows, Range columns) {
  if (rows.size() == 0) return;
  const Window out = execution.out().from(rows.begin, columns.begin);
  if (execution.problem.start == Start::kZero) return fill_all(out, rows.size(), columns.size());
  copy_all(execution.kernels, out, execution.start().from(rows.begin, columns.begin), rows.size(),
           columns.size());
}

void run_start_pass(const Execution& execution) {
  if (execution.schedule.start_workers == 0) return;
  execution.share_out(execution.schedule.start_workers,
                      [&](Range rows, Range columns) { write_start(execution, rows, columns); });
}

}  // namespace strew::cpu
