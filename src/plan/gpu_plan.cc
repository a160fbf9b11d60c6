#include "plan/gpu_plan.h"

#include <strew/error.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <optional>
#include <string>

#include "plan/tuning.h"

namespace strew::plan {
namespace {

/// The pieces that each thread of a kOwnedRows update copies.
constexpr int kPiecesPerThread = 4;

int bits_to_hold(std::int64_t value) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value)));
}

bool is_float_sum(const Problem& problem) {
  const Reduction reduction = problem.fold.reduction;
  return is_real_float(problem.fold.dtype) && problem.softmax == Softmax::kNone &&
         (reduction == Reduction::kAdd || reduction == Reduction::kSub ||
          reduction == Reduction::kWeightedAdd);
}

GpuSort plan_sort(const Problem& problem, const GpuTuning& tuning, bool expects_order) {
  if (problem.entries > kMostSortedEntries) {
    throw ValueError("on a GPU this call takes at most " + std::to_string(kMostSortedEntries) +
                     " indices, but it has " + std::to_string(problem.entries));
  }
  const bool wide_keys = problem.rows > tuning.most_narrow_rows;
  // An entry that is out of bounds takes the key after the last row. CUB's device-wide sort cannot
  // be called off by a kernel that finds the keys in order.
  return {.key_bits = std::max(bits_to_hold(problem.rows), 1),
          .wide_keys = wide_keys,
          .in_one_launch =
              !wide_keys &&
              (expects_order || problem.entries <= tuning.most_entries_sorted_in_one_launch),
          .expects_order = expects_order,
          .team_step = tuning.sorted_entries_step};
}

/// Each strategy has a method that plans it if it can serve the problem. Unless forced, it also
/// declines where a later one is faster.
class Planner {
 public:
  Planner(const Problem& problem, const GpuMachine& machine, const GpuTuning& tuning)
      : problem_(problem),
        machine_(machine),
        tuning_(tuning),
        item_bytes_(item_size(problem.fold.dtype)),
        row_bytes_(problem.columns * item_bytes_),
        source_piece_(piece_bytes(problem.source, item_bytes_)),
        piece_(common_piece()),
        updates_(problem.fold.reduction == Reduction::kUpdate),
        grouping_(problem.targets.grouping) {}

  GpuPlan choose(Strategy forced) const {
    if (problem_.entries == 0 || problem_.rows == 0 || problem_.columns == 0) {
      return {.rule = "there is nothing to fold", .is_idle = true};
    }
    if (problem_.family == Family::kGather) {
      return {.rule = "a thread copies each column block",
              .visits_every_row = true,
              .block_bytes = std::max(piece_, item_bytes_)};
    }
    if (problem_.family == Family::kDot) return dot();
    std::optional<GpuPlan> plan;
    if (forced == Strategy::kOwnedRows) plan = owned_rows(true);
    if (forced == Strategy::kPrivateCopies) plan = private_copies(true);
    if (forced == Strategy::kFullLoad) plan = full_load(true);
    if (forced == sorted_strategy()) plan = sorted();
    if (plan) plan->rule = "forced by the caller";

    // These only save a sort, which Groups have done.
    if (!plan && grouping_ == nullptr) plan = owned_rows(false);
    if (!plan && grouping_ == nullptr) plan = private_copies(false);
    if (!plan) plan = full_load(false);
    return plan ? *plan : sorted();
  }

 private:
  int common_piece() const {
    const int out_item = item_size(problem_.fold.out_dtype());
    int piece = std::min(source_piece_, piece_bytes(problem_.out, out_item));
    if (problem_.start == Start::kData)
      piece = std::min(piece, piece_bytes(problem_.data, out_item));
    return piece;
  }

  bool heads_hold_wide_blocks() const { return row_bytes_ / problem_.heads % kWideBytes == 0; }

  GpuPlan dot() const {
    const int piece = std::min(source_piece_, piece_bytes(problem_.data, item_bytes_));
    const std::int64_t share =
        ceil_div(problem_.entries * problem_.heads,
                 machine_.multiprocessors * tuning_.dot_teams_per_multiprocessor);
    return {.rule = "neighbouring threads share each dot product",
            .block_bytes = piece == kWideBytes && heads_hold_wide_blocks() ? piece : item_bytes_,
            .team_products = static_cast<int>(
                std::clamp<std::int64_t>(share, tuning_.least_team_products, kMostTeamProducts))};
  }

  Strategy sorted_strategy() const {
    return problem_.family == Family::kScatter ? Strategy::kSplitByIndex : Strategy::kGrid;
  }

  bool has_narrow_rows() const {
    return std::max(problem_.rows, problem_.source_rows) <= tuning_.most_narrow_rows;
  }

