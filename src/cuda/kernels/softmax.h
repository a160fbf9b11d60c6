// Softmax and logsumexp of grouped entries. The values are read again for each step, and so no term
// is ever stored.
#pragma once

#include "core/exponential.h"
#include "cuda/kernels/fold.h"

namespace strew::cuda {

/// The first launch finishes the rows of a single run. A longer row takes a launch for each step,
/// with joins between them.
enum class SoftmaxStep : std::uint8_t { kMaxima, kSums, kResults };

struct SoftmaxJob {
  Softmax result;
  SoftmaxStep step;
  /// The joins leave a long row's max in its first slot here, and its sum in that of fold.totals.
  Slots maxima;
  FoldJob fold;
};

template <class T, int kLanes>
struct FoldSoftmax {
  static constexpr int kBatch = 4;
  using Max = Extreme<Reduction::kMax, T>;
  using Sum = Arithmetic<Reduction::kAdd, T>;
  using Real = typename Sum::Acc;
  using Sums = Totals<Sum, kLanes>;
  using Values = Packet<T, kLanes>;
  using Reader = RunReader<Max, kLanes, kBatch>;

  SoftmaxJob job;

  std::int64_t threads() const { return job.fold.threads(); }

  STREW_PORTABLE void operator()(std::int64_t thread) const {
    const FoldJob& fold = job.fold;
    const Run run = fold.run_of(thread);
    if (run.row == kNoRow) return;
    const std::int64_t column = run.block * kLanes;
    if (run.span.size() == 0) {
      if (job.result == Softmax::kLogSumExp) Sums::keep(fold.output, run.row, column);
      return;
    }
    const Reader reader(fold.input, fold.input.source, fold.ids, column);
    const std::int64_t first_slot = fold.groups.runs.slot(run.whole, 0);

    Totals<Max, kLanes> maxima;
    if (job.step == SoftmaxStep::kMaxima) {
      maxima.clear();
      reader.read(run.span, [&](Values values, auto factor, Position position) {
        maxima.add(values, factor, position, fold.output);
      });
      if (run.is_cut()) return maxima.save(fold.output, fold.totals, run.slot, column);
    } else {
      maxima.restore(job.maxima, first_slot, column);
    }
    Several<Real, kLanes> most;
    STREW_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      most[lane] = Sum::widen(Max::narrow(maxima.lanes[lane]));
    }

    Sums sums;
    if (job.step != SoftmaxStep::kResults) {
      sums.clear();
      reader.read(run.span, [&](Values values, auto /*factor*/, Position /*position*/) {
        STREW_UNROLL
        for (int lane = 0; lane < kLanes; ++lane) {
          sums.lanes[lane] += softmax_term(Sum::widen(values[lane]), most[lane]);
        }
      });
      if (run.is_cut()) return sums.save(fold.output, fold.totals, run.slot, column);
    } else {
      sums.restore(fold.totals, first_slot, column);
    }

    if (job.result == Softmax::kShares) return write_shares(reader, run.span, column, most, sums);
    if (!run.is_first()) return;
    STREW_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      sums.lanes[lane] = log_sum_exp(most[lane], sums.lanes[lane]);
    }
    fold.output.out.put(fold.output.out.at(run.row, column), sums.results().storage);
  }

  STREW_PORTABLE void write_shares(const Reader& reader, Span span, std::int64_t column,
                                   const Several<Real, kLanes>& most, const Sums& sums) const {
    const Output& output = job.fold.output;
    std::byte* results = output.out.column_base(column);
    reader.read(span, [&](Values values, auto /*factor*/, Position position) {
      Sums shares;
      STREW_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        const Real term = softmax_term(Sum::widen(values[lane]), most[lane]);
        shares.lanes[lane] = softmax_share(term, sums.lanes[lane]);
      }
      output.out.put(results + output.out.row_offset(output.order[position]),
                     shares.results().storage);
    });
  }
};

template <class Launcher>
void dispatch(const SoftmaxJob& job, Launcher& launcher) {
  visit_float_lanes(job.fold.fold.dtype, job.fold.wide,
                    [&]<class T, int kLanes>(Packet<T, kLanes>) {
                      launcher.threads(FoldSoftmax<T, kLanes>{job});
                    });
}

}  // namespace strew::cuda
