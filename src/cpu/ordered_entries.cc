#include "cpu/ordered_entries.h"

namespace strew::cpu {

template <class Id>
OrderedEntries<Id>::OrderedEntries(const Execution& execution,
                                   std::span<const SortedEntry<Id>> sorted)
    : execution_(execution),
      sorted_(sorted.data()),
      size_(sorted_ ? std::ssize(sorted) : execution.problem.entries) {
  if (execution.schedule.uses_groups) {
    groups_ = static_cast<const SortedGroups*>(execution.problem.targets.grouping);
    size_ = groups_->kept;
  }
}

template <class Id>
std::int64_t OrderedEntries<Id>::row(std::int64_t position) const {
  if (sorted_) return static_cast<std::int64_t>(sorted_[position].row);
  return execution_.problem.targets.row(groups_ && groups_->order ? groups_->order[position]
                                                                  : position);
}

template <class Id>
std::int64_t OrderedEntries<Id>::equal_neighbours(std::int64_t position, int direction) const {
  const std::int64_t wanted = row(position);
  const std::int64_t room = direction > 0 ? size_ - 1 - position : position;
  std::int64_t equal = 0;
  std::int64_t different = 1;
  for (; different <= room && row(position + direction * different) == wanted; different *= 2) {
    equal = different;
  }
  for (different = std::min(different, room + 1); different - equal > 1;) {
    const std::int64_t middle = std::midpoint(equal, different);
    (row(position + direction * middle) == wanted ? equal : different) = middle;
  }
  return equal;
}

template <class Id>
bool OrderedEntries<Id>::read(std::int64_t first, std::int64_t count, Batch<Id>& batch) const {
  batch.first = first;
  if (sorted_) return read_sorted(count, batch);
  if (groups_) return read_grouped(count, batch);
  BlockList<Id> rows;
  batch.lookahead = execution_.look_ahead({first + count, size_}, batch.next);
  return execution_.resolve_entries(first, count, rows.data(), batch.sources.data()) ==
             Found::kAll &&
         find_segments(rows.data(), count, batch);
}

template <class Id>
bool OrderedEntries<Id>::read_sorted(std::int64_t count, Batch<Id>& batch) const {
  const Problem& problem = execution_.problem;
  const std::span all(sorted_ + batch.first, size_ - batch.first);
  const bool has_positions = plan::needs_positions(problem);
  BlockList<Id> rows;
  Id* const payloads = (has_positions ? batch.positions : batch.sources).data();
  for (std::int64_t i = 0; i < count; ++i) {
    rows[i] = all[i].row;
    payloads[i] = all[i].source;
  }
  batch.is_reordered = true;
  if (has_positions && problem.sources.present) look_up_sources(count, batch);
  look_ahead(all.subspan(count), batch);
  return find_segments(rows.data(), count, batch);
}

template <class Id>
bool OrderedEntries<Id>::read_grouped(std::int64_t count, Batch<Id>& batch) const {
  const std::int64_t first = batch.first;
  const std::int64_t segment = listed_segment(first);
  const std::uint32_t* const starts = &groups_->starts[segment];
  const std::int64_t most = std::min(count, std::ssize(groups_->rows) - segment);
  batch.segments = std::lower_bound(starts, starts + most, first + count) - starts;
  std::copy_n(&groups_->rows[segment], batch.segments, batch.rows.data());
  for (std::int64_t i = 1, end = batch.segments; i < end; ++i) {
    batch.starts[i] = starts[i] - static_cast<std::uint32_t>(first);
  }
  batch.starts[0] = 0;
  batch.starts[batch.segments] = static_cast<std::uint32_t>(count);

  const IndexArray& sources = execution_.problem.sources;
  batch.is_reordered = groups_->order != nullptr;
  if (!batch.is_reordered) {
    batch.lookahead = execution_.look_ahead({first + count, size_}, batch.next);
    return !sources.present || execution_.resolve(sources, first, count, batch.sources.data());
  }
  const std::uint32_t* const paired = groups_->ids_of(sources.grouping);
  if (!paired || plan::needs_positions(execution_.problem)) {
    std::copy_n(groups_->order + first, count, batch.positions.data());
  }
  if (paired) {
    std::copy_n(paired + first, count, batch.sources.data());
    look_ahead(std::span(paired + first + count, paired + size_), batch);
    return true;
  }
  look_ahead(std::span(groups_->order + first + count, groups_->order + size_), batch);
  return !sources.present || look_up_sources(count, batch);
}

template <class Id>
std::int64_t OrderedEntries<Id>::listed_segment(std::int64_t position) const {
  return std::ranges::upper_bound(groups_->starts, position, std::less<std::int64_t>()) -
         groups_->starts.begin() - 1;
}

template <class Id>
template <class T>
void OrderedEntries<Id>::look_ahead(std::span<const T> rest, Batch<Id>& batch) const {
  batch.next = {std::as_bytes(rest.first(std::min(kBlock, std::ssize(rest))))};
  batch.lookahead = execution_.schedule.looks_ahead && !rest.empty() ? &batch.next : nullptr;
}

template <class Id>
bool OrderedEntries<Id>::find_segments(const Id* rows, std::int64_t count, Batch<Id>& batch) const {
  batch.segments = execution_.find_segments(rows, count, batch.rows.data(), batch.starts.data());
  return batch.segments > 0;
}

template <class Id>
bool OrderedEntries<Id>::look_up_sources(std::int64_t count, Batch<Id>& batch) const {
  IndexArray picked = execution_.problem.sources;
  const std::int64_t item_bytes = item_size(picked.dtype);
  const Window all(const_cast<std::byte*>(picked.base), picked.entries.stride(), item_bytes);
  BlockList<std::int64_t> values;
  const Window dense(reinterpret_cast<std::byte*>(values.data()), item_bytes, item_bytes);
  copy_rows<Id>(execution_.kernels, {dense}, batch.by_position(all, kPositionPrefetch), count, 1);
  picked.base = dense.at(0, 0);
  picked.entries.rank = 0;
  picked.entries.append(count, item_bytes);
  return execution_.resolve(picked, 0, count, batch.sources.data());
}

template class OrderedEntries<std::uint32_t>;
template class OrderedEntries<std::uint64_t>;

}  // namespace strew::cpu
