// WinnerKernels: a max or min together with the position of the entry that attains it.
//
// Values become signed ranks in which the larger wins. The constants of that step are data, so one
// kernel for each item size serves every dtype, max and min alike.

#include "cpu/kernels/lanes.h"
#include "cpu/kernels/prefetch.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu {
namespace {

/// Extreme::rank for values of the size of Bits, in the upper bits of a lane that holds a position.
template <class Bits>
struct Ranking {
  using Lane = std::conditional_t<sizeof(Bits) == 8, std::int64_t, std::int32_t>;
  using UnsignedLane = std::make_unsigned_t<Lane>;
  static constexpr int kShift = 8 * (sizeof(Lane) - sizeof(Bits));

  Lane flipped;    ///< The bits that a negative value inverts.
  Lane rotation;   ///< Added next.
  Lane inverted;   ///< All bits, for a min.
  Lane nan;        ///< The rank that no other may pass.
  Lane quiet_nan;  ///< What is written for it.

  static constexpr Lane raised(auto value) {
    return static_cast<Lane>(static_cast<UnsignedLane>(static_cast<Bits>(value)) << kShift);
  }

  template <class Rule>
  static constexpr Ranking of() {
    using T = typename Rule::In;
    const Lane bias = std::unsigned_integral<T> ? std::numeric_limits<Lane>::min() : 0;
    const Lane inverted = raised(Rule::kIsMax ? 0 : -1);
    return {RealFloat<T> ? raised(Rule::kLargest) : 0,
            RealFloat<T> ? raised(Rule::kRotation) : bias, inverted,
            raised(Rule::kNanRank) ^ bias ^ inverted, raised(Rule::kQuietNan) ^ bias ^ inverted};
  }

  HWY_INLINE Lane rank(Bits bits) const {
    const Lane value = raised(bits);
    const auto key = static_cast<UnsignedLane>(value ^ (value >> (8 * sizeof(Lane) - 1) & flipped));
    return std::min<Lane>(static_cast<Lane>(key + rotation) ^ inverted, nan);
  }
};

/// The same for kLanes neighbouring columns.
template <class Bits, int kLanes>
class RankLanes {
  using R = Ranking<Bits>;
  using DU = hn::CappedTag<typename R::UnsignedLane, kLanes>;

 public:
  using D = hn::CappedTag<typename R::Lane, kLanes>;
  using V = hn::Vec<D>;

  HWY_INLINE explicit RankLanes(const R& ranking) : ranking_(ranking) {}

  HWY_INLINE V load(const std::byte* address) const {
    const auto bits = load_lanes(hn::Rebind<Bits, D>(), address);
    V value;
    if constexpr (R::kShift == 0) {
      value = hn::BitCast(D(), bits);
    } else {
      value = hn::ShiftLeft<R::kShift>(hn::PromoteTo(D(), bits));
    }
    return hn::Min(hn::Xor(add(flip(value), all(ranking_.rotation)), all(ranking_.inverted)),
                   all(ranking_.nan));
  }

  HWY_INLINE void store(V ranks, std::byte* address) const {
    ranks = hn::IfThenElse(hn::Eq(ranks, all(ranking_.nan)), all(ranking_.quiet_nan), ranks);
    const auto key = hn::BitCast(DU(), hn::Xor(ranks, all(ranking_.inverted)));
    const V value = flip(hn::BitCast(D(), hn::Sub(key, hn::BitCast(DU(), all(ranking_.rotation)))));
    if constexpr (R::kShift == 0) {
      store_lanes(value, address);
    } else {
      const V low = hn::BitCast(D(), hn::ShiftRight<R::kShift>(hn::BitCast(DU(), value)));
      store_lanes(hn::DemoteTo(hn::Rebind<Bits, D>(), low), address);
    }
  }

  /// A lane counts from 1, and 0 stands for no entry.
  static HWY_INLINE void store_positions(V numbers, std::int64_t first, std::byte* address) {
    if constexpr (sizeof(Bits) == 8) {
      store_wide(numbers, first, address);
    } else if constexpr (kLanes == 1) {
      store_wide(hn::PromoteTo(hn::CappedTag<std::uint64_t, 1>(), hn::BitCast(DU(), numbers)),
                 first, address);
    } else {
      const hn::Half<DU> half;
      const hn::Rebind<std::uint64_t, hn::Half<DU>> wide;
      const auto lanes = hn::BitCast(DU(), numbers);
      store_wide(hn::PromoteTo(wide, hn::LowerHalf(half, lanes)), first, address);
      store_wide(hn::PromoteTo(wide, hn::UpperHalf(half, lanes)), first, address + 4 * kLanes);
    }
  }

