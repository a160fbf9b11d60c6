#include "cuda/device_grouping.h"

#include <algorithm>

namespace strew::cuda {

GroupingBuilder::GroupingBuilder(const Problem& problem, bool compact,
                                 const plan::GpuTuning& tuning, Queue& queue)
    : problem_(problem), compact_(compact), queue_(queue) {
  const std::int64_t entries = problem.entries;
  if (entries == 0) return;
  sorter_.emplace(plan::plan_grouping(problem, tuning), problem.rows,
                  Cut{kLevelBits, entries, entries}, false, scratch_, queue);
  facts_ = scratch_.reserve(1, sizeof(GroupFacts));
  if (compact) sum_workspace_ = scratch_.reserve(1, queue.running_sum_workspace_bytes(entries));
}

void GroupingBuilder::prepare(void* scratch) {
  if (!sorter_) return;
  scratch_.place_at(scratch);
  const std::int64_t entries = problem_.entries;
  queue_.launch(clearing(scratch_.at<std::uint32_t>(facts_), sizeof(GroupFacts) / 4));
  sorted_ = sorter_->sort({.entries = entries, .indices = {IndexReader(problem_.targets), {}}});
  queue_.launch(SurveyGroups{sorted_.groups,
                             {sorted_.payloads},
                             scratch_.at<GroupFacts>(facts_),
                             compact_ ? sorted_.spare : nullptr});
  if (compact_) {
    queue_.running_sum(sorted_.spare, entries, scratch_.at<void>(sum_workspace_),
                       sum_workspace_.bytes);
  }
}

bool GroupingBuilder::learn_counts(Grouping& grouping) {
  GroupFacts facts = {};
  std::uint32_t distinct = 0;
  if (sorter_) {
    queue_.transfer(&facts, scratch_.at<void>(facts_), sizeof(facts));
    if (compact_)
      queue_.transfer(&distinct, sorted_.spare + problem_.entries - 1, sizeof(distinct));
  }
  grouping.entries = problem_.entries;
  grouping.segments = compact_ ? distinct : problem_.rows;
  grouping.kept = grouping.entries - facts.dropped;
  grouping.longest = std::min(grouping.kept, std::max<std::int64_t>(facts.longest, kRunLength));
  return facts.is_shuffled != 0;
}

std::shared_ptr<const Grouping> GroupingBuilder::finish(const Allocate& allocate) {
  const auto result = std::make_shared<DeviceGrouping>();
  DeviceGrouping& grouping = *result;
  const bool is_shuffled = learn_counts(grouping);
  const std::int64_t entries = grouping.entries;
  const std::int64_t segments = grouping.segments;
  const bool wide_ids = grouping.id_dtype() == DType::kInt64;
  const bool wide_keys = !compact_ && sorted_.groups.keys.wide;
  const bool has_row_spans = plan::keeps_row_spans(grouping);
  const int depth = problem_.targets.depth;

  // The arrays that callers see are never empty, since an address tells other libraries the device.
  Arena kept;
  const Region ids = kept.reserve(std::max<std::int64_t>(entries, 1), wide_ids ? 8 : 4);
  const Region coordinates =
      kept.reserve(compact_ ? std::max<std::int64_t>(segments * depth, 1) : 0, 8);
  const Region keys = kept.reserve(entries, wide_keys ? 8 : 4);
  const Region order = kept.reserve(is_shuffled ? entries : 0, sizeof(std::uint32_t));
  const Region spans =
      kept.reserve(has_row_spans ? segments : ceil_div(entries, kRunLength), sizeof(Span));
  grouping.memory = allocate(kept.bytes());
  kept.place_at(grouping.memory.get());

  grouping.ids = kept.at<void>(ids);
  grouping.keys = kept.at<std::int64_t>(coordinates);
  grouping.order = {kept.at<std::uint32_t>(order)};
  RowGroups& groups = grouping.groups;
  groups = {{kept.at<void>(keys), wide_keys}, segments, {kLevelBits, entries, grouping.longest}};
  (has_row_spans ? groups.row_spans : groups.mark_spans) = kept.at<Span>(spans);
  if (entries == 0) return result;

  KeepGroups keep = {.sorted = sorted_.groups,
                     .sorted_order = {sorted_.payloads},
                     .kept = groups,
                     .kept_order = kept.at<std::uint32_t>(order),
                     .ids = {kept.at<void>(ids), wide_ids},
                     .rows_begun = compact_ ? sorted_.spare : nullptr,
                     .coordinates = kept.at<std::int64_t>(coordinates),
                     .depth = depth};
  std::copy_n(problem_.targets.limits, depth, keep.limits);
  queue_.launch(keep);
  queue_.launch(FindSpans{groups});
  queue_.wait();
  return result;
}

}  // namespace strew::cuda
