#include "cpu/grouping.h"

#include "cpu/memory.h"
#include "cpu/sort.h"

namespace strew::cpu {
namespace {

/// Fills in a SortedGroups whose sizes are known.
class Builder {
 public:
  Builder(std::int64_t entries, std::int64_t segments, std::int64_t kept, std::int64_t filled)
      : groups_(std::make_shared<SortedGroups>()) {
    groups_->entries = entries;
    groups_->segments = segments;
    groups_->kept = groups_->longest = kept;
    groups_->ids = ids_ = list<std::byte>(entries * item_size(groups_->id_dtype()));
    groups_->has_lists = std::max(entries, segments) < kDropped<std::uint32_t>;
    if (!groups_->has_lists) return;
    rows = list<std::uint32_t>(filled);
    starts = list<std::uint32_t>(filled + 1);
    starts[filled] = static_cast<std::uint32_t>(kept);
    groups_->rows = std::span(rows, filled);
    groups_->starts = std::span(starts, filled + 1);
  }

  std::uint32_t* add_order() {
    std::uint32_t* const order = groups_->has_lists ? list<std::uint32_t>(groups_->kept) : nullptr;
    groups_->order = order;
    return order;
  }

  std::int64_t* add_keys(int depth) {
    auto* const keys = list<std::int64_t>(groups_->segments * depth);
    groups_->keys = keys;
    return keys;
  }

  /// Calls write(ids) with a pointer of their type.
  template <class Write>
  void with_ids(Write write) const {
    groups_->id_dtype() == DType::kInt32 ? write(reinterpret_cast<std::int32_t*>(ids_))
                                         : write(reinterpret_cast<std::int64_t*>(ids_));
  }

  std::shared_ptr<const Grouping> finish() {
    if (groups_->has_lists) {
      std::uint32_t longest = 0;
      for (std::size_t i = 0; i < groups_->rows.size(); ++i) {
        longest = std::max(longest, starts[i + 1] - starts[i]);
      }
      groups_->longest = longest;
    }
    return std::move(groups_);
  }

  std::uint32_t* rows = nullptr;  ///< Both are null if there are no lists.
  std::uint32_t* starts = nullptr;

 private:
  template <class T>
  T* list(std::int64_t length) {
    return static_cast<T*>(groups_->memory.emplace_back(allocate(length * sizeof(T), false)).get());
  }

  std::shared_ptr<SortedGroups> groups_;
  std::byte* ids_;
};

template <class Id>
class Grouper {
 public:
  Grouper(const Execution& execution, std::span<const SortedEntry<Id>> sorted)
      : execution_(execution),
        problem_(execution.problem),
        sorted_(sorted),
        workers_(execution.schedule.sort_workers),
        first_segments_(workers_ + 1) {}

  std::shared_ptr<const Grouping> group(bool compact) {
    const bool in_order = survey();
    const std::int64_t filled = first_segments_.back();
    Builder builder(problem_.entries, compact ? filled : problem_.rows, std::ssize(sorted_),
                    filled);
    std::uint32_t* const order = in_order ? nullptr : builder.add_order();
    std::int64_t* const keys = compact ? builder.add_keys(problem_.targets.depth) : nullptr;
    builder.with_ids([&](auto* ids) {
      if (compact && std::ssize(sorted_) < problem_.entries) std::fill_n(ids, problem_.entries, -1);
      parallel_for(execution_.context, workers_, [&](int worker) {
        list_segments(worker, builder, order, keys);
        compact ? write_ranks(worker, ids) : write_rows(worker, ids);
      });
    });
    return builder.finish();
  }

 private:
  Range share_of(int worker) const { return plan::share(std::ssize(sorted_), workers_, worker); }
  bool begins_segment(std::int64_t i) const {
    return i == 0 || sorted_[i].row != sorted_[i - 1].row;
  }

  /// Counts the segments before each worker's share, and returns whether the sort moved nothing.
  bool survey() {
    std::atomic<bool> in_order = std::ssize(sorted_) == problem_.entries;
    parallel_for(execution_.context, workers_, [&](int worker) {
      const Range share = share_of(worker);
      std::int64_t segments = share.begin == 0 && share.end > 0 ? 1 : 0;
      Id moved = 0;
      for (std::int64_t i = std::max<std::int64_t>(share.begin, 1); i < share.end; ++i) {
        segments += sorted_[i].row != sorted_[i - 1].row;
        moved |= sorted_[i].source ^ static_cast<Id>(i);
      }
      first_segments_[worker + 1] = segments;
      if (moved != 0) in_order = false;
    });
    std::partial_sum(first_segments_.begin(), first_segments_.end(), first_segments_.begin());
    return in_order;
  }

