#include "cpu/segment_folder.h"

#include "plan/scratch.h"

namespace strew::cpu {

using plan::ScratchLayout;

namespace {

Origin origin_of(Start start) {
  if (start == Start::kZero) return Origin::kZero;
  return start == Start::kIdentity ? Origin::kIdentity : Origin::kOutRow;
}

FoldRows kernel_for(const Problem& problem, const Kernels& kernels) {
  if (problem.finds_positions) return kernels.winners(problem.fold).fold;
  return plan::folds_heads_together(problem) ? kernels.fold_heads(problem.fold.dtype)
                                             : kernels.fold(problem.fold);
}

}  // namespace

void join_rows(FoldRows join, const Window& partials, std::int64_t count, std::int64_t columns) {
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
SegmentFolder<Id>::SegmentFolder(const Execution& execution, int tile, const Window& source,
                                 Range columns, int /*round*/)
    : execution_(execution),
      problem_(execution.problem),
      tile_(tile),
      source_(source),
      columns_(columns),
      takes_heads_together_(plan::folds_heads_together(problem_)),
      is_weighted_(problem_.fold.reduction == Reduction::kWeightedAdd && !takes_heads_together_),
      origin_(origin_of(problem_.start)),
      kernel_(kernel_for(problem_, execution.kernels)),
      weights_(execution, tile) {}

template <class Id>
void SegmentFolder<Id>::fold_whole(Batch<Id>& batch) {
  const Selection<Id> out = {execution_.out(), batch.rows.data(),
                             execution_.schedule.table_prefetch};
  Selection<Id> source = source_rows(batch);
  if (problem_.fold.reduction == Reduction::kUpdate) {
    for (std::int64_t i = 0; i < batch.segments; ++i) {
      batch.sources[i] = static_cast<Id>(source.row(batch.starts[i + 1] - 1));
    }
    source.ids = batch.sources.data();
    return copy_rows(execution_.kernels, out.from_column(columns_.begin),
                     source.from_column(columns_.begin), batch.segments, columns_.size(),
                     batch.lookahead);
  }
  const Operands operands = {source,
                             {execution_.start_of_segments(), out.ids, out.prefetch},
                             out,
                             {execution_.positions(), out.ids},
                             weights_.rows(batch)};
  for_each_head(
      [&](std::int64_t head, Range columns) { run(job_for(batch, head), columns, operands); });
  widen_positions(batch, operands.winners);
}

template <class Id>
void SegmentFolder<Id>::fold_pieces(Batch<Id>& batch, std::int64_t first_slot, std::int64_t piece) {
  if (problem_.fold.reduction == Reduction::kUpdate) return;
  const Selection<Id> start = {execution_.start_of_segments(), batch.rows.data()};
  const std::int64_t slot = first_slot + piece;
  for_each_head([&](std::int64_t head, Range columns) {
    FoldJob job = job_for(batch, head);
    job.writes_partials = true;
    for (std::int64_t done = 0; done < batch.segments; done += job.segments) {
      const bool is_first = piece + done == 0;
      job.segments = is_first ? 1 : batch.segments - done;
      job.starts = &batch.starts[done];
      job.origin = is_first ? origin_ : Origin::kIdentity;
      if (is_weighted_) job.masses = weight_slots(head).from(slot + done, 0).rows();
      run(job, columns,
          {source_rows(batch),
           start,
           {slots().from(slot + done, 0)},
           {winner_slots().from(slot + done, 0)},
           weights_.rows(batch)});
    }
  });
  widen_positions(batch, {winner_slots().from(slot, 0)});
}

template <class Id>
void SegmentFolder<Id>::join_pieces(Id row, std::int64_t slot, std::int64_t length) {
  const std::int64_t pieces = ceil_div(length, plan::piece_length(problem_));
  if (problem_.finds_positions) return join_winners(row, slot, pieces);
  const FoldRows join = execution_.kernels.fold(problem_.fold.join());
  const Selection<Id> total = {slots().from(slot, 0)};
  join_rows(join, total.window.from(0, columns_.begin), pieces, columns_.size());

  Accumulators counts(problem_.fold.partial_dtype());
  FoldJob job;
  job.segments = 1;
  job.starts = kZeros.data();
  job.origin = Origin::kPartialRow;
  job.divisor = problem_.divisor;
  for_each_head([&](std::int64_t head, Range columns) {
    if (is_weighted_ && job.divisor != Divisor::kNone) {
      const Window masses = weight_slots(head).from(slot, 0);
      join_rows(join, masses, pieces, 1);
      job.masses = masses.rows();
    } else if (job.divisor != Divisor::kNone) {
      job.masses = counts.from_counts(1, [&](std::int64_t /*segment*/) { return length; });
    }
    run(job, columns, {total, total, {execution_.out(), &row}, total, total});
  });
}

template <class Id>
void SegmentFolder<Id>::join_winners(Id row, std::int64_t slot, std::int64_t pieces) {
  const Window values = slots().from(slot, columns_.begin);
  const Window winners = winner_slots().from(slot, columns_.begin);
  for (std::int64_t first = 1; first < pieces; first += kBlock) {
    execution_.kernels.winners(problem_.fold)
        .apply({.entries = std::min(kBlock, pieces - first),
                .columns = columns_.size(),
                .table = {values.rows(), kZeros.data()},
                .winners = winners.rows(),
                .source = {values.from(first, 0).rows(), kConsecutive.data()},
                .table_step = values.step(),
                .winner_step = winners.step(),
                .source_step = values.step(),
                .source_winners = winners.from(first, 0).rows()});
  }
  copy_rows<Id>(execution_.kernels, {execution_.out().from(0, columns_.begin), &row}, {values}, 1,
                columns_.size());
  copy_rows<Id>(execution_.kernels, {execution_.positions().from(0, columns_.begin), &row},
                {winners}, 1, columns_.size());
}

template <class Id>
void SegmentFolder<Id>::widen_positions(const Batch<Id>& batch,
                                        const Selection<Id>& winners) const {
  if (sizeof(Id) == 4 || !problem_.finds_positions || !batch.is_reordered) return;
  for (std::int64_t segment = 0; segment < batch.segments; ++segment) {
    for (std::int64_t column = columns_.begin; column < columns_.end; ++column) {
      std::byte* const at = winners.window.at(winners.row(segment), column);
      if (const auto place = load<std::int64_t>(at); place >= 0) {
        store<std::int64_t>(at, batch.positions[place]);
      }
    }
  }
}

template <class Id>
template <class Body>
void SegmentFolder<Id>::for_each_head(Body body) const {
  if (!is_weighted_ || problem_.heads == 1) return body(0, columns_);
  const std::int64_t width = problem_.columns / problem_.heads;
  for (std::int64_t head = columns_.begin / width; head * width < columns_.end; ++head) {
    body(head,
         {std::max(head * width, columns_.begin), std::min((head + 1) * width, columns_.end)});
  }
}

template <class Id>
Selection<Id> SegmentFolder<Id>::source_rows(const Batch<Id>& batch) const {
  const int prefetch = execution_.schedule.source_prefetch;
  if (!problem_.sources.present) return batch.by_position(source_, prefetch);
  return {source_, batch.sources.data(), prefetch};
}

template <class Id>
FoldJob SegmentFolder<Id>::job_for(const Batch<Id>& batch, std::int64_t head) {
  return {.segments = batch.segments,
          .starts = batch.starts.data(),
          .weights = is_weighted_ ? weights_.read(batch, head) : nullptr,
          .origin = origin_,
          .divisor = problem_.divisor,
          .positions = batch.by_position(source_, 0).listed().ids,
          .first_position = batch.is_reordered ? 0 : batch.first,
          .lookahead = batch.lookahead};
}

template <class Id>
void SegmentFolder<Id>::run(FoldJob job, Range columns, const Operands& operands) {
  const auto& [source, start, out, winners, weights] = operands;
  if (!takes_heads_together_ && source.is_foldable() && out.is_foldable() &&
      (job.origin < Origin::kOutRow || start.is_foldable()) &&
      (!problem_.finds_positions || winners.is_foldable())) {
    job.columns = columns.size();
    job.source = source.from_column(columns.begin).listed();
    if (job.origin >= Origin::kOutRow) job.start = start.from_column(columns.begin).listed();
    job.out = out.from_column(columns.begin).listed();
    if (problem_.finds_positions) job.winners = winners.from_column(columns.begin).listed();
    return kernel_(job);
  }

  // A pack holds long pieces of a few rows, unless the source is best read down its columns.
  constexpr std::int64_t kLeastPieceBytes = 2048;
  const std::int64_t piece_bytes =
      std::min(columns.size() * problem_.partial_item_bytes(), kLeastPieceBytes);
  const std::int64_t most_entries =
      source.window.is_column_major() || out.window.is_column_major()
          ? kBlock
          : execution_.schedule.scratch.packs.piece_bytes / piece_bytes;
  for (std::int64_t first = 0, end = 0; first < job.segments; first = end) {
    end = end_of_part(job.starts, first, job.segments, most_entries);
    FoldJob part = job;
    part.segments = end - first;
    part.starts += first;
    if (part.masses.base) part.masses.base = part.masses[first];
    run_packed(part, columns,
               {source, start.from_position(first), out.from_position(first),
                winners.from_position(first), weights});
    job.lookahead = nullptr;
  }
}

template <class Id>
void SegmentFolder<Id>::run_packed(FoldJob job, Range columns, const Operands& operands) {
  const std::int64_t first_entry = job.starts[0];
  const std::int64_t entries = job.starts[job.segments] - first_entry;
  const std::int64_t widest_result =
      (problem_.finds_positions ? operands.winners : operands.out).window.item_bytes();
  const std::int64_t widest_input =
      takes_heads_together_ ? problem_.partial_item_bytes() : operands.source.window.item_bytes();
  const std::int64_t width =
      std::min(execution_.schedule.scratch.packs.piece_bytes /
                   std::max(entries * widest_input, job.segments * widest_result),
               takes_heads_together_ ? kBlock : columns.size());

  for (std::int64_t column = columns.begin; column < columns.end; column += width) {
    job.columns = std::min(width, columns.end - column);
    const auto pack_for = [&](const Selection<Id>& rows, int pack) {
      const std::int64_t item_bytes = rows.window.item_bytes();
      return Selection<Id>{
          {execution_.piece(&ScratchLayout::packs, plan::kFoldPacks * tile_ + pack),
           job.columns * item_bytes, item_bytes}};
    };
    const auto read = [&](const Selection<Id>& rows, int pack, Range positions) {
      if (rows.is_foldable()) return rows.from_column(column).listed();
      copy_rows(execution_.kernels, pack_for(rows, pack),
                rows.from_column(column).from_position(positions.begin), positions.size(),
                job.columns);
      return pack_for(rows, pack).from_position(-positions.begin).listed();
    };
    const auto place_for = [&](const Selection<Id>& rows, int pack) {
      return (rows.is_foldable() ? rows.from_column(column) : pack_for(rows, pack)).listed();
    };
    const auto write = [&](const Selection<Id>& rows, int pack) {
      if (rows.is_foldable()) return;
      copy_rows(execution_.kernels, rows.from_column(column), pack_for(rows, pack), job.segments,
                job.columns);
    };
    job.source = read(operands.source, 0, {first_entry, first_entry + entries});
    // A row is read whole before it is written, so the two can share a pack.
    if (job.origin >= Origin::kOutRow) job.start = read(operands.start, 1, {0, job.segments});
    job.out = place_for(operands.out, 1);
    if (problem_.finds_positions) job.winners = place_for(operands.winners, 2);
    if (takes_heads_together_) {
      weights_.pack_heads(job, operands.weights, {first_entry, first_entry + entries},
                          {column, column + job.columns});
    }
    kernel_(job);
    write(operands.out, 1);
    if (problem_.finds_positions) write(operands.winners, 2);
    job.lookahead = nullptr;
  }
}

template <class Id>
Window SegmentFolder<Id>::winner_slots() const {
  constexpr std::int64_t kItem = sizeof(std::int64_t);
  return {execution_.piece(&ScratchLayout::side_slots),
          problem_.finds_positions ? problem_.columns * kItem : 0, kItem};
}

template <class Id>
Window SegmentFolder<Id>::slots() const {
  return {execution_.piece(&ScratchLayout::slots), plan::partial_row_bytes(problem_),
          problem_.partial_item_bytes()};
}

template <class Id>
Window SegmentFolder<Id>::weight_slots(std::int64_t head) const {
  const plan::Schedule& schedule = execution_.schedule;
  const Window all(execution_.piece(&ScratchLayout::side_slots),
                   plan::weight_slot_bytes(problem_, schedule), problem_.partial_item_bytes());
  return all.from(0, head + tile_ % schedule.column_parts);
}

template class SegmentFolder<std::uint32_t>;
template class SegmentFolder<std::uint64_t>;

}  // namespace strew::cpu
