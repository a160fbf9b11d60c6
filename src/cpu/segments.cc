// Method::kSegments: full load, the grid and split by index. Entries come in order of row, by a
// sort or because the caller's did, and each worker takes a share of them.
//
// A segment that fits a block goes straight to the output. A long one, or one that a cut passes
// through, is folded in pieces whose partial results are joined once all tiles have finished.

#include "cpu/segment_folder.h"
#include "cpu/sort.h"
#include "cpu/source_strips.h"
#include "plan/scratch.h"

namespace strew::cpu {
namespace {

using plan::Cut;
using plan::ScratchLayout;

/// The entries in order of row. If they are the caller's own, that order is verified as they are
/// read.
template <class Id>
class OrderedEntries {
 public:
  OrderedEntries(const Execution& execution, const SortedEntry<Id>* sorted, std::int64_t size)
      : execution_(execution), sorted_(sorted), size_(size) {}

  std::int64_t size() const { return size_; }

  std::int64_t row(std::int64_t position) const {
    return sorted_ ? static_cast<std::int64_t>(sorted_[position].row)
                   : execution_.problem.targets.row(position);
  }

  /// How many entries next to one, on the side `direction` (1 or -1), share its row.
  std::int64_t equal_neighbours(std::int64_t position, int direction) const {
    const std::int64_t wanted = row(position);
    const std::int64_t room = direction > 0 ? size_ - 1 - position : position;
    std::int64_t equal = 0;
    std::int64_t different = 1;
    for (; different <= room && row(position + direction * different) == wanted; different *= 2)
      equal = different;
    for (different = std::min(different, room + 1); different - equal > 1;) {
      const std::int64_t middle = std::midpoint(equal, different);
      (row(position + direction * middle) == wanted ? equal : different) = middle;
    }
    return equal;
  }

  /// Returns false if the entries are not in order, or not all in bounds.
  bool read(std::int64_t first, std::int64_t count, Batch<Id>& batch) const {
    const Problem& problem = execution_.problem;
    BlockList<Id> rows;
    batch.first = first;
    batch.is_reordered = sorted_ != nullptr;
    if (sorted_) {
      const bool is_weighted = problem.fold.reduction == Reduction::kWeightedAdd;
      Id* const payloads = (is_weighted ? batch.positions : batch.sources).data();
      for (std::int64_t i = 0; i < count; ++i) {
        rows[i] = sorted_[first + i].row;
        payloads[i] = sorted_[first + i].source;
      }
      if (is_weighted) look_up_sources(count, batch);
      const std::span rest(sorted_ + first + count, std::min(kBlock, size_ - first - count));
      batch.next = {std::as_bytes(rest)};
      batch.lookahead = execution_.schedule.looks_ahead && !rest.empty() ? &batch.next : nullptr;
    } else {
      if (!execution_.resolve_entries(first, count, rows.data(), batch.sources.data()))
        return false;
      batch.lookahead = execution_.look_ahead({first + count, size_}, batch.next);
    }
    if constexpr (sizeof(Id) == 4) {
      batch.segments = execution_.kernels.ids->find_segments(rows.data(), count, batch.rows.data(),
                                                             batch.starts.data());
    } else {
      batch.rows[0] = rows[0];
      batch.starts[0] = 0;
      batch.segments =
          find_more_segments(rows.data(), {1, count}, 1, batch.rows.data(), batch.starts.data());
    }
    return batch.segments > 0;
  }

 private:
  /// With weights the sort carries positions, so the source rows are read from the caller's array.
  void look_up_sources(std::int64_t count, Batch<Id>& batch) const {
    IndexArray picked = execution_.problem.sources;
    const std::int64_t item_bytes = item_size(picked.dtype);
    const Window all(const_cast<std::byte*>(picked.base), picked.entries.stride(), item_bytes);
    BlockList<std::int64_t> values;
    const Window dense(reinterpret_cast<std::byte*>(values.data()), item_bytes, item_bytes);
    copy_rows<Id>(execution_.kernels, {dense}, {all, batch.positions.data(), kPositionPrefetch},
                  count, 1);
    picked.base = dense.at(0, 0);
    picked.entries.rank = 0;
    picked.entries.append(count, item_bytes);
    execution_.resolve(picked, 0, count, batch.sources.data());
  }

