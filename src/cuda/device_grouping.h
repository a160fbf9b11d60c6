// What a Groups keeps on a GPU, and how that is made.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/problem.h"
#include "cuda/sorter.h"

namespace strew::cuda {

struct DeviceGrouping : Grouping {
  /// With row spans if plan::keeps_row_spans(). A call sets the length of the runs.
  RowGroups groups;
  Order order;
  std::shared_ptr<void> memory;
};

class GroupingBuilder {
 public:
  using Allocate = std::function<std::shared_ptr<void>(std::size_t bytes)>;

  /// Takes what Backend::group does.
  GroupingBuilder(const Problem& problem, bool compact, const plan::GpuTuning& tuning,
                  Queue& queue);

  std::size_t scratch_bytes() const { return scratch_.bytes(); }

  /// Queues the work that goes into the scratch. Entries that are out of bounds are dropped.
  void prepare(void* scratch);

  /// Waits until the result is complete, so that any stream may read it.
  std::shared_ptr<const Grouping> finish(const Allocate& allocate);

 private:
  /// Sets the counts, and returns whether the entries are out of order.
  bool learn_counts(Grouping& grouping);

  const Problem& problem_;
  bool compact_;
  Queue& queue_;
  Arena scratch_;
  std::optional<Sorter> sorter_;  ///< Unless there are no entries.
  Region facts_;
  Region sum_workspace_;
  SortedEntries sorted_;
};

}  // namespace strew::cuda