  std::optional<GpuPlan> owned_rows(bool forced) const {
    const std::int64_t entries = problem_.entries;
    const bool serves = updates_ || is_float_sum(problem_);
    if (!serves || entries > kMostOwnedEntries) return std::nullopt;
    if (problem_.source_rows > tuning_.most_narrow_rows) return std::nullopt;

    GpuPlan plan{.strategy = Strategy::kOwnedRows,
                 .rule = "there are so few indices that every team can read them all"};
    if (updates_) {
      plan.block_bytes = std::max(piece_, item_bytes_);
      plan.teams = ceil_div(row_bytes_ / plan.block_bytes, kTeamThreads * kPiecesPerThread);
    } else {
      plan.block_bytes = item_bytes_;
      plan.teams = ceil_div(problem_.columns, owned_columns(entries));
      // Going by entry takes another launch to set the other rows, unless they stay as they are.
      const bool in_place = problem_.start == Start::kInPlace;
      plan.visits_every_row = problem_.rows <= (in_place ? entries : kMostOwnedEntries);
    }
    const std::int64_t owners = plan.visits_every_row ? problem_.rows : entries;
    const std::int64_t reads = owners * std::max<std::int64_t>(entries, 2 * kTeamThreads);
    const std::int64_t most_teams =
        forced ? INT32_MAX / owners : tuning_.most_rescanned_indices / reads;
    return plan.teams <= most_teams ? std::optional(plan) : std::nullopt;
  }

  std::optional<GpuPlan> private_copies(bool forced) const {
    if (problem_.sources.present || problem_.finds_positions) return std::nullopt;
    if (updates_) return winners();

    // Atomics take whole words, so that no byte outside `out` is touched.
    const Fold fold = problem_.fold;
    const int word_bytes = std::max(item_bytes_, 4);
    const bool adds_words =
        is_integer(fold.dtype) && item_bytes_ == word_bytes &&
        (fold.reduction == Reduction::kAdd || fold.reduction == Reduction::kSub);
    if (!fold.selects() && !adds_words) return std::nullopt;
    if (piece_ < word_bytes || row_bytes_ > kTeamThreads * word_bytes) return std::nullopt;
    if (problem_.rows > tuning_.most_narrow_rows) return std::nullopt;
    // Neighbouring threads take the words of a row, so those of a wide row must be neighbours too.
    const bool wins = row_bytes_ <= tuning_.widest_atomic_row_bytes ||
                      (problem_.entries <= tuning_.most_atomic_call_bytes / row_bytes_ &&
                       inner_columns(sequential_matrix(problem_)) == problem_.columns);
    if (!forced && !wins) return std::nullopt;

    GpuPlan plan = atomics(row_bytes_, word_bytes);
    plan.rule = "order cannot matter, so atomics take the place of a sort";
    plan.block_bytes = word_bytes;
    return plan;
  }

  std::optional<GpuPlan> winners() const {
    if (problem_.entries > kMostSortedEntries || problem_.rows > tuning_.most_narrow_rows ||
        problem_.rows >
            tuning_.most_rows_per_winner * problem_.entries + tuning_.most_free_winners) {
      return std::nullopt;
    }
    GpuPlan plan = atomics(4, 4);
    plan.rule = "atomics find the last update of each row, with no sort";
    plan.block_bytes = std::max(piece_, item_bytes_);
    return plan;
  }

  GpuPlan atomics(std::int64_t row_bytes, int word_bytes) const {
    GpuPlan plan{.strategy = Strategy::kPrivateCopies};
    const std::int64_t entries_per_step = kTeamThreads / (row_bytes / word_bytes);
    plan.teams =
        std::min<std::int64_t>(ceil_div(problem_.entries, entries_per_step),
                               machine_.multiprocessors * tuning_.atomic_blocks_per_multiprocessor);

    // A copy of the whole table pays only if a team comes back to its rows.
    const std::int64_t tagged_row_bytes = row_bytes + 4;
    const auto all_rows = std::bit_ceil(static_cast<std::uint32_t>(problem_.rows));
    const auto hot_rows = std::bit_floor(static_cast<std::uint32_t>(
        std::max<std::int64_t>(tuning_.hot_rows_bytes / tagged_row_bytes, 8)));
    const bool copies_table = all_rows * tagged_row_bytes <= tuning_.private_table_bytes &&
                              problem_.entries / plan.teams >= problem_.rows;
    plan.cached_rows = static_cast<int>(copies_table ? all_rows : std::min(all_rows, hot_rows));
    return plan;
  }

  std::optional<GpuPlan> full_load(bool forced) const {
    if (!problem_.sources.present || !is_float_sum(problem_) || weighs(problem_) ||
        problem_.source_rows > machine_.shared_bytes / row_bytes_ || !has_narrow_rows()) {
      return std::nullopt;
    }
    const std::int64_t share = most_full_load_rows(problem_.entries, machine_.multiprocessors);
    GpuPlan plan = sorted();
    if (!forced && (problem_.source_rows > share || plan.sort.payload == Payload::kValue)) {
      return std::nullopt;
    }
    plan.strategy = Strategy::kFullLoad;
    plan.rule = "the table fits in shared memory, and has no more rows than a team has indices";
    if (plan.sorts) plan.sort.payload = Payload::kSourceRow;
    plan.teams = machine_.multiprocessors;
    return plan;
  }

