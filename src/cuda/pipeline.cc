#include "cuda/pipeline.h"

#include <algorithm>
#include <bit>

namespace strew::cuda {
namespace {

constexpr std::int64_t kScratchAlignment = 256;

/// Returns the sorted pairs.
Pairs group_entries(Queue& queue, const GroupJob& job) {
  if (job.sort.in_one_launch) {
    const SortJob whole(job, queue.machine());
    queue.launch(whole);
    return whole.sorted();
  }
  queue.launch(job.make);
  const Pairs sorted = queue.sort(job);
  FindSpans find = job.find;
  find.groups.keys = sorted.keys;
  queue.launch(find);
  return sorted;
}

}  // namespace

Pipeline::Pipeline(const Problem& problem, const plan::GpuPlan& plan, Queue& queue)
    : problem_(problem),
      plan_(plan),
      queue_(queue),
      mirror_(mirror_of(problem.fold)),
      updates_(problem.fold.reduction == Reduction::kUpdate),
      weighs_(problem.fold.reduction == Reduction::kWeightedAdd) {
  if (problem.rows == 0 || problem.columns == 0) return;
  if (!problem.out.is_linear() || !problem.source.is_linear() || !problem.data.is_linear() ||
      !problem.weights.is_linear()) {
    uploaded_problem_ = reserve(sizeof(Problem));
  }
  if (plan.strategy == Strategy::kPrivateCopies && updates_) {
    winners_ = reserve(problem.rows * sizeof(std::uint32_t));
  }
  if (plan.sorts) reserve_for_sort();
}

Pipeline::Region Pipeline::reserve(std::int64_t bytes) {
  const Region region = {scratch_bytes_, static_cast<std::size_t>(bytes)};
  scratch_bytes_ += round_up(bytes, kScratchAlignment);
  return region;
}

void Pipeline::reserve_for_sort() {
  const std::int64_t entries = problem_.entries;
  for (Region& keys : keys_) keys = reserve(entries * (plan_.sort.wide_keys ? 8 : 4));
  for (Region& payloads : payloads_) payloads = reserve(entries * sizeof(std::uint32_t));
  sort_workspace_ = reserve(
      plan_.sort.in_one_launch ? SortLayout(plan_.sort, entries, queue_.machine()).workspace_bytes()
                               : queue_.sort_workspace_bytes(plan_.sort, entries));
  if (updates_) return;

  Cut cut = {plan_.sort.run_bits, entries};
  const std::int64_t marks = cut.slots() > 0 ? cut.marks() : 0;
  spans_ = reserve((plan_.visits_every_row ? problem_.rows : marks) * sizeof(Span));
  const bool sums_weights = weighs_ && problem_.divisor != Divisor::kNone;
  const std::int64_t slot_bytes =
      round_up(problem_.columns + (sums_weights ? problem_.heads : 0), Slots::kStrip) *
      problem_.partial_item_bytes();
  for (Region& totals : totals_) {
    std::int64_t bytes = 0;
    // A broadcast source can be that large.
    if (__builtin_mul_overflow(cut.slots(), slot_bytes, &bytes) || bytes > INT64_MAX / 4) {
      throw std::bad_alloc();
    }
    totals = reserve(bytes);
    cut = cut.next_level();
  }
}

template <class T>
T* Pipeline::at(Region region) const {
  return region.bytes == 0 ? nullptr : reinterpret_cast<T*>(scratch_ + region.offset);
}

Table Pipeline::table(Matrix Problem::*matrix, std::int64_t item_bytes) const {
  const Matrix& host = problem_.*matrix;
  Table table = {.base = host.base,
                 .row_stride = host.rows.stride(),
                 .column_stride = host.columns.stride(),
                 .aligned = plan::piece_bytes(host, static_cast<int>(item_bytes)) >= item_bytes};
  const Problem* uploaded = at<Problem>(uploaded_problem_);
  if (!host.rows.is_linear()) table.row_axes = &(uploaded->*matrix).rows;
  if (!host.columns.is_linear()) table.column_axes = &(uploaded->*matrix).columns;
  return table;
}

Table Pipeline::out_table() const { return table(&Problem::out, problem_.out_item_bytes()); }

Table Pipeline::source_table() const {
  return table(&Problem::source, problem_.source_item_bytes());
}

Copier Pipeline::copier(const Table& source, int unit_bytes) const {
  const int unit_columns = unit_bytes / static_cast<int>(problem_.out_item_bytes());
  return {out_table(), source, unit_bytes, unit_columns, problem_.columns / unit_columns};
}

Input Pipeline::input() const {
  Input input = {.source = source_table(), .mask = mirror_.value_mask};
  input.batches = input.source.is_regular();
  const IndexArray& sources = problem_.sources;
  const bool sorted_entries = plan_.sorts && plan_.sort.payload == plan::Payload::kEntry;
  if (sources.present && (weighs_ || sorted_entries)) {
    input.lookup = {sources.base, sources.entries.stride(), problem_.source_rows,
                    item_size(sources.dtype), is_signed_integer(sources.dtype)};
    input.batches &=
        weighs_ && IndexReader(sources).is_regular() && problem_.source_rows <= INT32_MAX;
  }
  if (weighs_) {
    input.weights = table(&Problem::weights, item_size(problem_.weight_dtype));
    input.accumulator_weights = problem_.weight_dtype != problem_.fold.dtype;
    input.batches &= input.weights.is_regular();
  }
  return input;
}

Output Pipeline::output() const {
  Output output = {.out = out_table(),
                   .mask = mirror_.total_mask,
                   .divisor = problem_.divisor,
                   .columns = problem_.columns,
                   .columns_per_head = weighs_ ? problem_.columns / problem_.heads : 0};
  if (problem_.start == Start::kInPlace) output.start = output.out;
  if (problem_.start == Start::kData)
    output.start = table(&Problem::data, problem_.out_item_bytes());
  return output;
}

EntryReader Pipeline::indices() const {
  return {IndexReader(problem_.targets), IndexReader(problem_.sources)};
}

void Pipeline::prepare(std::byte* scratch) {
  scratch_ = scratch;
  if (auto* uploaded = at<Problem>(uploaded_problem_)) {
    queue_.launch(UploadProblem{uploaded, problem_});
  }
  if (plan_.sorts) group();
  if (winners_.bytes > 0) find_winners();
}

void Pipeline::write() {
  if (problem_.rows == 0 || problem_.columns == 0) return;
  if (problem_.family == Family::kGather) return gather();
  if (!plan_.visits_every_row) write_start_values();
  if (plan_.sorts) return updates_ ? copy_last_sorted() : fold_sorted();
  if (plan_.strategy == Strategy::kOwnedRows) return run_owned_rows();
  if (plan_.strategy == Strategy::kPrivateCopies) {
    return updates_ ? copy_winners() : fold_atomically();
  }
}

void Pipeline::write_start_values() {
  if (problem_.start == Start::kInPlace) return;
  const bool copies = problem_.start == Start::kData;
  const Route route = copies ? Route::kGather : Route::kFill;
  const Matrix& out = problem_.out;
  const Matrix& data = copies ? problem_.data : out;
  const auto item_bytes = static_cast<int>(problem_.out_item_bytes());
  const std::int64_t row_bytes = problem_.columns * item_bytes;
  const auto is_one_line = [&](const Matrix& matrix) {
    return matrix.has_dense_rows(item_bytes) && matrix.rows.is_dense(row_bytes) &&
           reinterpret_cast<std::uintptr_t>(matrix.base) % plan::kWideBytes == 0;
  };
  if (!is_one_line(out) || !is_one_line(data)) {
    const int piece =
        std::min(plan::piece_bytes(out, item_bytes), plan::piece_bytes(data, item_bytes));
    return queue_.launch(
        CopyJob{copier(output().start, std::max(piece, item_bytes)), route, problem_.rows});
  }

  // However narrow the rows, all but the last few bytes can go in wide units.
  const auto copy_line = [&](std::int64_t offset, std::int64_t bytes, int unit_bytes) {
    if (bytes == 0) return;
    const Copier line = {
        {out.base + offset, unit_bytes}, {data.base + offset, unit_bytes}, unit_bytes, 1, 1};
    queue_.launch(CopyJob{line, route, bytes / unit_bytes});
  };
  const std::int64_t bytes = problem_.rows * row_bytes;
  const std::int64_t rest = bytes % plan::kWideBytes;
  copy_line(0, bytes - rest, plan::kWideBytes);
  copy_line(bytes - rest, rest, item_bytes);
}

void Pipeline::gather() {
  queue_.launch(CopyJob{.copier = copier(source_table(), plan_.block_bytes),
                        .route = Route::kGather,
                        .items = problem_.entries,
                        .fill = std::bit_cast<WideUnit>(problem_.fill),
                        .indices = IndexReader(problem_.sources)});
}

void Pipeline::run_owned_rows() {
  const auto entries = static_cast<int>(problem_.entries);
  const auto teams = static_cast<int>(plan_.teams);
  if (updates_) {
    return queue_.launch(LastUpdatesJob{copier(source_table(), plan_.block_bytes), entries, teams,
                                        IndexReader(problem_.targets)});
  }
  queue_.launch(
      OwnedRowsJob{.fold = mirror_.fold,
                   .entries = entries,
                   .owners_are_rows = plan_.visits_every_row,
                   .owners = plan_.visits_every_row ? static_cast<int>(problem_.rows) : entries,
                   .teams_per_owner = teams,
                   .team_columns = static_cast<int>(plan::owned_columns(entries)),
                   .output = output(),
                   .input = input(),
                   .indices = indices()});
}

AtomicsJob Pipeline::atomics(const Mirror& mirror, const Table& out, int row_words) const {
  return {.mirror = mirror,
          .entries = problem_.entries,
          .teams = static_cast<int>(plan_.teams),
          .row_words = row_words,
          .cached_rows = plan_.cached_rows,
          .out = out,
          .targets = IndexReader(problem_.targets)};
}

void Pipeline::fold_atomically() {
  const std::int64_t row_words = problem_.columns * problem_.out_item_bytes() / plan_.block_bytes;
  AtomicsJob job = atomics(mirror_, out_table(), static_cast<int>(row_words));
  job.source = source_table();
  queue_.launch(job);
}

/// The last update of a row is the maximum of its entries' numbers.
void Pipeline::find_winners() {
  const Table winners = {at<std::byte>(winners_), sizeof(std::uint32_t)};
  queue_.launch(CopyJob{{winners, {}, sizeof(std::uint32_t), 1, 1}, Route::kFill, problem_.rows});
  queue_.launch(atomics({{Reduction::kMax, DType::kUInt32}}, winners, 1));
}

void Pipeline::copy_winners() {
  const bool by_row = problem_.rows <= problem_.entries;
  queue_.launch(CopyJob{.copier = copier(source_table(), plan_.block_bytes),
                        .route = by_row ? Route::kWinnerOfRow : Route::kEntryIfWinner,
                        .items = by_row ? problem_.rows : problem_.entries,
                        .ids = at<std::uint32_t>(winners_),
                        .indices = IndexReader(problem_.targets)});
}

void Pipeline::group() {
  const plan::GpuSort& sort = plan_.sort;
  const auto pairs = [&](int buffer) {
    return Pairs{{at<void>(keys_[buffer]), sort.wide_keys}, at<std::uint32_t>(payloads_[buffer])};
  };
  groups_ = {.rows = problem_.rows, .runs = {sort.run_bits, problem_.entries}};
  (plan_.visits_every_row ? groups_.row_spans : groups_.mark_spans) = at<Span>(spans_);
  const Pairs sorted = group_entries(
      queue_, {.sort = sort,
               .spare = pairs(1),
               .workspace = at<void>(sort_workspace_),
               .workspace_bytes = sort_workspace_.bytes,
               .find = {groups_},
               .make = {.pairs = pairs(0),
                        .entries = problem_.entries,
                        .rows = problem_.rows,
                        .row_spans = groups_.row_spans,
                        .payload = sort.payload,
                        .value_bytes = problem_.columns * problem_.source_item_bytes(),
                        .source = source_table(),
                        .indices = indices()}});
  groups_.keys = sorted.keys;
  sorted_payloads_ = sorted.payloads;
}

void Pipeline::copy_last_sorted() {
  queue_.launch(CopyJob{.copier = copier(source_table(), plan_.block_bytes),
                        .route = Route::kLastSorted,
                        .items = problem_.entries,
                        .ids = sorted_payloads_,
                        .keys = groups_.keys,
                        .dropped_key = problem_.rows});
}

void Pipeline::fold_sorted() {
  const std::int64_t item_bytes = problem_.source_item_bytes();
  FoldJob job = {.fold = mirror_.fold,
                 .wide = plan_.block_bytes == plan::kWideBytes,
                 .column_blocks = problem_.columns * item_bytes / plan_.block_bytes,
                 .slab_blocks = plan_.slab_blocks,
                 .groups = groups_,
                 .ids = sorted_payloads_,
                 .totals = {at<void>(totals_[0]), groups_.runs.slots()},
                 .output = output(),
                 .input = input()};
  if (plan_.sort.payload == plan::Payload::kValue) {
    job.ids = nullptr;
    job.input.source = {reinterpret_cast<std::byte*>(sorted_payloads_), sizeof(std::uint32_t),
                        item_bytes};
  }
  if (plan_.strategy == Strategy::kFullLoad) {
    queue_.launch(FullLoadJob{plan_.teams, static_cast<int>(problem_.source_rows), job});
  } else {
    queue_.launch(job);
  }
  join(job);
}

/// Only the device knows how long the rows are, so every level that they might need is launched.
void Pipeline::join(const FoldJob& folded) {
  const Fold fold = {folded.fold.join().reduction, folded.fold.out_dtype()};
  int level = 0;
  for (Cut cut = folded.groups.runs; cut.slots() > 0; cut = cut.next_level(), ++level) {
    queue_.launch(JoinJob{fold,
                          folded.groups,
                          cut,
                          {at<void>(totals_[level % 2]), cut.slots()},
                          {at<void>(totals_[1 - level % 2]), cut.next_level().slots()},
                          folded.output});
  }
}

}  // namespace strew::cuda