  const Execution& execution_;
  const SortedEntry<Id>* sorted_;
  std::int64_t size_;
};

/// Where `part` of the row parts end. With skewed rows, equally many entries are not equal work.
template <class Id>
std::int64_t even_cut(const Execution& execution, const OrderedEntries<Id>& entries, int part) {
  const int parts = execution.schedule.row_parts;
  const double weight = execution.schedule.row_weight;
  if (weight == 0 || part == parts) return plan::share(entries.size(), parts, part - 1).end;
  const auto work = [&](std::int64_t position, std::int64_t row) {
    return static_cast<double>(position) + weight * static_cast<double>(row);
  };
  const double wanted = work(entries.size(), execution.problem.rows) * part / parts;
  // Each step may miss the caches, and a sixteenth of a share is near enough.
  const std::int64_t tolerance = entries.size() / (16 * parts);
  Range found = {0, entries.size()};
  while (found.size() > std::max<std::int64_t>(tolerance, 1)) {
    const std::int64_t middle = std::midpoint(found.begin, found.end);
    (work(middle, entries.row(middle)) < wanted ? found.begin : found.end) = middle;
  }
  return std::midpoint(found.begin, found.end);
}

/// Moves each row part's first entry back to the start of its segment or piece. Returns false if
/// the rows at the cuts are not in order.
template <class Id>
bool place_cuts(const Execution& execution, const OrderedEntries<Id>& entries) {
  const int parts = execution.schedule.row_parts;
  const std::int64_t piece = plan::piece_length(execution.problem.fold);
  Cut* const cuts = execution.piece<Cut>(&ScratchLayout::cuts);
  cuts[0] = {};
  for (int part = 1; part <= parts; ++part) {
    const std::int64_t even = even_cut(execution, entries, part);
    cuts[part] = {even, even, execution.problem.rows, 0};
    if (even == entries.size()) continue;
    const std::int64_t before = entries.equal_neighbours(even, -1);
    const std::int64_t row = entries.row(even);
    cuts[part] = {even - before % piece, even - before, before < piece ? row : row + 1, 0};
    if (row == kNoRow || cuts[part].position < cuts[part - 1].position ||
        cuts[part].first_row < cuts[part - 1].first_row) {
      return false;
    }
  }
  return true;
}

template <class Id>
class SegmentTile {
 public:
  SegmentTile(const Execution& execution, const OrderedEntries<Id>& entries, int index,
              const Window& source, Range columns)
      : execution_(execution),
        entries_(entries),
        columns_(columns),
        part_(index / execution.schedule.column_parts),
        cut_(execution.piece<Cut>(&ScratchLayout::cuts) + part_),
        piece_(plan::piece_length(execution.problem.fold)),
        position_(cut_->position),
        next_row_(cut_->first_row),
        starts_empty_rows_(plan::needs_start(execution.problem, execution.stats) &&
                           execution.schedule.start_workers == 0),
        folder_(execution, index, source, columns) {}

  /// Returns false if the entries are not in order.
  bool fold() {
    const std::int64_t end = cut_[1].position;
    if (cut_->segment_start < position_ && !fold_pieces(next_row_ - 1, cut_->segment_start))
      return false;
    while (position_ < end) {
      const std::int64_t count = std::min(kBlock, end - position_);
      if (!entries_.read(position_, count, batch_)) return false;
      // The last segment is left for the next batch, unless it is known to end here.
      const bool is_cut_off = position_ + count < end || cut_[1].segment_start < end;
      const bool is_long = is_cut_off && batch_.segments == 1 &&
                           (count < kBlock || entries_.row(position_ + count) == row_of(0));
      if (is_cut_off && batch_.segments > 1) --batch_.segments;
      if (row_of(0) < next_row_ || row_of(batch_.segments - 1) >= cut_[1].first_row) return false;
      start_empty_rows();
      if (!is_long) {
        position_ += batch_.entries();
        folder_.fold_whole(batch_);
        continue;
      }
      if (columns_.begin == 0) long_segments()[cut_->long_segments++] = position_;
      if (!fold_pieces(row_of(0), position_)) return false;
    }
    if (starts_empty_rows_) write_start(execution_, {next_row_, cut_[1].first_row}, columns_);
    return true;
  }

