// One level of the run rule: joins the totals of long rows, 256 at a time.
#pragma once

#include "cuda/kernels/groups.h"
#include "cuda/kernels/mirror.h"
#include "cuda/kernels/totals.h"

namespace strew::cuda {

struct JoinJob {
  Fold fold;  ///< A sum, product or maximum of the output's dtype.
  Groups groups;
  Cut cut;
  const void* totals;  ///< The slots of `cut`.
  void* next_totals;   ///< Those of the next level.
  Output output;
};

/// A thread has one column of one slot, and goes to work if that slot begins a run of totals.
template <class Rule>
struct JoinTotals {
  using Acc = typename Rule::Acc;
  static constexpr int kBatch = sizeof(Acc) == 4 ? 32 : 16;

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

    Totals<Rule, 1> totals = {{join(first, column)}, 0};
    if constexpr (Totals<Rule, 1>::kDivides) {
      if (output.sums_weights()) {
        totals.weight = join(first, output.columns + column / output.columns_per_head);
      }
    }
    const Cut next = job.cut.next_level();
    if (first.span.size() <= next.length()) {
      totals.finish(output, first.row, column, first.span.size());
    } else {
      totals.save(output, job.next_totals, next.slot(first.span, first.number / kRunLength),
                  column);
    }
  }

  STREW_PORTABLE Acc join(const Piece& first, std::int64_t column) const {
    const std::int64_t width = job.output.totals_per_row();
    const Acc* totals = static_cast<const Acc*>(job.totals) + column;
    const auto count = static_cast<int>(
        lesser(job.cut.pieces(first.span.size()) - first.number, std::int64_t{kRunLength}));
    // All but the last are in neighbouring slots.
    std::int64_t offset = job.cut.slot(first.span, first.number) * width;
    const Acc last = totals[job.cut.slot(first.span, first.number + count - 1) * width];
    Acc total = Rule::identity();
    STREW_NO_UNROLL
    for (int left = count - 1; left > 0; left -= kBatch) {
      Several<Acc, kBatch> batch;
      STREW_UNROLL
      for (int k = 0; k < kBatch; ++k, offset += width) {
        batch[k] = k < left ? totals[offset] : Rule::identity();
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
      job.fold, [&]<class Rule>(Rule) { launcher.threads(JoinTotals<Rule>{job}); });
}

}  // namespace strew::cuda
