#include "cpu/grouping.h"

#include <vector>

#include "cpu/memory.h"
#include "cpu/ordered_entries.h"

namespace strew::cpu {
namespace {

/// Fills in a SortedGroups whose sizes are known.
class Builder {
 public:
  struct Sizes {
    std::int64_t entries;
    std::int64_t segments;
    std::int64_t kept;
    std::int64_t filled;
    bool in_order = true;
    std::optional<int> key_depth = std::nullopt;
  };

  explicit Builder(const Sizes& sizes) : groups_(std::make_shared<SortedGroups>()) {
    static std::atomic<std::uint64_t> made = 0;
    groups_->serial = made++;
    groups_->entries = sizes.entries;
    groups_->segments = sizes.segments;
    groups_->kept = groups_->longest = sizes.kept;
    groups_->has_lists = std::max(sizes.entries, sizes.segments) < kDropped<std::uint32_t>;

    // One block holds all, widest items first.
    const std::int64_t key_bytes = sizes.filled * sizes.key_depth.value_or(0) * 8;
    const std::int64_t id_bytes = sizes.entries * item_size(groups_->id_dtype());
    const std::int64_t listed = 2 * sizes.filled + 1 + (sizes.in_order ? 0 : sizes.kept);
    groups_->memory = allocate(key_bytes + id_bytes + (groups_->has_lists ? 4 * listed : 0), false);
    auto* const block = static_cast<std::byte*>(groups_->memory.get());
    if (sizes.key_depth) groups_->keys = keys = reinterpret_cast<std::int64_t*>(block);
    groups_->ids = ids_ = block + key_bytes;
    if (!groups_->has_lists) return;
    rows = reinterpret_cast<std::uint32_t*>(ids_ + id_bytes);
    starts = rows + sizes.filled;
    starts[sizes.filled] = static_cast<std::uint32_t>(sizes.kept);
    groups_->rows = std::span(rows, sizes.filled);
    groups_->starts = std::span(starts, sizes.filled + 1);
    if (!sizes.in_order) groups_->order = order = starts + sizes.filled + 1;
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

  // Each is null if the Groups do not have it.
  std::uint32_t* rows = nullptr;
  std::uint32_t* starts = nullptr;
  std::uint32_t* order = nullptr;
  std::int64_t* keys = nullptr;

 private:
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
    Builder builder({problem_.entries, compact ? filled : problem_.rows, std::ssize(sorted_),
                     filled, in_order,
                     compact ? std::make_optional(problem_.targets.depth) : std::nullopt});
    builder.with_ids([&](auto* ids) {
      if (compact && std::ssize(sorted_) < problem_.entries) std::fill_n(ids, problem_.entries, -1);
      parallel_for(execution_.context, workers_, [&](int worker) {
        list_segments(worker, builder);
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
      Id segments = share.begin == 0 && share.end > 0 ? 1 : 0;
      Id moved = 0;
      for (std::int64_t i = std::max<std::int64_t>(share.begin, 1); i < share.end; ++i) {
        segments += sorted_[i].row != sorted_[i - 1].row;
        moved |= sorted_[i].source ^ static_cast<Id>(i);
      }
      first_segments_[worker + 1] = static_cast<std::int64_t>(segments);
      if (moved != 0) in_order = false;
    });
    std::partial_sum(first_segments_.begin(), first_segments_.end(), first_segments_.begin());
    return in_order;
  }

  void list_segments(int worker, const Builder& builder) const {
    std::uint32_t* const order = builder.order;
    std::int64_t* const keys = builder.keys;
    const Range share = share_of(worker);
    std::int64_t segment = first_segments_[worker];
    BlockList<Id> rows;
    BlockList<Id> found;
    BlockList<std::uint32_t> starts;
    for (std::int64_t first = share.begin; first < share.end; first += kBlock) {
      const std::int64_t length = std::min(kBlock, share.end - first);
      for (std::int64_t i = 0; i < length; ++i) rows[i] = sorted_[first + i].row;
      const std::int64_t count =
          execution_.find_segments(rows.data(), length, found.data(), starts.data());
      for (std::int64_t i = begins_segment(first) ? 0 : 1; i < count; ++i, ++segment) {
        if (keys) write_key(found[i], keys + segment * problem_.targets.depth);
        if (builder.rows == nullptr) continue;
        builder.rows[segment] = static_cast<std::uint32_t>(keys ? segment : found[i]);
        builder.starts[segment] = static_cast<std::uint32_t>(first + starts[i]);
      }
      if (order == nullptr) continue;
      for (std::int64_t i = first; i < first + length; ++i) {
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
      if constexpr (sizeof(Stored) == sizeof(Id)) {
        execution_.resolve(problem_.targets, first, count, reinterpret_cast<Id*>(ids + first));
        continue;
      }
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

const std::uint32_t* SortedGroups::ids_of(const Grouping* other) const {
  const Partner* const found = partner.load(std::memory_order_acquire);
  const bool matches =
      found && other && found->serial == static_cast<const SortedGroups*>(other)->serial;
  return matches ? static_cast<const std::uint32_t*>(found->ids.get()) : nullptr;
}

void pair_groups(const Execution& execution) {
  const auto& groups = *static_cast<const SortedGroups*>(execution.problem.targets.grouping);
  const auto* sources = static_cast<const SortedGroups*>(execution.problem.sources.grouping);
  if (!sources || sources->id_dtype() != DType::kInt32 || !groups.order || groups.partner.load())
    return;
  auto partner = std::make_unique<SortedGroups::Partner>(
      SortedGroups::Partner{sources->serial, allocate(4 * groups.kept, false)});
  const int workers = execution.schedule.tiles();
  parallel_for(execution.context, workers, [&](int worker) {
    const auto [first, end] = plan::share(groups.kept, workers, worker);
    const Rows ids = {static_cast<std::byte*>(const_cast<void*>(sources->ids)), 4};
    execution.kernels.moves->collect(static_cast<std::byte*>(partner->ids.get()) + 4 * first,
                                     {ids, groups.order + first, kPositionPrefetch}, end - first, 4,
                                     nullptr);
  });
  // Another thread may have been quicker.
  const SortedGroups::Partner* none = nullptr;
  if (groups.partner.compare_exchange_strong(none, partner.get())) std::ignore = partner.release();
}

std::shared_ptr<const Grouping> group_targets(const Execution& execution, bool compact) {
  return plan::needs_wide_ids(execution.problem) ? group_as<std::uint64_t>(execution, compact)
                                                 : group_as<std::uint32_t>(execution, compact);
}

std::shared_ptr<const Grouping> group_by_offsets(std::span<const std::int64_t> offsets) {
  const std::int64_t segments = std::ssize(offsets) - 1;
  std::int64_t filled = 0;
  for (std::int64_t i = 0; i < segments; ++i) filled += offsets[i] < offsets[i + 1];
  Builder builder({offsets.back(), segments, offsets.back(), filled});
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
