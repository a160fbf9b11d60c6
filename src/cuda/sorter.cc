#include "cuda/sorter.h"

namespace strew::cuda {

Sorter::Sorter(const plan::GpuSort& sort, std::int64_t rows, Cut runs, bool has_row_spans,
               Arena& scratch, Queue& queue)
    : sort_(sort), groups_{.rows = rows, .runs = runs}, scratch_(scratch), queue_(queue) {
  const std::int64_t entries = runs.entries;
  for (Region& keys : keys_) keys = scratch.reserve(entries, sort.wide_keys ? 8 : 4);
  for (Region& payloads : payloads_) payloads = scratch.reserve(entries, sizeof(std::uint32_t));
  workspace_ = scratch.reserve(1, sort.in_one_launch
                                      ? SortLayout(sort, entries, queue.machine()).workspace_bytes()
                                      : queue.sort_workspace_bytes(sort, entries));
  if (has_row_spans) {
    row_spans_ = scratch.reserve(rows, sizeof(Span));
  } else if (runs.slots() > 0) {
    mark_spans_ = scratch.reserve(ceil_div(entries, kRunLength), sizeof(Span));
  }
}

Pairs Sorter::pairs(int buffer) const {
  return {{scratch_.at<void>(keys_[buffer]), sort_.wide_keys},
          scratch_.at<std::uint32_t>(payloads_[buffer])};
}

SortedEntries Sorter::sort(MakePairs make) const {
  RowGroups groups = groups_;
  groups.row_spans = scratch_.at<Span>(row_spans_);
  groups.mark_spans = scratch_.at<Span>(mark_spans_);
  make.pairs = pairs(0);
  make.rows = groups.rows;
  make.row_spans = groups.row_spans;
  make.payload = sort_.payload;
  const Pairs sorted =
      run({sort_, pairs(1), scratch_.at<void>(workspace_), workspace_.bytes, {groups}, make});
  groups.keys = sorted.keys;
  return {groups, sorted.payloads, pairs(sorted.payloads == make.pairs.payloads ? 1 : 0).payloads};
}

Pairs Sorter::run(const GroupJob& job) const {
  if (job.sort.in_one_launch) {
    const SortJob whole(job, queue_.machine());
    queue_.launch(whole);
    return whole.sorted();
  }
  queue_.launch(job.make);
  const Pairs sorted = queue_.sort(job);
  FindSpans find = job.find;
  find.groups.keys = sorted.keys;
  queue_.launch(find);
  return sorted;
}

}  // namespace strew::cuda
