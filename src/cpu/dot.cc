// Method::kDot.

#include "cpu/execution.h"
#include "plan/scratch.h"

namespace strew::cpu {
namespace {

template <class Id>
class DotTile {
 public:
  DotTile(const Execution& execution, int index)
      : execution_(execution),
        problem_(execution.problem),
        index_(index),
        width_(problem_.columns / problem_.heads),
        kernel_(execution.kernels.dot(problem_.fold.dtype)) {}

  /// Returns false for a bad index.
  bool run() {
    const Range entries = execution_.tile(index_).entries;
    const int prefetch = execution_.schedule.source_prefetch;
    const Selection<Id> left = {execution_.source(), left_rows_.data(), prefetch};
    const Selection<Id> right = {{problem_.data, problem_.source_item_bytes()},
                                 right_rows_.data(),
                                 execution_.schedule.table_prefetch};
    for (std::int64_t first = entries.begin; first < entries.end; first += kBlock) {
      std::int64_t count = std::min(kBlock, entries.end - first);
      Selection<Id> out = {execution_.out().from(first, 0)};
      const Found found =
          execution_.resolve_entries(first, count, right_rows_.data(), left_rows_.data());
      if (found == Found::kBadIndex) return false;
      if (found == Found::kSomeDropped || width_ == 0) {
        fill_all(out.window, count, problem_.heads);
        count = width_ == 0 ? 0 : remove_dropped(count);
        out.ids = positions_.data();
      }
      if (count == 0) continue;
      if (plan::needs_packing(problem_)) {
        multiply_in_packs(left, right, out, count);
        continue;
      }
      Lookahead next;
      kernel_({.entries = count,
               .heads = problem_.heads,
               .width = width_,
               .left = left.listed(),
               .right = right.listed(),
               .out = out.listed(),
               .lookahead = execution_.look_ahead({first + kBlock, entries.end}, next)});
    }
    return true;
  }

 private:
  std::int64_t remove_dropped(std::int64_t count) {
    std::int64_t kept = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      const Id row = right_rows_[i];
      positions_[kept] = static_cast<Id>(i);
      left_rows_[kept] = left_rows_[i];
      right_rows_[kept] = row;
      kept += row != kDropped<Id>;
    }
    return kept;
  }

  Selection<Id> pack(int which, std::int64_t columns) const {
    const std::int64_t item_bytes = problem_.source_item_bytes();
    return {{execution_.piece(&plan::ScratchLayout::packs, plan::kFoldPacks * index_ + which),
             columns * item_bytes, item_bytes}};
  }

  /// A pack takes some whole rows, else some whole heads of one, else a strip of one head.
  void multiply_in_packs(const Selection<Id>& left, const Selection<Id>& right,
                         const Selection<Id>& out, std::int64_t count) const {
    const std::int64_t capacity =
        execution_.schedule.scratch.packs.piece_bytes / problem_.source_item_bytes();
    const std::int64_t entries_at_once = std::max<std::int64_t>(capacity / problem_.columns, 1);
    const std::int64_t heads_at_once = std::max<std::int64_t>(capacity / width_, 1);
    const std::int64_t strip = width_ <= capacity ? width_ : capacity / kDotPartials * kDotPartials;
    for (std::int64_t first = 0; first < count; first += entries_at_once) {
      for (std::int64_t head = 0; head < problem_.heads; head += heads_at_once) {
        std::array<std::byte, kDotPartials * sizeof(double)> partials = {};
        DotJob job = {.entries = std::min(entries_at_once, count - first),
                      .heads = std::min(heads_at_once, problem_.heads - head),
                      .partials = strip < width_ ? partials.data() : nullptr};
        const Selection<Id> results = pack(2, job.heads);
        job.out = results.listed();
        for (std::int64_t column = 0; column < width_; column += strip) {
          job.width = std::min(strip, width_ - column);
          const auto read = [&](const Selection<Id>& all, int which) {
            const Selection<Id> rows = all.from_position(first).from_column(head * width_ + column);
            if (rows.is_foldable()) return rows.listed();
            const Selection<Id> dense = pack(which, job.heads * job.width);
            copy_rows(execution_.kernels, dense, rows, job.entries, job.heads * job.width);
            return dense.listed();
          };
          job.left = read(left, 0);
          job.right = read(right, 1);
          kernel_(job);
        }
        copy_rows(execution_.kernels, out.from_position(first).from_column(head), results,
                  job.entries, job.heads);
      }
    }
  }

  const Execution& execution_;
  const Problem& problem_;
  int index_;
  std::int64_t width_;
  DotRows kernel_;
  BlockList<Id> left_rows_;
  BlockList<Id> right_rows_;
  BlockList<Id> positions_;
};

}  // namespace

template <class Id>
Outcome multiply_rows(const Execution& execution) {
  return execution.attempt(execution.schedule.tiles(), [&](int index) {
    return DotTile<Id>(execution, index).run() ? Outcome::kDone : Outcome::kBadIndex;
  });
}

template Outcome multiply_rows<std::uint32_t>(const Execution&);
template Outcome multiply_rows<std::uint64_t>(const Execution&);

}  // namespace strew::cpu
