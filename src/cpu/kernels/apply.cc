// ApplyJob: entries go by in input order, and the accumulators are the rows of a table.

#include "cpu/kernels/prefetch.h"
#include "cpu/kernels/row_shapes.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu {
namespace {

/// Entries between two steps of the lookahead.
constexpr std::int64_t kGroup = 32;

HWY_INLINE void count_toward_run(const RunCounter& runs, std::uint32_t row) {
  if (HWY_UNLIKELY(++runs.counts[row] == 0)) runs.end_run(runs.state, row);
}

template <class Rule, class Shape>
HWY_NOINLINE void apply_entries(const ApplyJob& shared_job) {
  // The compiler must assume that a store to a row changes the caller's job, but not a copy.
  const ApplyJob job = shared_job;
  const auto prefetch = [&](const ListedRows& rows, std::int64_t position, std::int64_t item_bytes)
      HWY_ATTR __attribute__((always_inline)) {
    const std::int64_t bytes = std::min(job.columns * item_bytes, kMostPrefetchedBytes);
    if constexpr (Shape::kMostRowBytes == 0) {
      __builtin_prefetch(rows[position]);
    } else {
      prefetch_span<Shape::kMostRowBytes>(rows[position], bytes);
    }
  };
  const auto apply = [&](std::int64_t entry) HWY_ATTR __attribute__((always_inline)) {
    const std::uint32_t row = job.table.ids[entry];
    Shape::apply(job, job.table.rows[row], job.source[entry]);
    if (kFoldOf<Rule>.folds_in_runs() && job.runs.counts) count_toward_run(job.runs, row);
  };

  const std::int64_t table_prefetch_end = prefetch_end(job.table, job.entries);
  const std::int64_t source_prefetch_end = prefetch_end(job.source, job.entries);
  const std::int64_t prefetching_end = std::max(table_prefetch_end, source_prefetch_end);
  LookaheadFetcher lookahead(job.lookahead, ceil_div(job.entries, kGroup));
  for (std::int64_t entry = 0; entry < job.entries;) {
    lookahead.step();
    const std::int64_t end = std::min(entry + kGroup, job.entries);
    if (entry >= prefetching_end) {
      for (; entry < end; ++entry) apply(entry);
    }
    for (; entry < end; ++entry) {
      if (entry < table_prefetch_end) {
        prefetch(job.table, entry + job.table.prefetch, sizeof(typename Rule::Partial));
        if (kFoldOf<Rule>.folds_in_runs() && job.runs.counts) {
          __builtin_prefetch(job.runs.counts + job.table.ids[entry + job.table.prefetch]);
        }
      }
      if (entry < source_prefetch_end) {
        prefetch(job.source, entry + job.source.prefetch, sizeof(typename Rule::In));
      }
      apply(entry);
    }
  }
}

/// Rows of one element, in a table without gaps. An entry takes about two cycles, so each choice
/// is made once for a group of them.
template <class Rule, bool kCountsRuns>
HWY_NOINLINE void apply_single_elements(const ApplyJob& shared_job) {
  constexpr std::int64_t kCell = sizeof(typename Rule::Partial);
  constexpr std::int64_t kValue = sizeof(typename Rule::In);
  constexpr std::int64_t kUnrolled = 8;
  const ApplyJob job = shared_job;
  const auto apply = [&](std::int64_t entry, const std::byte* value) HWY_ATTR
      __attribute__((always_inline)) {
    const std::uint32_t row = job.table.ids[entry];
    Cells<Rule, 1>::apply(job.table.rows.base + row * kCell, value);
    if (kCountsRuns) count_toward_run(job.runs, row);
  };

  const bool in_order = job.source.ids == kConsecutive.data() && job.source.rows.stride == kValue;
  const std::int64_t table_prefetch_end = prefetch_end(job.table, job.entries);
  const std::int64_t source_prefetch_end = prefetch_end(job.source, job.entries);
  const std::int64_t whole = job.entries / kUnrolled * kUnrolled;
  LookaheadFetcher lookahead(job.lookahead, ceil_div(whole, kGroup));
  for (std::int64_t first = 0; first < whole; first += kUnrolled) {
    if (first % kGroup == 0) lookahead.step();
    if (first + kUnrolled <= table_prefetch_end) {
      const std::uint32_t* later = job.table.ids + first + job.table.prefetch;
      STREW_UNROLLED for (int i = 0; i < kUnrolled; ++i) {
        __builtin_prefetch(job.table.rows.base + later[i] * kCell);
        if (kCountsRuns) __builtin_prefetch(job.runs.counts + later[i]);
      }
    }
    if (in_order) {
      STREW_UNROLLED for (int i = 0; i < kUnrolled; ++i) {
        apply(first + i, job.source.rows.base + (first + i) * kValue);
      }
      continue;
    }
    if (first + kUnrolled <= source_prefetch_end) {
      STREW_UNROLLED for (int i = 0; i < kUnrolled; ++i) {
        __builtin_prefetch(job.source[first + i + job.source.prefetch]);
      }
    }
    STREW_UNROLLED for (int i = 0; i < kUnrolled; ++i) apply(first + i, job.source[first + i]);
  }
  for (std::int64_t entry = whole; entry < job.entries; ++entry) apply(entry, job.source[entry]);
}

template <class Rule, int kLanes = kMaxLanes<Rule> / 2>
HWY_INLINE void apply_short_rows(const ApplyJob& job) {
  if constexpr (kLanes > 2) {
    if (job.columns < kLanes) return apply_short_rows<Rule, kLanes / 2>(job);
  }
  apply_entries<Rule, ShortRow<Rule, kLanes>>(job);
}

template <class Rule>
HWY_INLINE void apply_dense_rows(const ApplyJob& job) {
  constexpr int kLanes = kMaxLanes<Rule>;
  if constexpr (kLanes > 2) {
    if (job.columns < kLanes) return apply_short_rows<Rule>(job);
  }
  // A whole vector for a small rest would often span two cache lines.
  if constexpr (HWY_MAX_BYTES >= kCacheLine) {
    const std::int64_t rest = job.columns % kLanes;
    if (rest > 0 && rest <= kLanes / 4) return apply_entries<Rule, LongRow<Rule, kLanes / 4>>(job);
  }
  apply_entries<Rule, LongRow<Rule, kLanes>>(job);
}

template <class Rule>
void apply_rows(const ApplyJob& job) {
  constexpr std::int64_t kCell = sizeof(typename Rule::Partial);
  constexpr std::int64_t kValue = sizeof(typename Rule::In);
  if (job.entries > kGroup && job.table.prefetch > 0) {
    prefetch_first(job.table, {0, job.entries},
                   std::min(job.columns * kCell, kMostPrefetchedBytes));
  }
  if (job.entries > kGroup && job.source.prefetch > 0) {
    prefetch_first(job.source, {0, job.entries},
                   std::min(job.columns * kValue, kMostPrefetchedBytes));
  }
  if (job.columns == 1 && job.table.rows.stride == kCell) {
    if constexpr (kFoldOf<Rule>.folds_in_runs()) {
      if (job.runs.counts) return apply_single_elements<Rule, true>(job);
    }
    return apply_single_elements<Rule, false>(job);
  }
  if (job.columns > 1 && job.table_step == kCell) {
    if (job.source_step == kValue) return apply_dense_rows<Rule>(job);
    if constexpr (Rule::kReduction == Reduction::kUpdate) {
      if (job.columns > kBlockLanes<Rule>) {
        if (job.source_step == 0) return apply_entries<Rule, RepeatedColumn<Rule>>(job);
        if (job.source_step == 2 * kValue) return apply_entries<Rule, AlternateColumns<Rule>>(job);
      }
    }
  }
  apply_entries<Rule, SteppedColumns<Rule>>(job);
}

}  // namespace
}  // namespace strew::cpu
HWY_AFTER_NAMESPACE();

namespace strew::cpu {

template <>
ApplyRows Target<kThisIsa>::apply(Fold fold) {
  if (fold.reduction == Reduction::kUpdate) {
    return visit_real_dtype(fold.dtype, []<class T>(std::type_identity<T>) -> ApplyRows {
      return &apply_rows<Overwrite<UnsignedOfSize<sizeof(T)>>>;
    });
  }
  ApplyRows kernel = nullptr;
  visit_rule<Reduction::kAdd, Reduction::kSub, Reduction::kMul, Reduction::kMax, Reduction::kMin,
             Reduction::kAddAsInt64, Reduction::kAddAsDouble, Reduction::kMulAsInt64>(
      fold, [&]<class Rule>(Rule) { kernel = &apply_rows<Rule>; });
  return kernel;
}

}  // namespace strew::cpu
