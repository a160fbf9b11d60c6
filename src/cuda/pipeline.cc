#include "cuda/pipeline.h"

#include <algorithm>
#include <bit>

#include "cuda/device_grouping.h"

namespace strew::cuda {
namespace {

/// Neighbouring threads take neighbouring memory of `sequential`.
Copier cut_into_units(const Table& out, const Table& source, std::int64_t columns, int item_bytes,
                      int unit_bytes, const Matrix& sequential) {
  const int unit_columns = unit_bytes / item_bytes;
  const std::int64_t slab = ceil_div(plan::inner_columns(sequential), unit_columns);
  return {out, source, unit_bytes, unit_columns, {columns / unit_columns, slab}};
}

}  // namespace

Pipeline::Pipeline(const Problem& problem, const plan::GpuPlan& plan, Queue& queue)
    : problem_(problem),
      plan_(plan),
      queue_(queue),
      mirror_(mirror_of(problem.fold)),
      updates_(problem.fold.reduction == Reduction::kUpdate),
      out_rows_(problem.family == Family::kDot || problem.softmax == Softmax::kShares
                    ? problem.entries
                    : problem.rows),
      out_columns_(problem.family == Family::kDot ? problem.heads : problem.columns),
      operands_(problem, scratch_) {
  if (plan.strategy == Strategy::kPrivateCopies && updates_) {
    winners_ = scratch_.reserve(problem.rows, sizeof(std::uint32_t));
  }
  if (plan.is_grouped) reserve_for_groups();
}

/// An update copies the last entry of a row, and so cuts none.
Cut Pipeline::runs() const {
  return {plan_.run_bits, problem_.entries, updates_ ? 0 : problem_.longest_row()};
}

void Pipeline::reserve_for_groups() {
  if (plan_.sorts) {
    sorter_.emplace(plan_.sort, problem_.rows, runs(), plan_.visits_every_row, scratch_, queue_);
  } else if (plan_.lists_sources) {
    source_rows_ = scratch_.reserve(problem_.entries, sizeof(std::uint32_t));
  }

  const bool sums_weights = plan::weighs(problem_) && problem_.divisor != Divisor::kNone;
  const std::int64_t columns =
      round_up(problem_.columns + (sums_weights ? problem_.heads : 0), Slots::kStrip);
  Cut cut = runs();
  if (problem_.softmax != Softmax::kNone && cut.slots() > 0) {
    maxima_ = scratch_.reserve(columns, cut.marks() * problem_.source_item_bytes());
  }
  for (Region& totals : totals_) {
    totals = scratch_.reserve(columns, cut.slots() * plan::total_bytes(problem_));
    cut = cut.next_level();
  }
}

Slots Pipeline::totals(Cut cut, int level) const {
  return {scratch_.at<void>(totals_[level]), cut.slots()};
}

Copier Pipeline::row_copier() const {
  return cut_into_units(operands_.out(), operands_.source(), problem_.columns,
                        static_cast<int>(problem_.out_item_bytes()), plan_.block_bytes,
                        plan::sequential_matrix(problem_));
}

void Pipeline::prepare(void* scratch) {
  scratch_.place_at(scratch);
  operands_.upload(queue_);
  if (plan_.is_grouped) group();
  if (winners_.bytes > 0) find_winners();
}

void Pipeline::write() {
  if (out_rows_ == 0 || out_columns_ == 0) return;
  if (plan_.is_idle) return write_start_values();
  if (problem_.family == Family::kGather) return gather();
  if (problem_.family == Family::kDot) return dot();
  if (!plan_.visits_every_row && problem_.softmax != Softmax::kShares) write_start_values();
  if (problem_.softmax != Softmax::kNone) return softmax();
  if (plan_.is_grouped) return updates_ ? copy_last_grouped() : fold_grouped();
  if (plan_.strategy == Strategy::kOwnedRows) return run_owned_rows();
  return updates_ ? copy_winners() : fold_atomically();
}

void Pipeline::write_start_values() {
  if (problem_.finds_positions) {
    overwrite(problem_.positions, operands_.positions(), sizeof(std::int64_t),
              {{~0U, ~0U, ~0U, ~0U}}, false);
  }
  if (problem_.start == Start::kInPlace && problem_.family != Family::kDot) return;
  overwrite(problem_.out, operands_.out(), static_cast<int>(problem_.out_item_bytes()),
            std::bit_cast<WideUnit>(problem_.fill), problem_.start == Start::kData);
}

/// Sets all of an output to `fill`, or to Problem::data.
void Pipeline::overwrite(const Matrix& matrix, const Table& table, int item_bytes, WideUnit fill,
                         bool copies_data) {
  const Route route = copies_data ? Route::kGather : Route::kFill;
  const Matrix& data = copies_data ? problem_.data : matrix;
  const std::int64_t row_bytes = out_columns_ * item_bytes;
  const auto is_one_line = [&](const Matrix& each) {
    return each.has_dense_rows(item_bytes) && each.rows.is_dense(row_bytes) &&
           reinterpret_cast<std::uintptr_t>(each.base) % plan::kWideBytes == 0;
  };
  if (!is_one_line(matrix) || !is_one_line(data)) {
    const int unit_bytes = std::max(
        std::min(plan::piece_bytes(matrix, item_bytes), plan::piece_bytes(data, item_bytes)),
        item_bytes);
    const Copier rows = cut_into_units(table, copies_data ? operands_.data() : Table{},
                                       out_columns_, item_bytes, unit_bytes, matrix);
    return queue_.launch(CopyJob{rows, route, out_rows_, fill});
  }

  // However narrow the rows, all but the last few bytes can go in wide units.
  const auto copy_line = [&](std::int64_t offset, std::int64_t bytes, int unit_bytes) {
    if (bytes == 0) return;
    const Copier line = {
        {matrix.base + offset, unit_bytes}, {data.base + offset, unit_bytes}, unit_bytes};
    queue_.launch(CopyJob{line, route, bytes / unit_bytes, fill});
  };
  const std::int64_t bytes = out_rows_ * row_bytes;
  const std::int64_t rest = bytes % plan::kWideBytes;
  copy_line(0, bytes - rest, plan::kWideBytes);
  copy_line(bytes - rest, rest, item_bytes);
}

void Pipeline::gather() {
  queue_.launch(CopyJob{.copier = row_copier(),
                        .route = Route::kGather,
                        .items = problem_.entries,
                        .fill = std::bit_cast<WideUnit>(problem_.fill),
                        .indices = IndexReader(problem_.sources)});
}

void Pipeline::dot() {
  queue_.launch(DotJob{.dtype = problem_.fold.dtype,
                       .wide = plan_.block_bytes == plan::kWideBytes,
                       .team_products = plan_.team_products,
                       .products = problem_.entries * problem_.heads,
                       .heads = problem_.heads,
                       .head_columns = problem_.columns / problem_.heads,
                       .out = operands_.out(),
                       .a = operands_.source(),
                       .b = operands_.data(),
                       .indices = operands_.indices()});
}

void Pipeline::run_owned_rows() {
  const auto entries = static_cast<int>(problem_.entries);
  const auto teams = static_cast<int>(plan_.teams);
  if (updates_) {
    return queue_.launch(
        LastUpdatesJob{row_copier(), entries, teams, IndexReader(problem_.targets)});
  }
  queue_.launch(
      OwnedRowsJob{.fold = mirror_.fold,
                   .entries = entries,
                   .owners_are_rows = plan_.visits_every_row,
                   .owners = plan_.visits_every_row ? static_cast<int>(problem_.rows) : entries,
                   .teams_per_owner = teams,
                   .team_columns = static_cast<int>(plan::owned_columns(entries)),
                   .output = operands_.output(),
                   .input = operands_.input(plan::weighs(problem_)),
                   .indices = operands_.indices()});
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
  if (problem_.start == Start::kIdentity) {
    // The other rows keep the fill.
    queue_.launch(CopyJob{.copier = row_copier(),
                          .route = Route::kFillNamed,
                          .items = problem_.entries,
                          .fill = std::bit_cast<WideUnit>(identity_pattern(problem_.fold)),
                          .indices = IndexReader(problem_.targets)});
  }
  const std::int64_t row_words = problem_.columns * problem_.out_item_bytes() / plan_.block_bytes;
  AtomicsJob job = atomics(mirror_, operands_.out(), static_cast<int>(row_words));
  job.source = operands_.source();
  queue_.launch(job);
}

/// The last update of a row is the maximum of its entries' numbers.
void Pipeline::find_winners() {
  const CopyJob clear = clearing(scratch_.at<std::uint32_t>(winners_), problem_.rows);
  queue_.launch(clear);
  queue_.launch(atomics({{Reduction::kMax, DType::kUInt32}}, clear.copier.out, 1));
}

void Pipeline::copy_winners() {
  const bool by_row = problem_.rows <= problem_.entries;
  queue_.launch(CopyJob{.copier = row_copier(),
                        .route = by_row ? Route::kWinnerOfRow : Route::kEntryIfWinner,
                        .items = by_row ? problem_.rows : problem_.entries,
                        .ids = {scratch_.at<std::uint32_t>(winners_)},
                        .indices = by_row ? IndexReader() : IndexReader(problem_.targets)});
}

void Pipeline::group() {
  auto* source_rows = scratch_.at<std::uint32_t>(source_rows_);
  if (const auto* kept = static_cast<const DeviceGrouping*>(problem_.targets.grouping)) {
    groups_ = kept->groups;
    groups_.runs = runs();
    payloads_ = kept->order;
  }
  if (sorter_) {
    // In the order of a Groups the keys ascend, and the sort is skipped, unless a source is
    // dropped.
    const SortedEntries sorted =
        sorter_->sort({.entries = problem_.entries,
                       .order = payloads_,
                       .value_bytes = problem_.columns * problem_.source_item_bytes(),
                       .source = operands_.source(),
                       .indices = operands_.indices()});
    groups_ = sorted.groups;
    payloads_ = {sorted.payloads};
    source_rows = sorted.spare;
  }
  if (!plan_.lists_sources) return;
  queue_.launch(MakePairs{.pairs = {{}, source_rows},
                          .entries = problem_.entries,
                          .order = payloads_,
                          .payload = plan::Payload::kSourceRow,
                          .indices = {{}, IndexReader(problem_.sources)}});
  listed_sources_ = {source_rows};
}

void Pipeline::copy_last_grouped() {
  queue_.launch(CopyJob{.copier = row_copier(),
                        .route = Route::kLastSorted,
                        .items = problem_.entries,
                        .ids = payloads_,
                        .keys = groups_.keys,
                        .dropped_key = groups_.rows});
}

FoldJob Pipeline::fold_job() const {
  const std::int64_t item_bytes = problem_.source_item_bytes();
  const plan::Payload payload = plan_.sort.payload;
  FoldJob job = {
      .fold = mirror_.fold,
      .wide = plan_.block_bytes == plan::kWideBytes,
      .slabs = {problem_.columns * item_bytes / plan_.block_bytes, plan_.slab_blocks},
      .groups = groups_,
      .ids = plan_.lists_sources ? listed_sources_ : payloads_,
      .totals = totals(groups_.runs, 0),
      .output = operands_.output(),
      .input = operands_.input(payload == plan::Payload::kEntry && !plan_.lists_sources)};
  if (payload == plan::Payload::kEntry) job.output.order = payloads_;
  if (payload == plan::Payload::kValue) {
    job.ids = {};
    job.input.source = {reinterpret_cast<std::byte*>(const_cast<std::uint32_t*>(payloads_.ids)),
                        sizeof(std::uint32_t), item_bytes};
  }
  return job;
}

void Pipeline::fold_grouped() {
  const FoldJob job = fold_job();
  if (plan_.strategy == Strategy::kFullLoad) {
    queue_.launch(FullLoadJob{plan_.teams, static_cast<int>(problem_.source_rows), job});
  } else {
    queue_.launch(job);
  }
  join(job.fold.join().reduction, job);
}

void Pipeline::softmax() {
  if (problem_.softmax == Softmax::kShares && problem_.may_drop()) {
    queue_.launch(CopyJob{.copier = row_copier(),
                          .route = Route::kFillDropped,
                          .items = problem_.entries,
                          .indices = IndexReader(problem_.targets)});
  }
  const Slots maxima = {scratch_.at<void>(maxima_), groups_.runs.marks()};
  SoftmaxJob job = {problem_.softmax, SoftmaxStep::kMaxima, maxima, fold_job()};
  queue_.launch(job);
  if (groups_.runs.slots() == 0) return;

  join(Reduction::kMax, job.fold, maxima);
  job.fold.skips_short_rows = true;
  job.step = SoftmaxStep::kSums;
  queue_.launch(job);
  join(Reduction::kAdd, job.fold, job.fold.totals);
  job.step = SoftmaxStep::kResults;
  queue_.launch(job);
}

/// Only the device knows how long the rows are, so every level that they might need is launched.
void Pipeline::join(Reduction reduction, const FoldJob& folded, Slots results) {
  const Fold fold = {reduction, folded.fold.out_dtype()};
  int level = 0;
  for (Cut cut = folded.groups.runs; cut.slots() > 0; cut = cut.next_level(), ++level) {
    queue_.launch(JoinJob{fold, folded.groups, cut, totals(cut, level),
                          totals(cut.next_level(), level + 1), results, folded.output});
  }
}

}  // namespace strew::cuda