  static HWY_INLINE V all(typename R::Lane value) { return hn::Set(D(), value); }

 private:
  template <class Wide>
  static HWY_INLINE void store_wide(Wide numbers, std::int64_t first, std::byte* address) {
    const hn::DFromV<Wide> d;
    using T = hn::TFromV<Wide>;
    store_lanes(hn::IfThenElse(hn::Eq(numbers, hn::Zero(d)), hn::Set(d, static_cast<T>(-1)),
                               hn::Add(numbers, hn::Set(d, static_cast<T>(first - 1)))),
                address);
  }

  /// In unsigned lanes: on Arm, GCC assumes that signed ones never wrap.
  static HWY_INLINE V add(V a, V b) {
    return hn::BitCast(D(), hn::Add(hn::BitCast(DU(), a), hn::BitCast(DU(), b)));
  }
  HWY_INLINE V flip(V bits) const {
    return hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), all(ranking_.flipped)));
  }

  const R& ranking_;
};

/// kVectors x kLanes columns of one segment, from `column` on.
template <class Bits, int kLanes, int kVectors>
HWY_INLINE void fold_strip(const FoldJob& job, const Ranking<Bits>& ranking, std::int64_t segment,
                           std::int64_t column) {
  using L = RankLanes<Bits, kLanes>;
  constexpr std::int64_t kItem = sizeof(Bits);
  const L lanes(ranking);
  const auto number_of = [&](std::int64_t entry) HWY_ATTR __attribute__((always_inline)) {
    const typename Ranking<Bits>::UnsignedLane position = job.positions[entry];
    return L::all(static_cast<typename Ranking<Bits>::Lane>(position + 1));
  };
  std::int64_t entry = job.starts[segment];
  const bool has_start = job.origin >= Origin::kOutRow;
  const std::byte* const start = has_start ? job.start[segment] : job.source[entry];
  typename L::V best[kVectors];     // NOLINT(modernize-avoid-c-arrays)
  typename L::V numbers[kVectors];  // NOLINT(modernize-avoid-c-arrays)
  STREW_UNROLLED for (int i = 0; i < kVectors; ++i) {
    best[i] = lanes.load(start + (column + std::int64_t{i} * kLanes) * kItem);
    numbers[i] = has_start ? L::all(0) : number_of(entry);
  }

  // The first strip of each stretch prefetches for them all.
  const std::int64_t offset = column * kItem;
  const std::int64_t bytes = std::min(job.columns * kItem - offset, kMostPrefetchedBytes);
  const std::int64_t prefetching_end =
      offset % kMostPrefetchedBytes == 0 ? prefetch_end(job.source, job.starts[job.segments]) : 0;
  for (const std::int64_t end = job.starts[segment + 1]; entry < end; ++entry) {
    if (entry < prefetching_end) {
      prefetch_span<INT_MAX>(job.source[entry + job.source.prefetch] + offset, bytes);
    }
    const std::byte* const row = job.source[entry] + offset;
    const auto number = number_of(entry);
    STREW_UNROLLED for (int i = 0; i < kVectors; ++i) {
      const auto rank = lanes.load(row + std::int64_t{i} * kLanes * kItem);
      numbers[i] = hn::IfThenElse(hn::Gt(rank, best[i]), number, numbers[i]);
      best[i] = hn::Max(best[i], rank);
    }
  }

  STREW_UNROLLED for (int i = 0; i < kVectors; ++i) {
    const std::int64_t first = column + std::int64_t{i} * kLanes;
    lanes.store(best[i], job.out[segment] + first * kItem);
    L::store_positions(numbers[i], job.first_position, job.winners[segment] + first * 8);
  }
}

/// Strips get narrower and never overlap, because a start row may be the output.
template <class Bits, int kLanes, int kVectors>
HWY_INLINE void fold_strips(const FoldJob& job, const Ranking<Bits>& ranking, std::int64_t segment,
                            std::int64_t column) {
  constexpr std::int64_t kWidth = std::int64_t{kLanes} * kVectors;
  for (; column + kWidth <= job.columns; column += kWidth) {
    fold_strip<Bits, kLanes, kVectors>(job, ranking, segment, column);
  }
  if constexpr (kWidth > 1) {
    if (column == job.columns) return;
    fold_strips<Bits, (kVectors > 1 ? kLanes : kLanes / 2), 1>(job, ranking, segment, column);
  }
}

