#include "cpu/softmax_folder.h"

#include "cpu/segment_folder.h"
#include "plan/scratch.h"
#include "plan/tuning.h"

namespace strew::cpu {

using plan::ScratchLayout;
using Listed = Selection<std::uint32_t>;

template <class Id>
SoftmaxFolder<Id>::SoftmaxFolder(const Execution& execution, int tile, const Window& source,
                                 Range columns, int round)
    : execution_(execution),
      problem_(execution.problem),
      tile_(tile),
      source_(source),
      columns_(columns),
      round_(round),
      max_(execution.kernels.fold({Reduction::kMax, problem_.fold.dtype})),
      sum_(execution.kernels.fold(problem_.fold.join())),
      steps_(execution.kernels.softmax(problem_.fold.dtype)) {}

template <class Id>
void SoftmaxFolder<Id>::fold_whole(Batch<Id>& batch) {
  // A running sum over the marked starts has no branch to mispredict.
  BlockList<std::uint32_t> owners;
  std::fill_n(owners.begin(), batch.entries(), 0);
  for (std::int64_t i = 1; i < batch.segments; ++i) owners[batch.starts[i]] = 1;
  std::partial_sum(owners.begin(), owners.begin() + batch.entries(), owners.begin());

  for_each_part(batch, [&](const Part& part) {
    const auto repeated = [&](const Window& totals) {
      return repeat(part, totals.from(-part.segments.begin, 0), owners.data());
    };
    const Window values = read_values(part);
    const Window maxima = pack(kMaxima, part.columns.size());
    const Window sums = pack(kSums, part.columns.size());
    fold(max_, part, values, maxima);
    const Window terms = find_terms(part, values, repeated(maxima));
    fold(sum_, part, terms, sums);
    if (problem_.softmax == Softmax::kShares) return write_shares(part, terms, repeated(sums));
    write_log_sums(&batch.rows[part.segments.begin], part.segments.size(), part.columns, maxima,
                   sums);
  });
}

template <class Id>
void SoftmaxFolder<Id>::fold_pieces(Batch<Id>& batch, std::int64_t first_slot, std::int64_t piece) {
  for_each_part(batch, [&](const Part& part) {
    const std::int64_t slot = first_slot + piece + part.segments.begin;
    const std::int64_t column = part.columns.begin;
    const Window values = read_values(part);
    if (round_ == kMaxRound) {
      return fold(max_, part, values, slots(values.item_bytes()).from(slot, column));
    }
    const Window terms = find_terms(
        part, values, repeat(part, long_maxima(first_slot).from(0, column), kZeros.data()));
    const Window sums = slots(terms.item_bytes());
    if (round_ == kSumRound) return fold(sum_, part, terms, sums.from(slot, column));
    write_shares(part, terms, repeat(part, sums.from(first_slot, column), kZeros.data()));
  });
}

template <class Id>
void SoftmaxFolder<Id>::join_pieces(Id row, std::int64_t first_slot, std::int64_t length) {
  const std::int64_t pieces = ceil_div(length, kRunLength);
  const Window maxima = long_maxima(first_slot).from(0, columns_.begin);
  if (round_ == kMaxRound) {
    const Window partials = slots(maxima.item_bytes()).from(first_slot, columns_.begin);
    join_rows(max_, partials, pieces, columns_.size());
    copy_all(execution_.kernels, maxima, partials, 1, columns_.size());
  } else if (round_ == kSumRound) {
    const Window sums = slots(problem_.partial_item_bytes()).from(first_slot, columns_.begin);
    join_rows(sum_, sums, pieces, columns_.size());
    if (problem_.softmax == Softmax::kShares) return;
    const std::int64_t width = execution_.schedule.scratch.packs.piece_bytes / sums.item_bytes();
    for (std::int64_t done = 0; done < columns_.size(); done += width) {
      const std::int64_t first = columns_.begin + done;
      write_log_sums(&row, 1, {first, std::min(first + width, columns_.end)}, maxima.from(0, done),
                     sums.from(0, done));
    }
  }
}

template <class Id>
template <class Body>
void SoftmaxFolder<Id>::for_each_part(const Batch<Id>& batch, Body body) const {
  const std::int64_t item_bytes = problem_.partial_item_bytes();
  const std::int64_t capacity = execution_.schedule.scratch.packs.piece_bytes / item_bytes;
  // Columns that lie far apart are best read and written in long stretches.
  const std::int64_t wanted_entries =
      source_.is_column_major() || execution_.out().is_column_major()
          ? kBlock
          : plan::kTuning.softmax_part_bytes / (columns_.size() * item_bytes);
  for (std::int64_t first = 0, end = 0; first < batch.segments; first = end) {
    end = end_of_part(batch.starts.data(), first, batch.segments, wanted_entries);
    const Range entries = {batch.starts[first], batch.starts[end]};
    const std::int64_t width = capacity / entries.size();
    for (std::int64_t column = columns_.begin; column < columns_.end; column += width) {
      body(Part{batch, {first, end}, entries, {column, std::min(column + width, columns_.end)}});
    }
  }
}

template <class Id>
Window SoftmaxFolder<Id>::pack(Pack which, std::int64_t columns) const {
  const std::int64_t item_bytes =
      which <= kMaxima ? problem_.source_item_bytes() : problem_.partial_item_bytes();
  return {execution_.piece(&ScratchLayout::packs, plan::kSoftmaxPacks * tile_ + which),
          columns * item_bytes, item_bytes};
}

template <class Id>
Window SoftmaxFolder<Id>::slots(std::int64_t item_bytes) const {
  return {execution_.piece(&ScratchLayout::slots), plan::partial_row_bytes(problem_), item_bytes};
}

template <class Id>
Window SoftmaxFolder<Id>::long_maxima(std::int64_t first_slot) const {
  const std::int64_t item_bytes = problem_.source_item_bytes();
  const Window all(execution_.piece(&ScratchLayout::maxima), problem_.columns * item_bytes,
                   item_bytes);
  return all.from(first_slot / 2, 0);
}

template <class Id>
Window SoftmaxFolder<Id>::read_values(const Part& part) const {
  const Selection<Id> rows = part.batch.by_position(source_, execution_.schedule.source_prefetch)
                                 .from_position(part.entries.begin)
                                 .from_column(part.columns.begin);
  if (!rows.ids && rows.window.is_contiguous(part.columns.size())) return rows.window;
  const Window values = pack(kValues, part.columns.size());
  copy_rows<Id>(execution_.kernels, {values}, rows, part.entries.size(), part.columns.size());
  return values;
}

template <class Id>
void SoftmaxFolder<Id>::fold(FoldRows kernel, const Part& part, const Window& entries,
                             const Window& totals) const {
  kernel(
      {.segments = part.segments.size(),
       .starts = &part.batch.starts[part.segments.begin],
       .columns = part.columns.size(),
       .source = Listed{entries.from(-part.entries.begin, 0)}.listed(),
       .origin = Origin::kIdentity,
       .out = Listed{totals}.listed(),
       .lookahead = kernel == max_ && part.segments.begin == 0 ? part.batch.lookahead : nullptr});
}

template <class Id>
Window SoftmaxFolder<Id>::repeat(const Part& part, const Window& totals,
                                 const std::uint32_t* owners) const {
  const std::int64_t columns = part.columns.size();
  const Window copies(pack(kRepeated, columns).at(0, 0), columns * totals.item_bytes(),
                      totals.item_bytes());
  copy_rows(execution_.kernels, Listed{copies}, Listed{totals, owners + part.entries.begin},
            part.entries.size(), columns);
  return copies;
}

template <class Id>
Window SoftmaxFolder<Id>::find_terms(const Part& part, const Window& values,
                                     const Window& repeated_maxima) const {
  const Window terms = pack(kTerms, part.columns.size());
  steps_.terms(terms.at(0, 0), values.at(0, 0), repeated_maxima.at(0, 0),
               part.entries.size() * part.columns.size());
  return terms;
}

template <class Id>
void SoftmaxFolder<Id>::write_shares(const Part& part, const Window& terms,
                                     const Window& repeated_sums) const {
  const std::int64_t columns = part.columns.size();
  const Selection<Id> out =
      part.batch.by_position(execution_.out(), execution_.schedule.source_prefetch)
          .from_position(part.entries.begin)
          .from_column(part.columns.begin);
  const bool is_direct = !out.ids && out.window.is_contiguous(columns);
  const Window shares = is_direct ? out.window : pack(kValues, columns);
  steps_.shares(shares.at(0, 0), terms.at(0, 0), repeated_sums.at(0, 0),
                part.entries.size() * columns);
  if (!is_direct) copy_rows<Id>(execution_.kernels, out, {shares}, part.entries.size(), columns);
}

template <class Id>
void SoftmaxFolder<Id>::write_log_sums(const Id* rows, std::int64_t count, Range columns,
                                       const Window& maxima, const Window& sums) const {
  const Window results = pack(kValues, columns.size());
  steps_.log_sums(results.at(0, 0), maxima.at(0, 0), sums.at(0, 0), count * columns.size());
  copy_rows<Id>(execution_.kernels, {execution_.out().from(0, columns.begin), rows}, {results},
                count, columns.size());
}

template class SoftmaxFolder<std::uint32_t>;
template class SoftmaxFolder<std::uint64_t>;

}  // namespace strew::cpu
