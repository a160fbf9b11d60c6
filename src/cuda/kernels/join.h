// One level of the run rule: joins the totals of long rows, 256 at a time.
#pragma once

#include "cuda/kernels/groups.h"
#include "cuda/kernels/mirror.h"
#include "cuda/kernels/totals.h"

namespace strew::cuda {

struct JoinJob {
  Fold fold;  ///< A sum, product or maximum of the output's dtype.
  RowGroups groups;
  Cut cut;
  Slots totals;  ///< Of `cut`.
  Slots next_totals;
  /// If it has a base, a row's total goes to the row's first slot here, and not to the output.
  Slots results;
  Output output;
};

/// A thread has one column of one slot, and goes to work if that slot begins a run of totals.
template <class Rule>
struct JoinTotals {
  using Acc = typename Rule::Acc;
  static constexpr int kBatch = sizeof(Acc) == 4                        ? 64
                                : sizeof(Acc) <= 8 && !kIsLocated<Rule> ? 32
                                                                        : 16;

  JoinJob job;

  /// A row's first piece is whole, and the pieces after it have the next marks. So one thread per
  /// mark is enough: it also takes a last piece that begins a run by itself.
  STREW_PORTABLE std::int64_t threads() const { return job.cut.marks() * job.output.columns; }

  STREW_PORTABLE void operator()(std::int64_t thread) const {
    const Output& output = job.output;
    const std::int64_t mark = thread / output.columns;
    const std::int64_t column = thread - mark * output.columns;
    Piece first = job.groups.piece(job.cut, mark);
    if (first.span.size() == 0) return;
    if (first.number % kRunLength == kRunLength - 1) {
      first = job.groups.piece(job.cut, job.cut.marks() + mark);
    }
    if (first.span.size() == 0 || first.number % kRunLength != 0) return;

    Totals<Rule, 1> totals = {{join(first, column)}, {}};
    if constexpr (Totals<Rule, 1>::kDivides) {
      if (output.sums_weights()) {
        totals.weight = join(first, output.weight_column(column));
      }
    }
    const Cut next = job.cut.next_level();
    if (first.span.size() > next.length()) {
      totals.save(output, job.next_totals, next.slot(first.span, first.number / kRunLength),
                  column);
    } else if (job.results.base != nullptr) {
      totals.save(output, job.results, job.groups.runs.slot(first.span, 0), column);
    } else {
      totals.finish(output, first.row, column, first.span.size());
    }
  }

  STREW_PORTABLE Acc join(const Piece& first, std::int64_t column) const {
    const auto count = static_cast<int>(
        lesser(job.cut.pieces(first.span.size()) - first.number, std::int64_t{kRunLength}));
    // All but the last are in neighbouring slots.
    const Acc* totals = job.totals.at<Acc>(job.cut.slot(first.span, first.number), column);
    const Acc last =
        *job.totals.at<Acc>(job.cut.slot(first.span, first.number + count - 1), column);
    Acc total = Rule::identity();
    STREW_NO_UNROLL
    for (int done = 0; done < count - 1; done += kBatch) {
      const Acc* next = totals + done * Slots::kStrip;
      Several<Acc, kBatch> batch;
      STREW_UNROLL
      for (int k = 0; k < kBatch; ++k) {
        batch[k] = k < count - 1 - done ? next[k * Slots::kStrip] : Rule::identity();
      }
      STREW_UNROLL
      for (const Acc piece : batch) total = Rule::join(total, piece);
    }
    return Rule::join(total, last);
  }
};

template <class Launcher>
void dispatch(const JoinJob& job, Launcher& launcher) {
  visit_mirrored_rule<Reduction::kAdd, Reduction::kMul, Reduction::kMax>(
      job.fold, [&]<class Rule>(Rule) {
        if constexpr (Rule::kReduction == Reduction::kMax) {
          if (job.output.finds_positions()) return launcher.threads(JoinTotals<Located<Rule>>{job});
        }
        launcher.threads(JoinTotals<Rule>{job});
      });
}

}  // namespace strew::cuda