  GpuPlan sorted() const {
    const bool wide = piece_ == kWideBytes && heads_hold_wide_blocks() &&
                      has_wide_kernels(problem_.fold, problem_.finds_positions);
    GpuPlan plan{
        .strategy = sorted_strategy(),
        .rule = "the entries are grouped by row, and a thread folds each run of a column block",
        .is_grouped = true,
        // An entry whose source is dropped must leave the runs of its row.
        .sorts = grouping_ == nullptr || problem_.sources.may_drop(),
        .block_bytes = updates_ || wide ? std::max(piece_, item_bytes_) : item_bytes_};
    if (plan.sorts) {
      // Segment ids mostly come sorted.
      plan.sort = plan_sort(problem_, tuning_, problem_.family == Family::kSegment);
      plan.sort.payload = payload();
    }
    plan.lists_sources =
        has_narrow_sources() && plan.sort.payload == Payload::kEntry && !weighs(problem_);
    plan.visits_every_row = !updates_ && has_row_spans(plan.sorts);

    const std::int64_t blocks =
        ceil_div(inner_columns(sequential_matrix(problem_)) * item_bytes_, plan.block_bytes);
    plan.slab_blocks = blocks >= 8 * tuning_.slab_blocks ? tuning_.slab_blocks : blocks;
    // Only folds that may be cut anywhere widen more than twofold. Longer runs keep their totals
    // under 2% of the input.
    const std::int64_t widening = total_bytes(problem_) / item_bytes_;
    plan.run_bits = bits_to_hold(kRunLength * std::max<std::int64_t>(widening / 2, 1) - 1);
    return plan;
  }

  bool has_row_spans(bool sorts) const {
    // A table may have more rows than the Groups that index it.
    if (!sorts) return keeps_row_spans(*grouping_) && grouping_->segments == problem_.rows;
    // Wide keys leave less of the 32 bytes of scratch per index for the spans of rows.
    return problem_.rows <=
           tuning_.most_rows_per_span * problem_.entries / (has_narrow_rows() ? 1 : 2);
  }

  Payload payload() const {
    if (weighs(problem_) || updates_ || problem_.finds_positions ||
        problem_.softmax == Softmax::kShares) {
      return Payload::kEntry;
    }
    if (row_bytes_ <= std::min(source_piece_, 4) && problem_.source.is_linear()) {
      return Payload::kValue;
    }
    return has_narrow_sources() ? Payload::kSourceRow : Payload::kEntry;
  }

  bool has_narrow_sources() const {
    return problem_.sources.present && problem_.source_rows <= tuning_.most_narrow_rows;
  }

  const Problem& problem_;
  const GpuMachine& machine_;
  const GpuTuning& tuning_;
  int item_bytes_;
  std::int64_t row_bytes_;
  int source_piece_;
  int piece_;  ///< Common to all matrices.
  bool updates_;
  const Grouping* grouping_;
};

}  // namespace

int piece_bytes(const Matrix& matrix, int item_bytes) {
  const Axes& columns = matrix.columns;
  const bool dense = columns.rank > 0 && columns.stride() == item_bytes;
  const std::int64_t dense_bytes =
      dense ? columns.sizes[columns.rank - 1] * item_bytes : item_bytes;
  std::uint64_t spacings = reinterpret_cast<std::uintptr_t>(matrix.base) | dense_bytes | kWideBytes;
  for (int axis = 0; axis < matrix.rows.rank; ++axis) spacings |= matrix.rows.strides[axis];
  for (int axis = 0; axis < columns.rank - (dense ? 1 : 0); ++axis)
    spacings |= columns.strides[axis];
  return 1 << std::countr_zero(spacings);
}

const Matrix& sequential_matrix(const Problem& problem) {
  const bool reads_in_order = !problem.sources.present && problem.source.rows.stride() != 0;
  return reads_in_order ? problem.source : problem.out;
}

std::int64_t inner_columns(const Matrix& matrix) {
  const std::int64_t row_step = std::abs(matrix.rows.stride());
  std::int64_t columns = 1;
  for (int axis = matrix.columns.rank - 1; axis >= 0; --axis) {
    if (row_step != 0 && std::abs(matrix.columns.strides[axis]) > row_step) break;
    columns *= matrix.columns.sizes[axis];
  }
  return columns;
}

GpuSort plan_grouping(const Problem& problem, const GpuTuning& tuning) {
  return plan_sort(problem, tuning, false);
}

GpuPlan plan_gpu(const Problem& problem, const GpuMachine& machine, const GpuTuning& tuning,
                 Strategy forced) {
  return Planner(problem, machine, tuning).choose(forced);
}

Plan describe(const GpuPlan& plan, const Problem& problem, const GpuMachine& machine) {
  Plan described;
  described.strategy = plan.strategy;
  described.rule = plan.rule;
  described.sorts = plan.sorts;
  described.workers = machine.multiprocessors;
  described.entries = problem.entries;
  described.rows = problem.rows;
  described.columns = problem.columns;
  // The device itself deals out the work.
  described.tiles = {{0, {0, problem.entries}, {0, problem.rows}, {0, problem.columns}}};
  return described;
}

}  // namespace strew::plan
