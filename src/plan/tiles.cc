// Where the grid of a schedule cuts a problem.

#include "plan/planner.h"

namespace strew::plan {
namespace {

/// The border between rows that is nearest to a position in the sample.
std::int64_t row_cut(const IndexStats& stats, int position) {
  const std::int64_t* sample = stats.sampled_rows.data() + position;
  const auto [first, end] = std::equal_range(stats.sampled_rows.data(),
                                             stats.sampled_rows.data() + stats.samples, *sample);
  return *sample + (sample - first > end - sample ? 1 : 0);
}

}  // namespace

int most_column_parts(const Problem& problem, int workers, std::int64_t least_block_bytes) {
  const std::int64_t least_columns = ceil_div(least_block_bytes, problem.source_item_bytes());
  auto parts =
      static_cast<int>(std::clamp<std::int64_t>(problem.columns / least_columns, 1, workers));
  while (workers % parts != 0) --parts;
  return parts;
}

Tile tile_of(const Problem& problem, const Schedule& schedule, const IndexStats& stats, int index) {
  Tile tile = {index, {0, problem.entries}, {0, problem.rows}, {0, problem.columns}};
  if (schedule.tiles() == 1) return tile;

  // Where they can, column parts meet between cache lines.
  const std::int64_t line = kCacheLine / problem.out_item_bytes();
  std::int64_t unit = problem.columns >= line * schedule.column_parts ? line : 1;
  if (schedule.method == Method::kBatches) unit = problem.columns / problem.batches;
  const Range units =
      share(ceil_div(problem.columns, unit), schedule.column_parts, index % schedule.column_parts);
  tile.columns = {units.begin * unit, std::min(units.end * unit, problem.columns)};

  const int parts = schedule.row_parts;
  const int part = index / schedule.column_parts;
  if (!schedule.owns_rows()) {
    tile.entries = share(problem.entries, parts, part);
  } else if (schedule.owns_tables) {
    const std::int64_t tables = problem.entry_shape.tables;
    const auto [first, end] = share(tables, parts, part);
    tile.entries = {problem.entries / tables * first, problem.entries / tables * end};
    tile.rows = {problem.rows / tables * first, problem.rows / tables * end};
  } else if (stats.samples < 2 * parts || stats.is_uniform) {
    tile.rows = share(problem.rows, parts, part);
  } else {
    if (part > 0) tile.rows.begin = row_cut(stats, stats.samples * part / parts);
    if (part + 1 < parts) tile.rows.end = row_cut(stats, stats.samples * (part + 1) / parts);
  }
  return tile;
}

}  // namespace strew::plan
