#include "cpu/weights.h"

#include "plan/scratch.h"

namespace strew::cpu {

using plan::ScratchLayout;

template <class Id>
Selection<Id> Weights<Id>::rows(const Batch<Id>& batch) const {
  return batch.by_position({problem_.weights, item_size(problem_.weight_dtype)}, kPositionPrefetch);
}

template <class Id>
const std::byte* Weights<Id>::read(const Batch<Id>& batch, std::int64_t head) {
  const std::int64_t count = batch.entries();
  const Selection<Id> weights = rows(batch).from_column(head);
  const std::int64_t item_bytes = weights.window.item_bytes();
  const Window wide = one_head_.window();
  const bool widens = is_half(problem_.weight_dtype);
  Window narrow = weights.window;
  if (weights.ids || !narrow.transposed().is_dense()) {
    // Halves wait behind the floats that they will become.
    narrow = {wide.at(widens ? kBlock : 0, 0), item_bytes, item_bytes};
    copy_rows<Id>(execution_.kernels, {narrow}, weights, count, 1);
  }
  if (!widens) return narrow.at(0, 0);
  widen(wide.at(0, 0), narrow.at(0, 0), count);
  return wide.at(0, 0);
}

template <class Id>
void Weights<Id>::pack_heads(FoldJob& job, const Selection<Id>& weights, Range entries,
                             Range columns) {
  const std::int64_t width = problem_.columns / problem_.heads;
  std::uint32_t head = 0;
  for (std::int64_t i = 0, left = width - columns.begin % width; i < columns.size(); ++i) {
    column_heads_[i] = head;
    if (--left == 0) {
      ++head;
      left = width;
    }
  }
  job.column_heads = column_heads_.data();
  job.heads = column_heads_[columns.size() - 1] + 1;

  const std::int64_t item_bytes = weights.window.item_bytes();
  const bool widens = is_half(problem_.weight_dtype);
  std::byte* const wide = execution_.piece(&ScratchLayout::packs, plan::kFoldPacks * tile_ + 2);
  std::byte* const packed = widens ? wide + execution_.schedule.scratch.packs.piece_bytes : wide;
  copy_rows<Id>(execution_.kernels, {{packed, job.heads * item_bytes, item_bytes}},
                weights.from_position(entries.begin).from_column(columns.begin / width),
                entries.size(), job.heads);
  if (widens) widen(wide, packed, entries.size() * job.heads);
  job.weights = wide - entries.begin * job.heads * problem_.partial_item_bytes();
}

template <class Id>
void Weights<Id>::widen(std::byte* to, std::byte* from, std::int64_t count) const {
  const ListedRows halves = {{from}, kZeros.data()};
  execution_.kernels.fold(problem_.fold)({.segments = 1,
                                          .starts = kZeros.data(),
                                          .columns = count,
                                          .source = halves,
                                          .origin = Origin::kOutRow,
                                          .start = halves,
                                          .out = {{to}, kZeros.data()},
                                          .writes_partials = true});
}

template class Weights<std::uint32_t>;
template class Weights<std::uint64_t>;

}  // namespace strew::cpu