template <class Bits>
HWY_NOINLINE void fold_winners(const FoldJob& shared_job, const Ranking<Bits> ranking) {
  // The compiler must assume that a store to a row changes the caller's job, but not a copy.
  const FoldJob job = shared_job;
  constexpr int kLanes = HWY_MAX_BYTES / sizeof(typename Ranking<Bits>::Lane);
  constexpr int kVectors = HWY_MAX_BYTES >= 64 ? 4 : 2;
  const std::int64_t bytes =
      std::min<std::int64_t>(job.columns * sizeof(Bits), kMostPrefetchedBytes);
  prefetch_first(job.source, {job.starts[0], job.starts[job.segments]}, bytes);
  LookaheadFetcher lookahead(job.lookahead, job.segments);
  for (std::int64_t segment = 0; segment < job.segments; ++segment) {
    lookahead.step();
    if (job.origin >= Origin::kOutRow && segment < prefetch_end(job.start, job.segments)) {
      prefetch_span<INT_MAX>(job.start[segment + job.start.prefetch], bytes);
    }
    fold_strips<Bits, kLanes, kVectors>(job, ranking, segment, 0);
  }
}

/// A row of kIsPlain is one element, in arrays without gaps, whose position is its entry's.
template <class Bits, bool kIsPlain = true>
HWY_NOINLINE void apply_winners(const WinnerJob& shared_job, const Ranking<Bits> ranking) {
  constexpr std::int64_t kItem = sizeof(Bits);
  const WinnerJob job = shared_job;
  if constexpr (kIsPlain) {
    if (job.columns != 1 || job.source_winners.base || job.table.rows.stride != kItem ||
        job.source.rows.stride != kItem || job.winners.stride != 8) {
      return apply_winners<Bits, false>(job, ranking);
    }
  }
  const Rows table = {job.table.rows.base, kIsPlain ? kItem : job.table.rows.stride};
  const Rows source = {job.source.rows.base, kIsPlain ? kItem : job.source.rows.stride};
  const Rows winners = {job.winners.base, kIsPlain ? 8 : job.winners.stride};
  const std::int64_t prefetching_end = prefetch_end(job.table, job.entries);
  constexpr std::int64_t kGroup = 16;
  LookaheadFetcher lookahead(job.lookahead, ceil_div(job.entries, kGroup));
  std::int64_t loser = 0;
  for (std::int64_t entry = 0; entry < job.entries; ++entry) {
    if (entry % kGroup == 0) lookahead.step();
    if (entry < prefetching_end) {
      __builtin_prefetch(table[job.table.ids[entry + job.table.prefetch]]);
      __builtin_prefetch(winners[job.table.ids[entry + job.table.prefetch]]);
    }
    const std::int64_t row = job.table.ids[entry];
    const std::int64_t source_row = job.source.ids[entry];
    for (std::int64_t column = 0; column < (kIsPlain ? 1 : job.columns); ++column) {
      std::byte* const cell = table[row] + column * job.table_step;
      std::byte* const winner = winners[row] + column * job.winner_step;
      const auto holder = load<Bits>(cell);
      const auto challenger = load<Bits>(source[source_row] + column * job.source_step);
      const auto rank = ranking.rank(challenger);
      bool wins = rank > ranking.rank(holder);
      if (HWY_UNLIKELY(rank == std::numeric_limits<decltype(rank)>::min())) {
        wins = job.first_entry_wins && load<std::int64_t>(winner) < 0;
      }
      // Who wins is a toss-up at first, so there is no branch on it.
      const auto mask = -static_cast<std::uint64_t>(wins);
      const auto spare = reinterpret_cast<std::uintptr_t>(&loser);
      store(cell, static_cast<Bits>(holder ^ ((holder ^ challenger) & mask)));
      store(reinterpret_cast<void*>(spare ^
                                    ((spare ^ reinterpret_cast<std::uintptr_t>(winner)) & mask)),
            !kIsPlain && job.source_winners.base
                ? load<std::int64_t>(job.source_winners[source_row] + 8 * column)
                : job.first_position + source_row);
    }
  }
}

template <class Rule>
constexpr auto kRanking = Ranking<typename Rule::Bits>::template of<Rule>();

}  // namespace
}  // namespace strew::cpu
HWY_AFTER_NAMESPACE();

namespace strew::cpu {

template <>
WinnerKernels Target<kThisIsa>::winners(Fold fold) {
  WinnerKernels kernels = {};
  visit_rule<Reduction::kMax, Reduction::kMin>(fold, [&]<class Rule>(Rule) {
    kernels = {[](const FoldJob& job) { fold_winners(job, kRanking<Rule>); },
               [](const WinnerJob& job) { apply_winners(job, kRanking<Rule>); }};
  });
  return kernels;
}

}  // namespace strew::cpu
