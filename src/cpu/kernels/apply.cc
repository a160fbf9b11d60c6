// ApplyJob: entries go by in input order, and the accumulators are the rows of a table.

#include <algorithm>
#include <cstring>

#include "cpu/kernels/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu {
namespace {

/// kUpdate as a rule. The load of the old value is dead, so this compiles to a copy.
template <class T>
struct Overwrite {
  static constexpr Reduction kReduction = Reduction::kUpdate;
  using In = T;
  using Partial = T;
  using Acc = T;

  static T resume(T value) { return value; }
  static T combine(T /*old*/, T value) { return value; }
};

/// The hardware's prefetcher takes over within a row that is longer than this.
constexpr std::int64_t kMostPrefetchedBytes = 1024;

template <class Rule, int kLanes>
HWY_INLINE auto combined(const std::byte* cell, const std::byte* value) {
  using L = Lanes<Rule, kLanes>;
  return L::combine(L::template load<typename Rule::Partial>(cell),
                    L::template load<typename Rule::In>(value));
}

template <class Rule, int kLanes, class V>
HWY_INLINE void store_cells(V lanes, std::byte* cell) {
  Lanes<Rule, kLanes>::template store<typename Rule::Partial>(lanes, cell);
}

/// Rows of one element, in tables without gaps: addresses need no multiplication.
template <class Rule>
struct SingleElements {
  static HWY_INLINE std::byte* cells(const ApplyJob& job, std::int64_t entry) {
    return job.table.rows.base + job.table.ids[entry] * sizeof(typename Rule::Partial);
  }
  static HWY_INLINE std::byte* values(const ApplyJob& job, std::int64_t entry) {
    return job.source.rows.base + job.source.ids[entry] * sizeof(typename Rule::In);
  }
  static HWY_INLINE void prefetch(const std::byte* row, std::int64_t /*bytes*/) {
    __builtin_prefetch(row);
  }
  static HWY_INLINE void apply(const ApplyJob& /*job*/, std::byte* cells, const std::byte* values) {
    store_cells<Rule, 1>(combined<Rule, 1>(cells, values), cells);
  }
};

struct SpacedRows {
  static HWY_INLINE std::byte* cells(const ApplyJob& job, std::int64_t entry) {
    return job.table[entry];
  }
  static HWY_INLINE std::byte* values(const ApplyJob& job, std::int64_t entry) {
    return job.source[entry];
  }
};

/// Rows with any step between columns.
template <class Rule>
struct SteppedColumns : SpacedRows {
  static HWY_INLINE void prefetch(const std::byte* row, std::int64_t /*bytes*/) {
    __builtin_prefetch(row);
  }
  static HWY_INLINE void apply(const ApplyJob& job, std::byte* cells, const std::byte* values) {
    std::int64_t column = 0;
    do {
      std::byte* cell = cells + column * job.table_step;
      store_cells<Rule, 1>(combined<Rule, 1>(cell, values + column * job.source_step), cell);
    } while (++column < job.columns);
  }
};

/// Dense rows of at least kLanes columns, and under twice as many unless a vector is full.
template <class Rule, int kLanes>
struct DenseColumns : SpacedRows {
  static constexpr bool kIsFull = kLanes == kMaxLanes<Rule>;
  static constexpr std::int64_t kCell = sizeof(typename Rule::Partial);
  static constexpr std::int64_t kValue = sizeof(typename Rule::In);

  static HWY_INLINE void prefetch(const std::byte* row, std::int64_t bytes) {
    prefetch_span<kIsFull ? kMostPrefetchedBytes : 2 * kLanes * kCell>(row, bytes);
  }
  static HWY_INLINE void apply(const ApplyJob& job, std::byte* cells, const std::byte* values) {
    // The last vector may overlap the one before it, so it is read before any is written.
    const std::int64_t last = job.columns - kLanes;
    const auto tail = combined<Rule, kLanes>(cells + last * kCell, values + last * kValue);
    for (std::int64_t column = 0; column < last; column += kLanes) {
      std::byte* cell = cells + column * kCell;
      store_cells<Rule, kLanes>(combined<Rule, kLanes>(cell, values + column * kValue), cell);
      if (!kIsFull) break;
    }
    store_cells<Rule, kLanes>(tail, cells + last * kCell);
  }
};

template <class Rule, class Shape>
HWY_NOINLINE std::int64_t apply_entries(const ApplyJob& shared_job) {
  // The compiler must assume that a store to a row changes the caller's job, but not a copy.
  const ApplyJob job = shared_job;
  const std::int64_t table_prefetch_end = prefetch_end(job.table, job.entries);
  const std::int64_t source_prefetch_end = prefetch_end(job.source, job.entries);
  const auto prefetched = [&](std::int64_t item_bytes) {
    return std::min(job.columns * item_bytes, kMostPrefetchedBytes);
  };
  const std::int64_t table_bytes = prefetched(sizeof(typename Rule::Partial));
  const std::int64_t source_bytes = prefetched(sizeof(typename Rule::In));
  const std::int64_t prefetching_end = std::max(table_prefetch_end, source_prefetch_end);

  std::int64_t entry = 0;
  // Returns whether the entry ended a run.
  const auto step = [&]() HWY_ATTR __attribute__((always_inline)) {
    const std::uint32_t row = job.table.ids[entry];
    Shape::apply(job, Shape::cells(job, entry), Shape::values(job, entry));
    ++entry;
    return kFoldOf<Rule>.folds_in_runs() && job.run_counts && ++job.run_counts[row] == 0;
  };
  while (entry < prefetching_end) {
    if (entry < table_prefetch_end) {
      Shape::prefetch(Shape::cells(job, entry + job.table.prefetch), table_bytes);
    }
    if (entry < source_prefetch_end) {
      Shape::prefetch(Shape::values(job, entry + job.source.prefetch), source_bytes);
    }
    if (step()) return entry;
  }
  while (entry < job.entries) {
    if (step()) return entry;
  }
  return entry;
}

template <class Rule, int kLanes = kMaxLanes<Rule>>
HWY_INLINE std::int64_t apply_dense_rows(const ApplyJob& job) {
  if constexpr (kLanes > 2) {
    if (job.columns < kLanes) return apply_dense_rows<Rule, kLanes / 2>(job);
  }
  return apply_entries<Rule, DenseColumns<Rule, kLanes>>(job);
}

template <class Rule>
std::int64_t apply_rows(const ApplyJob& job) {
  constexpr std::int64_t kCell = sizeof(typename Rule::Partial);
  constexpr std::int64_t kValue = sizeof(typename Rule::In);
  if (job.columns == 1 && job.table.rows.stride == kCell && job.source.rows.stride == kValue) {
    return apply_entries<Rule, SingleElements<Rule>>(job);
  }
  if (job.columns > 1 && job.table_step == kCell && job.source_step == kValue) {
    return apply_dense_rows<Rule>(job);
  }
  return apply_entries<Rule, SteppedColumns<Rule>>(job);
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
             Reduction::kAddAsInt64, Reduction::kAddAsDouble>(
      fold, [&]<class Rule>(Rule) { kernel = &apply_rows<Rule>; });
  return kernel;
}

}  // namespace strew::cpu