  /// Finishes the long segments that begin in this tile.
  void join() {
    for (const std::int64_t start : std::span(long_segments(), cut_->long_segments)) {
      const std::int64_t length = 1 + entries_.equal_neighbours(start, 1);
      if (execution_.problem.fold.reduction == Reduction::kUpdate) {
        entries_.read(start + length - 1, 1, batch_);
        folder_.fold_whole(batch_);
      } else {
        folder_.join_pieces(static_cast<Id>(entries_.row(start)), first_slot(start), length);
      }
    }
  }

 private:
  std::int64_t row_of(std::int64_t segment) const {
    return static_cast<std::int64_t>(batch_.rows[segment]);
  }

  // Long segments are longer than a piece, so these places never collide.
  std::int64_t first_slot(std::int64_t start) const { return 2 * (start / piece_); }
  std::int64_t* long_segments() const {
    return execution_.piece<std::int64_t>(&ScratchLayout::long_segments) + cut_->position / piece_ +
           part_;
  }

  /// Folds what this tile has of the segment that begins at `start`.
  bool fold_pieces(std::int64_t row, std::int64_t start) {
    while (position_ < cut_[1].position) {
      if (!entries_.read(position_, std::min(kBlock, cut_[1].position - position_), batch_))
        return false;
      if (row_of(0) != row) break;
      const std::int64_t length = batch_.starts[1];
      batch_.segments = ceil_div(length, piece_);
      for (std::int64_t i = 1; i <= batch_.segments; ++i) {
        batch_.starts[i] = static_cast<std::uint32_t>(std::min(i * piece_, length));
      }
      folder_.fold_pieces(batch_, first_slot(start) + (position_ - start) / piece_,
                          position_ == start);
      position_ += length;
      if (length < kBlock) break;
    }
    return true;
  }

  /// Gives their start value to the rows up to the batch's last that have no segment.
  void start_empty_rows() {
    constexpr std::int64_t kLeastRowBytesApart = 256;
    const Range span = {next_row_, row_of(batch_.segments - 1) + 1};
    if (starts_empty_rows_ && span.size() > batch_.segments) {
      if (columns_.size() * execution_.problem.out_item_bytes() < kLeastRowBytesApart) {
        write_start(execution_, span, columns_);
      } else {
        for (std::int64_t i = 0; i < batch_.segments; next_row_ = row_of(i++) + 1) {
          write_start(execution_, {next_row_, row_of(i)}, columns_);
        }
      }
    }
    next_row_ = span.end;
  }

  const Execution& execution_;
  const OrderedEntries<Id>& entries_;
  Range columns_;
  int part_;
  Cut* cut_;  ///< The tile ends at cut_[1].
  std::int64_t piece_;
  std::int64_t position_;
  std::int64_t next_row_;
  bool starts_empty_rows_;
  SegmentFolder<Id> folder_;
  Batch<Id> batch_;
};

}  // namespace

template <class Id>
Outcome fold_segments(const Execution& execution) {
  const plan::Schedule& schedule = execution.schedule;
  std::span<const SortedEntry<Id>> sorted;
  if (schedule.sort_workers > 0) {
    const auto found = sort_entries<Id>(execution);
    if (!found) return Outcome::kBadIndex;
    sorted = *found;
  }
  const OrderedEntries<Id> entries(execution, sorted.data(),
                                   sorted.data() ? std::ssize(sorted) : execution.problem.entries);
  if (!place_cuts(execution, entries)) return Outcome::kUnsorted;
  run_start_pass(execution);
  const Outcome found = execution.attempt(schedule.tiles(), [&](int index) {
    const bool done = for_each_source_strip(
        execution, index, execution.tile(index).columns, [&](const Window& source, Range strip) {
          return SegmentTile<Id>(execution, entries, index, source, strip).fold();
        });
    return done ? Outcome::kDone : Outcome::kUnsorted;
  });

  const Cut* cuts = execution.piece<Cut>(&ScratchLayout::cuts);
  if (found == Outcome::kDone && std::any_of(cuts, cuts + schedule.row_parts, [](const Cut& cut) {
        return cut.long_segments > 0;
      })) {
    parallel_for(execution.context, schedule.tiles(), [&](int index) {
      SegmentTile<Id>(execution, entries, index, execution.source(), execution.tile(index).columns)
          .join();
    });
  }
  return found;
}

template Outcome fold_segments<std::uint32_t>(const Execution&);
template Outcome fold_segments<std::uint64_t>(const Execution&);

}  // namespace strew::cpu