  void list_segments(int worker, const Builder& builder, std::uint32_t* order,
                     std::int64_t* keys) const {
    const Range share = share_of(worker);
    std::int64_t segment = first_segments_[worker];
    BlockList<std::uint32_t> found;
    for (std::int64_t first = share.begin; first < share.end; first += kBlock) {
      const std::int64_t length = std::min(kBlock, share.end - first);
      std::int64_t count = 0;
      for (std::int64_t i = 0; i < length; ++i) {
        found[count] = static_cast<std::uint32_t>(i);
        count += begins_segment(first + i);
      }
      for (std::int64_t i = 0; i < count; ++i, ++segment) {
        const Id row = sorted_[first + found[i]].row;
        if (keys) write_key(row, keys + segment * problem_.targets.depth);
        if (builder.rows == nullptr) continue;
        builder.rows[segment] = static_cast<std::uint32_t>(keys ? segment : row);
        builder.starts[segment] = static_cast<std::uint32_t>(first + found[i]);
      }
      for (std::int64_t i = first; order && i < first + length; ++i) {
        order[i] = static_cast<std::uint32_t>(sorted_[i].source);
      }
    }
  }

  void write_key(Id row, std::int64_t* coordinates) const {
    const IndexArray& targets = problem_.targets;
    for (int axis = targets.depth - 1; axis > 0; --axis) {
      coordinates[axis] = static_cast<std::int64_t>(row % static_cast<Id>(targets.limits[axis]));
      row /= static_cast<Id>(targets.limits[axis]);
    }
    if (targets.depth > 0) coordinates[0] = static_cast<std::int64_t>(row);
  }

  template <class Stored>
  void write_ranks(int worker, Stored* ids) const {
    const Range share = share_of(worker);
    auto rank = static_cast<Stored>(first_segments_[worker] - 1);
    for (std::int64_t i = share.begin; i < share.end; ++i) {
      ids[sorted_[i].source] = rank += begins_segment(i);
    }
  }

  template <class Stored>
  void write_rows(int worker, Stored* ids) const {
    const Range share = plan::share(problem_.entries, workers_, worker);
    BlockList<Id> rows;
    for (std::int64_t first = share.begin; first < share.end; first += kBlock) {
      const std::int64_t count = std::min(kBlock, share.end - first);
      execution_.resolve(problem_.targets, first, count, rows.data());
      for (std::int64_t i = 0; i < count; ++i) {
        ids[first + i] = rows[i] == kDropped<Id> ? -1 : static_cast<Stored>(rows[i]);
      }
    }
  }

  const Execution& execution_;
  const Problem& problem_;
  std::span<const SortedEntry<Id>> sorted_;
  int workers_;
  std::vector<std::int64_t> first_segments_;
};

template <class Id>
std::shared_ptr<const Grouping> group_as(const Execution& execution, bool compact) {
  const auto sorted = sort_entries<Id>(execution);
  return sorted ? Grouper<Id>(execution, *sorted).group(compact) : nullptr;
}

}  // namespace

std::shared_ptr<const Grouping> group_targets(const Execution& execution, bool compact) {
  return plan::needs_wide_ids(execution.problem) ? group_as<std::uint64_t>(execution, compact)
                                                 : group_as<std::uint32_t>(execution, compact);
}

std::shared_ptr<const Grouping> group_by_offsets(std::span<const std::int64_t> offsets) {
  const std::int64_t segments = std::ssize(offsets) - 1;
  std::int64_t filled = 0;
  for (std::int64_t i = 0; i < segments; ++i) filled += offsets[i] < offsets[i + 1];
  Builder builder(offsets.back(), segments, offsets.back(), filled);
  builder.with_ids([&]<class Stored>(Stored* ids) {
    for (std::int64_t i = 0, listed = 0; i < segments; ++i) {
      std::fill(ids + offsets[i], ids + offsets[i + 1], static_cast<Stored>(i));
      if (builder.rows == nullptr || offsets[i] == offsets[i + 1]) continue;
      builder.rows[listed] = static_cast<std::uint32_t>(i);
      builder.starts[listed++] = static_cast<std::uint32_t>(offsets[i]);
    }
  });
  return builder.finish();
}

}  // namespace strew::cpu
