// Method::kSegments: full load, the grid and split by index. Entries come in order of row, by a
// sort or because the caller's did, and each worker takes a share of them.
//
// A segment that fits a block goes straight to the output. A long one, or one that a cut passes
// through, is folded in pieces whose partial results are joined once all tiles have finished.

#include "cpu/segment_folder.h"
#include "cpu/softmax_folder.h"
#include "cpu/source_strips.h"
#include "plan/scratch.h"

namespace strew::cpu {
namespace {

using plan::Cut;
using plan::ScratchLayout;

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
  const std::int64_t piece = plan::piece_length(execution.problem);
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

template <class Id, class Folder>
class SegmentTile {
 public:
  SegmentTile(const Execution& execution, const OrderedEntries<Id>& entries, int index,
              const Window& source, Range columns, int round)
      : execution_(execution),
        entries_(entries),
        columns_(columns),
        part_(index / execution.schedule.column_parts),
        cut_(execution.piece<Cut>(&ScratchLayout::cuts) + part_),
        piece_(plan::piece_length(execution.problem)),
        position_(cut_->position),
        next_row_(cut_->first_row),
        starts_empty_rows_(plan::needs_start(execution.problem, execution.stats) &&
                           execution.schedule.start_workers == 0),
        folder_(execution, index, source, columns, round) {}

  /// Returns false if the entries are not in order.
  bool fold() {
    const std::int64_t end = cut_[1].position;
    if (!fold_leading_pieces()) return false;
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

  /// A later round, over the pieces alone.
  void fold_again() {
    fold_leading_pieces();
    for (const std::int64_t start : std::span(long_segments(), cut_->long_segments)) {
      position_ = start;
      fold_pieces(entries_.row(start), start);
    }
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

  bool fold_leading_pieces() {
    return cut_->segment_start == position_ ||
           fold_pieces(cut_->first_row - 1, cut_->segment_start);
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
      folder_.fold_pieces(batch_, first_slot(start), (position_ - start) / piece_);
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
  Folder folder_;
  Batch<Id> batch_;
};

template <class Id, class Folder>
Outcome fold_tiles(const Execution& execution, const OrderedEntries<Id>& entries) {
  using Tile = SegmentTile<Id, Folder>;
  const plan::Schedule& schedule = execution.schedule;
  const Outcome found = execution.attempt(schedule.tiles(), [&](int index) {
    const bool done = for_each_source_strip(
        execution, index, execution.tile(index).columns, [&](const Window& source, Range strip) {
          return Tile(execution, entries, index, source, strip, 0).fold();
        });
    return done ? Outcome::kDone : Outcome::kUnsorted;
  });

  const Cut* cuts = execution.piece<Cut>(&ScratchLayout::cuts);
  const auto has_long_segments = [](const Cut& cut) { return cut.long_segments > 0; };
  if (found != Outcome::kDone || std::none_of(cuts, cuts + schedule.row_parts, has_long_segments)) {
    return found;
  }
  for (int round = 0; round < Folder::rounds(execution.problem); ++round) {
    const auto on_all_tiles = [&](void (Tile::*step)()) {
      parallel_for(execution.context, schedule.tiles(), [&](int index) {
        (Tile(execution, entries, index, execution.source(), execution.tile(index).columns, round).*
         step)();
      });
    };
    if (round > 0) on_all_tiles(&Tile::fold_again);
    on_all_tiles(&Tile::join);
  }
  return found;
}

}  // namespace

template <class Id>
Outcome fold_segments(const Execution& execution) {
  const Problem& problem = execution.problem;
  std::span<const SortedEntry<Id>> sorted;
  if (execution.schedule.sort_workers > 0) {
    const auto found = sort_entries<Id>(execution);
    if (!found) return Outcome::kBadIndex;
    sorted = *found;
  }
  const OrderedEntries<Id> entries(execution, sorted);
  if (!place_cuts(execution, entries)) return Outcome::kUnsorted;
  // Of a softmax, only the dropped entries need a start value.
  if (problem.softmax != Softmax::kShares || entries.size() < problem.entries)
    run_start_pass(execution);
  return problem.softmax == Softmax::kNone ? fold_tiles<Id, SegmentFolder<Id>>(execution, entries)
                                           : fold_tiles<Id, SoftmaxFolder<Id>>(execution, entries);
}

template Outcome fold_segments<std::uint32_t>(const Execution&);
template Outcome fold_segments<std::uint64_t>(const Execution&);

}  // namespace strew::cpu
