// Groups entries by row: a stable radix sort on as few bits as hold a row number.
#pragma once

#include <optional>
#include <span>

#include "cpu/execution.h"

namespace strew::cpu {

template <class Id>
struct SortedEntry {
  Id row;
  Id source;  ///< If plan::needs_positions(), the entry's position: that leads to both.
};

/// The entries that are in bounds, or nothing for a bad index.
template <class Id>
std::optional<std::span<const SortedEntry<Id>>> sort_entries(const Execution& execution);

}  // namespace strew::cpu
