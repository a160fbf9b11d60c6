// Groups on the CPU.
#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "core/grouping.h"

namespace strew::cpu {

struct Execution;

struct SortedGroups : Grouping {
  SortedGroups() = default;
  SortedGroups(const SortedGroups&) = delete;
  SortedGroups& operator=(const SortedGroups&) = delete;
  ~SortedGroups() { delete partner.load(); }

  /// The ids of other Groups in `order`, or null unless those are the partner.
  const std::uint32_t* ids_of(const Grouping* other) const;

  /// The lists below have 32 bits. Groups too large for that have none, and a call sorts their ids.
  bool has_lists = false;
  std::span<const std::uint32_t> rows;    ///< The segments that have entries, ascending.
  std::span<const std::uint32_t> starts;  ///< Where each begins in `order`, and then `kept`.
  /// The positions of the kept entries, by segment; null if that is 0, 1, 2 and so on to the last.
  const std::uint32_t* order = nullptr;

  /// The first Groups that served as the indices beside these. A fixed graph then reads both ends
  /// of its edges in order, and not one of them at random.
  struct Partner {
    std::uint64_t serial;
    std::shared_ptr<void> ids;
  };
  mutable std::atomic<const Partner*> partner = nullptr;
  std::uint64_t serial = 0;  ///< No other Groups of the process has had it.

  std::shared_ptr<void> memory;
};

/// Makes the problem's sources the partner of its targets, if both are Groups and there is none.
void pair_groups(const Execution& execution);

/// Runs a plan::grouping_schedule. Returns null for a bad index.
std::shared_ptr<const Grouping> group_targets(const Execution& execution, bool compact);

/// The offsets have been checked.
std::shared_ptr<const Grouping> group_by_offsets(std::span<const std::int64_t> offsets);

}  // namespace strew::cpu
