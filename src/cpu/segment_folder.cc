#include "cpu/segment_folder.h"

#include "core/rules.h"
#include "plan/scratch.h"

namespace strew::cpu {

using plan::ScratchLayout;

template <class Id>
SegmentFolder<Id>::SegmentFolder(const Execution& execution, int tile, Range columns)
    : execution_(execution),
      problem_(execution.problem),
      tile_(tile),
      columns_(columns),
      is_weighted_(problem_.fold.reduction == Reduction::kWeightedAdd),
      origin_(problem_.start == Start::kZero ? Origin::kZero : Origin::kOutRow),
      kernel_(execution.kernels.fold(problem_.fold)),
      weights_(problem_.fold.partial_dtype()),
      divisors_(problem_.fold.partial_dtype()) {}

template <class Id>
void SegmentFolder<Id>::fold_whole(Batch<Id>& batch) {
  const plan::Schedule& schedule = execution_.schedule;
  const Selection<Id> source = {execution_.source(), batch.sources.data(),
                                schedule.source_prefetch};
  const Selection<Id> out = {execution_.out(), batch.rows.data(), schedule.table_prefetch};
  if (problem_.fold.reduction == Reduction::kUpdate) {
    for (std::int64_t i = 0; i < batch.segments; ++i)
      batch.sources[i] = batch.sources[batch.starts[i + 1] - 1];
    return copy_rows(execution_.kernels, out.from_column(columns_.begin),
                     source.from_column(columns_.begin), batch.segments, columns_.size());
  }

  FoldJob job;
  job.segments = batch.segments;
  job.starts = batch.starts.data();
  job.weights = weights_.data();
  job.origin = origin_;
  for_each_head([&](std::int64_t head, Range columns) {
    if (is_weighted_) read_weights(batch, head);
    if (problem_.divisor != Divisor::kNone) {
      if (is_weighted_) {
        sum_weights(batch, {divisors_.data(), problem_.partial_item_bytes(),
                            problem_.partial_item_bytes()});
      } else {
        divisors_.set_counts(batch.segments, [starts = batch.starts.data()](std::int64_t i) {
          return static_cast<std::int32_t>(starts[i + 1] - starts[i]);
        });
      }
      job.divisors = divisors_.as_divisors(problem_.divisor, batch.segments);
    }
    run(job, columns, source, {execution_.start(), out.ids, out.prefetch}, out);
  });
}

template <class Id>
void SegmentFolder<Id>::fold_pieces(Batch<Id>& batch, std::int64_t slot, bool has_first_piece) {
  if (problem_.fold.reduction == Reduction::kUpdate) return;
  const Selection<Id> source = {execution_.source(), batch.sources.data(),
                                execution_.schedule.source_prefetch};
  const Selection<Id> start = {execution_.start(), batch.rows.data()};
  FoldJob job;
  job.weights = weights_.data();
  job.writes_partials = true;
  for_each_head([&](std::int64_t head, Range columns) {
    if (is_weighted_) read_weights(batch, head);
    if (is_weighted_ && problem_.divisor != Divisor::kNone)
      sum_weights(batch, weight_slots(head).from(slot, 0));
    for (std::int64_t piece = 0; piece < batch.segments; piece += job.segments) {
      const bool is_first = has_first_piece && piece == 0;
      job.segments = is_first ? 1 : batch.segments - piece;
      job.starts = &batch.starts[piece];
      job.origin = is_first ? origin_ : Origin::kIdentity;
      run(job, columns, source, start, {slots().from(slot + piece, 0)});
    }
  });
}

template <class Id>
void SegmentFolder<Id>::join_pieces(Id row, std::int64_t slot, std::int64_t length) {
  const std::int64_t pieces = ceil_div(length, plan::piece_length(problem_.fold));
  const Selection<Id> total = {slots().from(slot, 0)};
  join_rows(total.window.from(0, columns_.begin), pieces, columns_.size());

  FoldJob job;
  job.segments = 1;
  job.starts = kZeros.data();
  job.origin = Origin::kPartialRow;
  for_each_head([&](std::int64_t head, Range columns) {
    if (problem_.divisor != Divisor::kNone) {
      if (is_weighted_) {
        const Window sums = weight_slots(head).from(slot, 0);
        join_rows(sums, pieces, 1);
        std::memcpy(divisors_.data(), sums.at(0, 0), sums.item_bytes());
      } else {
        divisors_.set_counts(1, [&](std::int64_t) { return length; });
      }
      job.divisors = divisors_.as_divisors(problem_.divisor, 1);
    }
    run(job, columns, total, total, {execution_.out(), &row});
  });
}

template <class Id>
template <class Body>
void SegmentFolder<Id>::for_each_head(Body body) const {
  if (problem_.heads == 1) return body(0, columns_);
  const std::int64_t width = problem_.columns / problem_.heads;
  for (std::int64_t head = columns_.begin / width; head * width < columns_.end; ++head) {
    body(head,
         {std::max(head * width, columns_.begin), std::min((head + 1) * width, columns_.end)});
  }
}

template <class Id>
void SegmentFolder<Id>::read_weights(const Batch<Id>& batch, std::int64_t head) {
  const std::int64_t count = batch.entries();
  const std::int64_t item_bytes = item_size(problem_.weight_dtype);
  const Window all(problem_.weights, item_bytes);
  const Selection<Id> weights = batch.is_reordered
                                    ? Selection<Id>{all.from(0, head), batch.positions.data(),
                                                    execution_.schedule.source_prefetch}
                                    : Selection<Id>{all.from(batch.first, head)};
  // Halves wait among the divisors, which are not yet in use, to be widened.
  const bool widens = is_half(problem_.weight_dtype);
  const Window packed((widens ? divisors_ : weights_).data(), item_bytes, item_bytes);
  if (weights.ids) {
    copy_rows<Id>(execution_.kernels, {packed}, weights, count, 1);
  } else {
    copy_all(execution_.kernels, packed, weights.window, count, 1);
  }
  if (!widens) return;
  const ListedRows halves = {packed.rows(), kZeros.data()};
  kernel_({.segments = 1,
           .starts = kZeros.data(),
           .columns = count,
           .source = halves,
           .origin = Origin::kOutRow,
           .start = halves,
           .out = {{weights_.data()}, kZeros.data()},
           .writes_partials = true});
}

template <class Id>
void SegmentFolder<Id>::sum_weights(const Batch<Id>& batch, const Window& sums) {
  const bool squares = problem_.divisor == Divisor::kSqrtCount;
  const Fold fold = {squares ? Reduction::kWeightedAdd : Reduction::kAdd,
                     problem_.fold.partial_dtype()};
  // A later piece would begin from -0, but a divisor of either zero gives 0.
  execution_.kernels.fold(fold)(
      {.segments = batch.segments,
       .starts = batch.starts.data(),
       .columns = 1,
       .source = {{weights_.data(), sums.item_bytes()}, kConsecutive.data()},
       .weights = weights_.data(),
       .origin = Origin::kZero,
       .start = {},
       .out = {sums.rows(), kConsecutive.data()}});
}

template <class Id>
void SegmentFolder<Id>::run(FoldJob job, Range columns, const Selection<Id>& source,
                            const Selection<Id>& start, const Selection<Id>& out) {
  const auto needs_pack = [](const Selection<Id>& rows) {
    return !rows.is_listable() || !rows.window.is_dense();
  };
  const std::int64_t entries = job.starts[job.segments];
  const bool packs_source = needs_pack(source);
  const bool packs_start = job.origin >= Origin::kOutRow && needs_pack(start);
  const bool packs_out = needs_pack(out);
  std::int64_t width = columns.size();
  if (packs_source || packs_start || packs_out) {
    const std::int64_t column_bytes =
        std::max(entries * source.window.item_bytes(), job.segments * out.window.item_bytes());
    width = execution_.schedule.scratch.packs.piece_bytes / column_bytes;
  }

  for (std::int64_t column = columns.begin; column < columns.end; column += width) {
    job.columns = std::min(width, columns.end - column);
    const auto pack_for = [&](const Selection<Id>& rows, int pack) {
      const std::int64_t item_bytes = rows.window.item_bytes();
      return Selection<Id>{{execution_.piece(&ScratchLayout::packs, 2 * tile_ + pack),
                            job.columns * item_bytes, item_bytes}};
    };
    const auto read = [&](const Selection<Id>& rows, bool packs, int pack, std::int64_t count) {
      if (!packs) return rows.from_column(column).listed();
      copy_rows(execution_.kernels, pack_for(rows, pack), rows.from_column(column), count,
                job.columns);
      return pack_for(rows, pack).listed();
    };
    job.source = read(source, packs_source, 0, entries);
    // A row is read whole before it is written, so the two can share a pack.
    if (job.origin >= Origin::kOutRow) job.start = read(start, packs_start, 1, job.segments);
    job.out = (packs_out ? pack_for(out, 1) : out.from_column(column)).listed();
    kernel_(job);
    if (packs_out)
      copy_rows(execution_.kernels, out.from_column(column), pack_for(out, 1), job.segments,
                job.columns);
  }
}

template <class Id>
void SegmentFolder<Id>::join_rows(const Window& partials, std::int64_t count,
                                  std::int64_t columns) {
  const FoldRows join = execution_.kernels.fold(problem_.fold.join());
  for (; count > 1; count = ceil_div(count, kRunLength)) {
    for (std::int64_t first = 0; first < count; first += kRunLength) {
      const std::array<std::uint32_t, 2> starts = {
          0, static_cast<std::uint32_t>(std::min(kRunLength, count - first))};
      join({.segments = 1,
            .starts = starts.data(),
            .columns = columns,
            .source = {partials.from(first, 0).rows(), kConsecutive.data()},
            .origin = Origin::kIdentity,
            .start = {},
            .out = {partials.from(first / kRunLength, 0).rows(), kZeros.data()}});
    }
  }
}

template <class Id>
Window SegmentFolder<Id>::slots() const {
  return {execution_.piece(&ScratchLayout::slots), plan::partial_row_bytes(problem_),
          problem_.partial_item_bytes()};
}

template <class Id>
Window SegmentFolder<Id>::weight_slots(std::int64_t head) const {
  const plan::Schedule& schedule = execution_.schedule;
  const Window all(execution_.piece(&ScratchLayout::weight_slots),
                   plan::weight_slot_bytes(problem_, schedule), problem_.partial_item_bytes());
  return all.from(0, head + tile_ % schedule.column_parts);
}

template class SegmentFolder<std::uint32_t>;
template class SegmentFolder<std::uint64_t>;

}  // namespace strew::cpu
