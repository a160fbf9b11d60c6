// Folds grouped entries. A thread takes one run of one column block, so threads never communicate.
#pragma once

#include "cuda/kernels/groups.h"
#include "cuda/kernels/mirror.h"
#include "cuda/kernels/totals.h"
#include "plan/gpu_plan.h"

namespace strew::cuda {

struct FoldJob {
  Fold fold;  ///< Mirrored.
  bool wide;
  std::int64_t column_blocks;
  /// All rows are folded for so many column blocks before any is for the next, so that a source row
  /// that is named again is still in the cache.
  std::int64_t slab_blocks;
  Groups groups;
  const std::uint32_t* ids;
  Slots totals;  ///< Of groups.runs.
  Output output;
  Input input;

  /// The runs of long rows come first, since they take longest. Then comes each row, or without
  /// row spans each position at which one might begin.
  STREW_PORTABLE std::int64_t slots() const {
    return groups.runs.slots() + (groups.row_spans != nullptr ? groups.rows : groups.entries());
  }

  STREW_PORTABLE std::int64_t threads() const {
    return slots() * round_up(column_blocks, slab_blocks);
  }
};

template <class Rule, int kLanes, int kBatch, bool kSourceIsShared>
STREW_PORTABLE void fold_run(const FoldJob& job, const Table& source, std::int64_t thread) {
  const Groups& groups = job.groups;
  std::int64_t slot = thread / job.slab_blocks;
  std::int64_t block = thread - slot * job.slab_blocks;
  if (slot >= job.slots()) {
    const std::int64_t slab = slot / job.slots();
    slot -= slab * job.slots();
    block += slab * job.slab_blocks;
    if (block >= job.column_blocks) return;
  }
  const std::int64_t column = block * kLanes;
  const std::int64_t after_runs = slot - groups.runs.slots();

  Piece piece;
  if (after_runs < 0) {
    piece = groups.piece(groups.runs, slot);
  } else if (groups.row_spans == nullptr) {
    piece = groups.short_row_at(after_runs);
  } else {
    piece = {after_runs, groups.row_spans[after_runs], 0};
    if (piece.span.size() > groups.runs.length()) return;
    if (piece.span.size() == 0) Totals<Rule, kLanes>::keep(job.output, piece.row, column);
  }
  if (piece.span.size() == 0) return;

  const auto begin = static_cast<Position>(piece.span.begin + (piece.number << groups.runs.bits));
  const Span run = {begin, lesser<Position>(begin + groups.runs.length(), piece.span.end)};
  if constexpr (kSourceIsShared) {
    // The ids are all that is left to wait for. The threads of a run share fetching them.
    STREW_NO_UNROLL
    for (std::int64_t ahead = run.begin + 8 * block; ahead < run.end;
         ahead += 8 * job.column_blocks) {
      prefetch(job.ids + ahead);
    }
  }
  auto totals = RunFolder<Rule, kLanes, kBatch, kSourceIsShared>(job.input, source, job.output,
                                                                 job.ids, column)
                    .fold(run, piece.number == 0, piece.row, column);
  if (after_runs < 0) {
    totals.save(job.output, job.totals, slot, column);
  } else {
    totals.finish(job.output, piece.row, column, run.size());
  }
}

template <class Rule>
inline constexpr int kWideLanes = plan::kWideBytes / sizeof(typename Rule::In);

template <class Rule, int kLanes>
struct FoldRuns {
  static constexpr int kBatch = 8;

  FoldJob job;

  std::int64_t threads() const { return job.threads(); }
  STREW_PORTABLE void operator()(std::int64_t thread) const {
    fold_run<Rule, kLanes, kBatch, false>(job, job.input.source, thread);
  }
};

/// Launches the job if its reduction is one of kReductions.
template <Reduction... kReductions, class Launcher>
void dispatch_fold(const FoldJob& job, Launcher& launcher) {
  visit_mirrored_rule<kReductions...>(job.fold, [&]<class Rule>(Rule) {
    if constexpr (plan::has_wide_kernels(kFoldOf<Rule>)) {
      if (job.wide) return launcher.threads(FoldRuns<Rule, kWideLanes<Rule>>{job});
    }
    launcher.threads(FoldRuns<Rule, 1>{job});
  });
}

// A job is launched by one of these two, which can be compiled side by side.

template <class Launcher>
void dispatch_sums(const FoldJob& job, Launcher& launcher) {
  dispatch_fold<Reduction::kAdd, Reduction::kWeightedAdd>(job, launcher);
}

template <class Launcher>
void dispatch_others(const FoldJob& job, Launcher& launcher) {
  dispatch_fold<Reduction::kMul, Reduction::kMax, Reduction::kAddAsInt64, Reduction::kAddAsDouble>(
      job, launcher);
}

}  // namespace strew::cuda
