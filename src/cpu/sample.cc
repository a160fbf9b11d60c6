#include "cpu/sample.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "cpu/grouping.h"

namespace strew::cpu {
namespace {

/// Whether a few evenly spread entries, and the neighbour of each, are in order and in bounds.
bool looks_sorted(const Problem& problem) {
  constexpr std::int64_t kProbes = 4;
  const std::int64_t step = std::max<std::int64_t>((problem.entries - 2) / (kProbes - 1), 2);
  std::int64_t previous = 0;
  for (std::int64_t entry = 0; entry < problem.entries; entry += step) {
    const std::int64_t row = problem.targets.row(entry);
    const std::int64_t next = problem.targets.row(std::min(entry + 1, problem.entries - 1));
    if (row < previous || next < row) return false;
    previous = next;
  }
  return true;
}

/// Whether ascending rows could well be uniform, by the test of Kolmogorov and Smirnov.
bool looks_uniform(std::span<const std::int64_t> sample, std::int64_t rows) {
  constexpr double kOnceInAHundred = 1.63;
  const auto count = static_cast<double>(sample.size());
  const double per_row = count / static_cast<double>(rows);
  double distance = 0;
  for (double rank = 0.5; const std::int64_t row : sample) {
    distance = std::max(distance, std::abs((static_cast<double>(row) + 0.5) * per_row - rank++));
  }
  return distance < kOnceInAHundred * std::sqrt(count);
}

}  // namespace

void consult_groups(const Problem& problem, plan::IndexStats& stats) {
  const auto* groups = static_cast<const SortedGroups*>(problem.targets.grouping);
  if (groups == nullptr || !groups->has_lists) return;
  stats.grouped = !(problem.sources.grouping && problem.sources.may_drop());
  stats.sorted = stats.grouped && groups->order == nullptr;
  stats.has_long_row = groups->longest > kRunLength;
}

void sample_targets(const Problem& problem, int count, plan::IndexStats& stats) {
  if (!stats.grouped) stats.sorted = looks_sorted(problem);
  if (count == 0) return;

  std::int64_t* const rows = stats.sampled_rows.data();
  const std::int64_t stretch = problem.entries / count;
  const auto reach = static_cast<std::uint64_t>(std::min<std::int64_t>(stretch, UINT32_MAX));
  for (int i = 0; i < count; ++i) {
    // Even steps could fall in with a period of the indices.
    const std::uint64_t jitter = static_cast<std::uint32_t>(i * 0x9e3779b9U) * reach >> 32;
    rows[i] = problem.targets.row(i * stretch + static_cast<std::int64_t>(jitter));
  }
  std::int64_t* const end = std::remove(rows, rows + count, kNoRow);
  stats.samples = static_cast<int>(end - rows);
  if (!std::is_sorted(rows, end)) {
    stats.sorted = false;
    std::sort(rows, end);
  }

  stats.is_uniform = looks_uniform({rows, end}, problem.rows);

  std::int64_t most = 1;
  std::int64_t repeated = 0;
  for (const std::int64_t* first = rows; first != end;) {
    const std::int64_t* last = first + 1;
    while (last != end && *last == *first) ++last;
    if (last - first > most) stats.hot_row = *first;
    most = std::max(most, last - first);
    if (last - first > 1) repeated += last - first;
    first = last;
  }
  // A row that was met twice may be chance.
  stats.hot_share = most > 2 ? static_cast<double>(most) / count : 0;
  const double by_chance = count / static_cast<double>(problem.rows);
  stats.skew = std::max({static_cast<double>(repeated - 2) / count - by_chance,
                         stats.hot_share - 1 / static_cast<double>(problem.rows), 0.0});
  stats.has_long_row |= stats.hot_share * static_cast<double>(problem.entries) > kRunLength / 2.0;
}

}  // namespace strew::cpu
