// Groups on the CPU.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/grouping.h"

namespace strew::cpu {

struct Execution;

struct SortedGroups : Grouping {
  /// The lists below have 32 bits. Groups too large for that have none, and a call sorts their ids.
  bool has_lists = false;
  std::span<const std::uint32_t> rows;    ///< The segments that have entries, ascending.
  std::span<const std::uint32_t> starts;  ///< Where each begins in `order`, and then `kept`.
  /// The positions of the kept entries, by segment; null if that is 0, 1, 2 and so on to the last.
  const std::uint32_t* order = nullptr;

  std::vector<std::shared_ptr<void>> memory;
};

/// Runs a plan::grouping_schedule. Returns null for a bad index.
std::shared_ptr<const Grouping> group_targets(const Execution& execution, bool compact);

/// The offsets have been checked.
std::shared_ptr<const Grouping> group_by_offsets(std::span<const std::int64_t> offsets);

}  // namespace strew::cpu
