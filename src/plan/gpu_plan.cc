#include "plan/gpu_plan.h"

#include <strew/error.h>

#include <algorithm>
#include <bit>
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

bool is_float_sum(Fold fold) {
  const Reduction reduction = fold.reduction;
  return is_real_float(fold.dtype) &&
         (reduction == Reduction::kAdd || reduction == Reduction::kSub ||
          reduction == Reduction::kWeightedAdd);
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
        weighs_(problem.fold.reduction == Reduction::kWeightedAdd) {}

  GpuPlan choose(Strategy forced) const {
    if (problem_.entries == 0 || problem_.rows == 0 || problem_.columns == 0) {
      return {.rule = "there is nothing to fold"};
    }
    if (problem_.family == Family::kGather) {
      return {.rule = "a thread copies each column block",
              .visits_every_row = true,
              .block_bytes = std::max(piece_, item_bytes_)};
    }
    std::optional<GpuPlan> plan;
    if (forced == Strategy::kOwnedRows) plan = owned_rows(true);
    if (forced == Strategy::kPrivateCopies) plan = private_copies(true);
    if (forced == Strategy::kFullLoad) plan = full_load(true);
    if (forced == sorted_strategy()) plan = sorted();
    if (plan) plan->rule = "forced by the caller";

    if (!plan) plan = owned_rows(false);
    if (!plan) plan = private_copies(false);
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

  Strategy sorted_strategy() const {
    return problem_.family == Family::kScatter ? Strategy::kSplitByIndex : Strategy::kGrid;
  }

  bool has_narrow_rows() const {
    return std::max(problem_.rows, problem_.source_rows) <= tuning_.most_narrow_rows;
  }

  std::optional<GpuPlan> owned_rows(bool forced) const {
    const std::int64_t entries = problem_.entries;
    const bool serves = updates_ || is_float_sum(problem_.fold);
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
    if (problem_.family != Family::kScatter) return std::nullopt;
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
    const bool wins = row_bytes_ <= tuning_.widest_atomic_row_bytes ||
                      problem_.entries <= tuning_.most_atomic_call_bytes / row_bytes_;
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
    if (problem_.family != Family::kSegment || !is_float_sum(problem_.fold) || weighs_ ||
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
    plan.sort.payload = Payload::kSourceRow;
    plan.teams = machine_.multiprocessors;
    return plan;
  }

  GpuPlan sorted() const {
    if (problem_.entries > kMostSortedEntries) {
      throw ValueError("on a GPU this call takes at most " + std::to_string(kMostSortedEntries) +
                       " indices, but it has " + std::to_string(problem_.entries));
    }
    const bool heads_hold_blocks = row_bytes_ / problem_.heads % kWideBytes == 0;
    const bool wide = piece_ == kWideBytes && has_wide_kernels(problem_.fold) && heads_hold_blocks;
    const int block_bytes = updates_ || wide ? std::max(piece_, item_bytes_) : item_bytes_;
    const std::int64_t blocks = row_bytes_ / block_bytes;
    // Wide keys leave less of the 32 bytes of scratch per index for the spans of rows.
    const std::int64_t most_spans =
        tuning_.most_rows_per_span * problem_.entries / (has_narrow_rows() ? 1 : 2);
    return {.strategy = sorted_strategy(),
            .rule = "the entries are grouped by row, and a thread folds each run of a column block",
            .sorts = true,
            .visits_every_row = !updates_ && problem_.rows <= most_spans,
            .block_bytes = block_bytes,
            .slab_blocks = blocks >= 8 * tuning_.slab_blocks ? tuning_.slab_blocks : blocks,
            .sort = sort()};
  }

  GpuSort sort() const {
    // An entry that is out of bounds takes the key after the last row.
    GpuSort sort{.key_bits = bits_to_hold(problem_.rows),
                 .wide_keys = problem_.rows > tuning_.most_narrow_rows,
                 .payload = payload()};
    // Segment ids mostly come sorted, and CUB's device-wide sort cannot be called off by a kernel.
    sort.expects_order = problem_.family == Family::kSegment;
    sort.team_step = tuning_.sorted_entries_step;
    sort.in_one_launch =
        !sort.wide_keys &&
        (sort.expects_order || problem_.entries <= tuning_.most_entries_sorted_in_one_launch);
    // Only exact sums widen more than twofold. Longer runs keep their totals under 2% of the input.
    const std::int64_t widening = problem_.partial_item_bytes() / item_bytes_;
    sort.run_bits = bits_to_hold(kRunLength * std::max<std::int64_t>(widening / 2, 1) - 1);
    return sort;
  }

  Payload payload() const {
    if (weighs_ || updates_) return Payload::kEntry;
    if (row_bytes_ <= std::min(source_piece_, 4) && problem_.source.is_linear()) {
      return Payload::kValue;
    }
    const bool names_rows =
        problem_.sources.present && problem_.source_rows <= tuning_.most_narrow_rows;
    return names_rows ? Payload::kSourceRow : Payload::kEntry;
  }

  const Problem& problem_;
  const GpuMachine& machine_;
  const GpuTuning& tuning_;
  int item_bytes_;
  std::int64_t row_bytes_;
  int source_piece_;
  int piece_;  ///< Common to all matrices.
  bool updates_;
  bool weighs_;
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
