// Folds grouped entries. A thread takes one run of one column block, so threads never communicate.
#pragma once

#include "cuda/kernels/groups.h"
#include "cuda/kernels/mirror.h"
#include "cuda/kernels/run_reader.h"
#include "cuda/kernels/slabs.h"
#include "plan/gpu_plan.h"

namespace strew::cuda {

/// The work of one thread.
struct Run {
  std::int64_t row = kNoRow;  ///< If the thread has none.
  std::int64_t block = 0;
  Span whole = {0, 0};    ///< Of the row.
  Span span = {0, 0};     ///< Empty only if the row is.
  std::int64_t slot = 0;  ///< For its totals, if the row is cut.

  STREW_PORTABLE bool is_first() const { return span.begin == whole.begin; }
  STREW_PORTABLE bool is_cut() const { return span.size() != whole.size(); }
};

struct FoldJob {
  Fold fold;  ///< Mirrored.
  bool wide;
  bool skips_short_rows = false;
  Slabs slabs;
  RowGroups groups;
  Order ids;
  Slots totals;  ///< Of groups.runs.
  Output output;
  Input input;

  /// The runs of long rows come first, since they take longest. Then comes each row, or without
  /// row spans each position at which one might begin.
  STREW_PORTABLE std::int64_t slots() const {
    if (skips_short_rows) return groups.runs.slots();
    return groups.runs.slots() + (groups.row_spans != nullptr ? groups.rows : groups.entries());
  }

  STREW_PORTABLE std::int64_t threads() const { return slabs.threads(slots()); }

  STREW_PORTABLE Run run_of(std::int64_t thread) const {
    const auto [slot, block] = slabs.place(thread, slots());
    if (block >= slabs.blocks) return {};
    const std::int64_t after_runs = slot - groups.runs.slots();
    Piece piece;
    if (after_runs < 0) {
      piece = groups.piece(groups.runs, slot);
    } else if (groups.row_spans == nullptr) {
      piece = groups.short_row_at(after_runs);
    } else {
      piece = {after_runs, groups.row_spans[after_runs], 0};
      if (piece.span.size() > groups.runs.length()) return {};
    }
    const auto begin = static_cast<Position>(piece.span.begin + (piece.number << groups.runs.bits));
    const Span span = {begin, lesser<Position>(begin + groups.runs.length(), piece.span.end)};
    return {piece.row, block, piece.span, span, slot};
  }
};

template <class Rule, int kLanes, int kBatch, bool kSourceIsShared>
STREW_PORTABLE void fold_run(const FoldJob& job, const Table& source, std::int64_t thread) {
  const Run run = job.run_of(thread);
  if (run.row == kNoRow) return;
  const std::int64_t column = run.block * kLanes;
  if (run.span.size() == 0) return Totals<Rule, kLanes>::keep(job.output, run.row, column);
  if constexpr (kSourceIsShared) {
    // The ids are all that is left to wait for. The threads of a run share fetching them.
    STREW_NO_UNROLL
    for (std::int64_t ahead = run.span.begin + 8 * run.block; ahead < run.span.end;
         ahead += 8 * job.slabs.blocks) {
      prefetch(job.ids.ids + ahead);
    }
  }
  auto totals = total_of_run<Rule, kLanes, kBatch, kSourceIsShared>(
      job.input, source, job.output, job.ids, run.span, run.is_first(), run.row, column);
  if (run.is_cut()) {
    totals.save(job.output, job.totals, run.slot, column);
  } else {
    totals.finish(job.output, run.row, column, run.span.size());
  }
}

template <class Rule, int kLanes>
struct FoldRuns {
  static constexpr int kBatch = 8;

  FoldJob job;

  std::int64_t threads() const { return job.threads(); }
  STREW_PORTABLE void operator()(std::int64_t thread) const {
    fold_run<Rule, kLanes, kBatch, false>(job, job.input.source, thread);
  }
};

template <class Rule, class Launcher>
void launch_fold(const FoldJob& job, Launcher& launcher) {
  if constexpr (plan::has_wide_kernels(kFoldOf<Rule>, kIsLocated<Rule>)) {
    if (job.wide) return launcher.threads(FoldRuns<Rule, kWideLanes<typename Rule::In>>{job});
  }
  launcher.threads(FoldRuns<Rule, 1>{job});
}

/// Launches the job if its reduction is one of kReductions.
template <Reduction... kReductions, class Launcher>
void dispatch_fold(const FoldJob& job, Launcher& launcher) {
  if (job.output.finds_positions()) return;
  visit_mirrored_rule<kReductions...>(job.fold,
                                      [&]<class Rule>(Rule) { launch_fold<Rule>(job, launcher); });
}

// A job is launched by one of these three, which can be compiled side by side.

template <class Launcher>
void dispatch_sums(const FoldJob& job, Launcher& launcher) {
  dispatch_fold<Reduction::kAdd, Reduction::kWeightedAdd>(job, launcher);
}

template <class Launcher>
void dispatch_others(const FoldJob& job, Launcher& launcher) {
  dispatch_fold<Reduction::kMul, Reduction::kMax, Reduction::kAddAsInt64, Reduction::kMulAsInt64,
                Reduction::kAddAsDouble>(job, launcher);
}

template <class Launcher>
void dispatch_positions(const FoldJob& job, Launcher& launcher) {
  if (!job.output.finds_positions()) return;
  visit_mirrored_rule<Reduction::kMax>(
      job.fold, [&]<class Max>(Max) { launch_fold<Located<Max>>(job, launcher); });
}

}  // namespace strew::cuda
