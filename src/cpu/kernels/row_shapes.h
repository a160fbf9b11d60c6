// How an ApplyJob folds one source row into one table row, for each width and layout.
//
// A shape has apply(job, cells, values), and kMostRowBytes: a bound on the bytes of a row that are
// worth prefetching, or 0 for its first element alone.
#pragma once

#include <climits>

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

/// kLanes neighbouring elements of a table.
template <class Rule, int kLanes>
struct Cells {
  using L = Lanes<Rule, kLanes>;

  static HWY_INLINE auto combined(const std::byte* cells, const std::byte* values) {
    return L::combine(L::template load<typename Rule::Partial>(cells),
                      L::template load<typename Rule::In>(values));
  }
  static HWY_INLINE void store(typename L::V lanes, std::byte* cells) {
    L::template store<typename Rule::Partial>(lanes, cells);
  }
  static HWY_INLINE void apply(std::byte* cells, const std::byte* values) {
    store(combined(cells, values), cells);
  }
};

#if HWY_ARCH_X86
/// A single step is not worth the way to integer keys and back. x86 gives the second operand for
/// zeros and NaNs, so taking both orders sees both.
template <Reduction kReduction, std::floating_point T, int kLanes>
struct Cells<Extreme<kReduction, T>, kLanes> {
  using D = hn::CappedTag<T, kLanes>;

  static HWY_INLINE auto combined(const std::byte* cells, const std::byte* values) {
    const auto a = load_lanes(D(), cells);
    const auto b = load_lanes(D(), values);
    if constexpr (kReduction == Reduction::kMin) {
      return hn::Or(hn::Min(a, b), hn::Min(b, a));
    } else {
      return hn::Neg(hn::Or(hn::Min(hn::Neg(a), hn::Neg(b)), hn::Min(hn::Neg(b), hn::Neg(a))));
    }
  }
  static HWY_INLINE void store(hn::Vec<D> lanes, std::byte* cells) { store_lanes(lanes, cells); }
  static HWY_INLINE void apply(std::byte* cells, const std::byte* values) {
    store(combined(cells, values), cells);
  }
};
#endif

template <class Rule>
constexpr std::int64_t kCellBytes = sizeof(typename Rule::Partial);
template <class Rule>
constexpr std::int64_t kValueBytes = sizeof(typename Rule::In);

/// Dense rows of at least kLanes columns, and under twice as many.
template <class Rule, int kLanes>
struct ShortRow {
  using Vector = Cells<Rule, kLanes>;
  static constexpr int kMostRowBytes = 2 * kLanes * kCellBytes<Rule>;

  static HWY_INLINE void apply(const ApplyJob& job, std::byte* cells, const std::byte* values) {
    // The two vectors may overlap, so both are read before either is written.
    const std::int64_t last = job.columns - kLanes;
    const auto head = Vector::combined(cells, values);
    if (last > 0) Vector::apply(cells + last * kCellBytes<Rule>, values + last * kValueBytes<Rule>);
    Vector::store(head, cells);
  }
};

/// Dense rows of whole vectors, and a last one of kLastLanes that overlaps them as far as it must.
template <class Rule, int kLastLanes>
struct LongRow {
  using Last = Cells<Rule, kLastLanes>;
  static constexpr int kMostRowBytes = INT_MAX;

  static HWY_INLINE void apply(const ApplyJob& job, std::byte* cells, const std::byte* values) {
    const std::int64_t last = job.columns - kLastLanes;
    std::byte* const last_cells = cells + last * kCellBytes<Rule>;
    const auto tail = Last::combined(last_cells, values + last * kValueBytes<Rule>);
    for (std::int64_t column = 0; column < last; column += kMaxLanes<Rule>) {
      Cells<Rule, kMaxLanes<Rule>>::apply(cells + column * kCellBytes<Rule>,
                                          values + column * kValueBytes<Rule>);
    }
    Last::store(tail, last_cells);
  }
};

/// Rows with any step between columns.
template <class Rule>
struct SteppedColumns {
  static constexpr int kMostRowBytes = 0;

  static HWY_INLINE void apply(const ApplyJob& job, std::byte* cells, const std::byte* values) {
    std::int64_t column = 0;
    do {
      Cells<Rule, 1>::apply(cells + column * job.table_step, values + column * job.source_step);
    } while (++column < job.columns);
  }
};

// The shapes below only copy, to dense rows of more than kBlockLanes columns.

/// The lanes of 128 bits, within which every instruction set shuffles quickly.
template <class Rule>
constexpr int kBlockLanes = 16 / kValueBytes<Rule>;

/// The source is one value, broadcast along the row.
template <class Rule>
struct RepeatedColumn {
  static constexpr int kMostRowBytes = 0;

  static HWY_INLINE void apply(const ApplyJob& job, std::byte* cells, const std::byte* values) {
    const auto lanes = hn::Set(hn::Full128<typename Rule::In>(), load<typename Rule::In>(values));
    const std::int64_t last = job.columns - kBlockLanes<Rule>;
    for (std::int64_t column = 0; column < last; column += kBlockLanes<Rule>) {
      store_lanes(lanes, cells + column * kCellBytes<Rule>);
    }
    store_lanes(lanes, cells + last * kCellBytes<Rule>);
  }
};

/// The source is every second element, such as the real parts of complex numbers.
template <class Rule>
struct AlternateColumns {
  static constexpr int kMostRowBytes = INT_MAX;

  static HWY_INLINE void apply(const ApplyJob& job, std::byte* cells, const std::byte* values) {
    constexpr std::int64_t kItem = kValueBytes<Rule>;
    const hn::Full128<typename Rule::In> d;
    const std::int64_t last = job.columns - kBlockLanes<Rule>;
    for (std::int64_t column = 0; column < last; column += kBlockLanes<Rule>) {
      const std::byte* pairs = values + 2 * column * kItem;
      store_lanes(hn::ConcatEven(d, load_lanes(d, pairs + 16), load_lanes(d, pairs)),
                  cells + column * kItem);
    }
    // The gap after the last element may lie outside the array, so these pairs begin with a gap.
    const std::byte* pairs = values + (2 * last - 1) * kItem;
    store_lanes(hn::ConcatOdd(d, load_lanes(d, pairs + 16), load_lanes(d, pairs)),
                cells + last * kItem);
  }
};

}  // namespace
}  // namespace strew::cpu
HWY_AFTER_NAMESPACE();
