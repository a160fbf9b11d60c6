// FoldJob: a segment's accumulators stay in registers while its source rows go by.

#include <algorithm>
#include <cmath>

#include "cpu/kernels/lanes.h"
#include "cpu/kernels/prefetch.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu {
namespace {

/// Whether a source row has one weight.
template <class Rule>
constexpr bool kIsWeighted = Rule::kReduction == Reduction::kWeightedAdd;

/// A sum in which each column has the weight of its head.
template <class T>
struct SumByHead : Arithmetic<Reduction::kAdd, T> {};

template <class Rule>
constexpr bool kHasHeads = std::same_as<Rule, SumByHead<typename Rule::In>>;

/// Picks the weights of kLanes neighbouring columns, whose heads are at most as many.
template <class Rule, int kLanes, bool kUsed = kHasHeads<Rule>>
struct HeadWeights {};

template <class Rule, int kLanes>
struct HeadWeights<Rule, kLanes, true> {
  using Acc = typename Rule::Acc;
  using D = hn::CappedTag<Acc, kLanes>;

  HWY_INLINE void aim(const std::uint32_t* column_heads) {
    offset = column_heads[0] * sizeof(Acc);
    const hn::Rebind<std::uint32_t, D> d;
    const auto heads = hn::Sub(hn::LoadU(d, column_heads), hn::Set(d, column_heads[0]));
    if constexpr (sizeof(Acc) == 4) {
      lanes = heads;
    } else {
      lanes = hn::PromoteTo(hn::RebindToUnsigned<D>(), heads);
    }
  }

  HWY_INLINE auto of(const std::byte* weights) const {
    const auto first = Lanes<Rule, kLanes>::template load<Acc>(weights + offset);
    if constexpr (kLanes == 1) {
      return first;
    } else {
      return hn::TableLookupLanes(first, hn::IndicesFromVec(D(), lanes));
    }
  }

  std::size_t offset;
  hn::Vec<hn::RebindToUnsigned<D>> lanes;
};

template <int kHalf>
constexpr int kMostColumns = std::max(2 * kHalf, 1);

/// Accumulators for kHalf to 2 * kHalf neighbouring columns, in two halves that overlap as far as
/// they must. A column in both halves gets the same result twice, so no width needs a mask or a
/// scalar tail. A kHalf of 0 stands for a single column.
template <class Rule, int kHalf>
class Strip {
  static constexpr int kLanes = std::clamp(kHalf, 1, kMaxLanes<Rule>);
  static constexpr int kVectors = kMostColumns<kHalf> / kLanes;
  using L = Lanes<Rule, kLanes>;
  using In = typename Rule::In;
  using Acc = typename Rule::Acc;

 public:
  HWY_INLINE explicit Strip(std::int64_t width) : second_half_(width - kHalf) {}

  HWY_INLINE void aim(const std::uint32_t* column_heads) {
    STREW_UNROLLED for (int i = 0; i < kVectors; ++i) heads_[i].aim(column_heads +
                                                                    offset<std::byte>(i));
  }

  HWY_INLINE void fill(Acc value) {
    STREW_UNROLLED for (int i = 0; i < kVectors; ++i) lanes_[i] = L::all(value);
    weight_mass_ = 0;
  }

  template <class T>
  HWY_INLINE void load(const std::byte* row) {
    STREW_UNROLLED for (int i = 0; i < kVectors; ++i) {
      lanes_[i] = L::template load<T>(row + offset<T>(i));
    }
  }

  template <class T>
  HWY_INLINE void store(std::byte* row) const {
    STREW_UNROLLED for (int i = 0; i < kVectors; ++i) {
      L::template store<T>(lanes_[i], row + offset<T>(i));
    }
  }

  HWY_INLINE void combine(const FoldJob& job, const std::byte* row, std::int64_t entry) {
    Acc weight = 1;
    if constexpr (kIsWeighted<Rule>) {
      weight = strew::load<Acc>(job.weights + entry * std::int64_t{sizeof(Acc)});
      weight_mass_ += job.divisor == Divisor::kSqrtCount ? weight * weight : weight;
    }
    STREW_UNROLLED for (int i = 0; i < kVectors; ++i) {
      auto value = L::template load<In>(row + offset<In>(i));
      if constexpr (kIsWeighted<Rule>) value = L::multiply(value, L::all(weight));
      if constexpr (kHasHeads<Rule>) {
        value = L::multiply(
            value, heads_[i].of(job.weights + entry * job.heads * std::int64_t{sizeof(Acc)}));
      }
      lanes_[i] = L::combine(lanes_[i], value);
    }
  }

  /// Prefetches what combine() would read. An aligned strip begins on a line, or lies within one.
  HWY_INLINE void prefetch(const std::byte* row, bool is_aligned) const {
    constexpr int kVectorsPerLine = std::max<int>(kCacheLine / (kLanes * sizeof(In)), 1);
    STREW_UNROLLED for (int i = 0; i < kVectors; i += kVectorsPerLine) {
      __builtin_prefetch(row + offset<In>(i));
    }
    if (!is_aligned)
      __builtin_prefetch(row + (second_half_ + kHalf) * std::int64_t{sizeof(In)} - 1);
  }

  /// Puts the total of the earlier runs in front of this run.
  HWY_INLINE void join(const Strip& earlier) {
    STREW_UNROLLED for (int i = 0; i < kVectors; ++i) {
      lanes_[i] = L::join(earlier.lanes_[i], lanes_[i]);
    }
    if constexpr (kIsWeighted<Rule>) weight_mass_ += earlier.weight_mass_;
  }

  Acc weight_mass() const { return weight_mass_; }

  HWY_INLINE void divide(Acc divisor) {
    STREW_UNROLLED for (int i = 0; i < kVectors; ++i) {
      lanes_[i] = L::divide(lanes_[i], L::all(divisor));
    }
    if (divisor == 0) fill(0);
  }

 private:
  template <class T>
  HWY_INLINE std::int64_t offset(int vector) const {
    const std::int64_t column = vector * kLanes;
    return (vector == 0 || column < kHalf ? column : column - kHalf + second_half_) *
           std::int64_t{sizeof(T)};
  }

  std::int64_t second_half_;
  /// Every run of it begins from +0, which can only change the sign of a zero divisor.
  Acc weight_mass_ = 0;
  typename L::V lanes_[kVectors];  // NOLINT(modernize-avoid-c-arrays)
  HeadWeights<Rule, kLanes> heads_[kHasHeads<Rule> ? kVectors : 1] =
      {};  // NOLINT(modernize-avoid-c-arrays)
};

/// Divides a finished segment, or else notes the mass of its weights.
template <class Rule, int kHalf>
HWY_INLINE void settle_mass(const FoldJob& job, std::int64_t segment, Strip<Rule, kHalf>& strip) {
  using Acc = typename Rule::Acc;
  if (job.writes_partials) {
    if (kIsWeighted<Rule>) store(job.masses[segment], strip.weight_mass());
    return;
  }
  const auto count = static_cast<std::int32_t>(job.starts[segment + 1] - job.starts[segment]);
  Acc mass = kIsWeighted<Rule> ? strip.weight_mass() : static_cast<Acc>(count);
  if (job.masses.base) mass = load<Acc>(job.masses[segment]);
  strip.divide(job.divisor == Divisor::kSqrtCount ? std::sqrt(mass) : mass);
}

/// The start value of the `width` columns from `column` on, of one segment.
template <class Rule, int kHalf>
HWY_INLINE Strip<Rule, kHalf> start_strip(const FoldJob& job, std::int64_t segment,
                                          std::int64_t column, std::int64_t width) {
  using Out = typename Rule::Out;
  using Partial = typename Rule::Partial;
  constexpr std::int64_t kOut = sizeof(Out);
  Strip<Rule, kHalf> strip(width);
  if constexpr (kHasHeads<Rule>) strip.aim(job.column_heads + column);
  if (job.origin < Origin::kOutRow) {
    strip.fill(job.origin == Origin::kZero ? 0 : Rule::identity());
  } else if (!std::same_as<Partial, Out> && job.origin == Origin::kPartialRow) {
    strip.template load<Partial>(job.start[segment] + column * std::int64_t{sizeof(Partial)});
  } else {
    if (segment < prefetch_end(job.start, job.segments)) {
      prefetch_span<2 * kHalf * kOut>(job.start[segment + job.start.prefetch] + column * kOut,
                                      width * kOut);
    }
    strip.template load<Out>(job.start[segment] + column * kOut);
  }
  return strip;
}

/// Folds the rest of a segment into a strip that holds `folded` entries of its first run, and
/// writes the result.
template <class Rule, int kHalf>
HWY_INLINE void finish_strip(const FoldJob& job, std::int64_t segment, std::int64_t column,
                             Strip<Rule, kHalf> strip, std::int64_t folded, bool is_aligned) {
  using Out = typename Rule::Out;
  using Partial = typename Rule::Partial;
  constexpr std::int64_t kIn = sizeof(typename Rule::In);
  constexpr std::int64_t kOut = sizeof(Out);
  constexpr std::int64_t kPartial = sizeof(Partial);
  constexpr bool kPartialDiffers = !std::same_as<Partial, Out>;
  constexpr bool kRuns = kFoldOf<Rule>.folds_in_runs();

  const Rows source = {job.source.rows.base + column * kIn, job.source.rows.stride};
  const std::int64_t end = job.starts[segment + 1];
  const std::int64_t last_entry = std::int64_t{job.starts[job.segments]} - 1;
  std::int64_t entry = job.starts[segment] + folded;
  Strip<Rule, kHalf> earlier_runs = strip;
  for (bool is_first_run = true;; is_first_run = false) {
    const std::int64_t run_end =
        kRuns ? std::min(end, entry + kRunLength - (is_first_run ? folded : 0)) : end;
    if (job.source.prefetch == 0) {
      for (; entry < run_end; ++entry) strip.combine(job, source[job.source.ids[entry]], entry);
    }
    for (; entry < run_end; ++entry) {
      const std::int64_t later = std::min(entry + job.source.prefetch, last_entry);
      strip.prefetch(source[job.source.ids[later]], is_aligned);
      strip.combine(job, source[job.source.ids[entry]], entry);
    }
    if (!is_first_run) strip.join(earlier_runs);
    if (!kRuns || entry == end) break;
    earlier_runs = strip;
    strip.fill(Rule::identity());
  }

  if constexpr (std::floating_point<typename Rule::Acc> && Rule::kReduction != Reduction::kSub &&
                Rule::kReduction != Reduction::kMul && !kHasHeads<Rule>) {
    if (job.divisor != Divisor::kNone) settle_mass(job, segment, strip);
  }
  if (kPartialDiffers && job.writes_partials) {
    strip.template store<Partial>(job.out[segment] + column * kPartial);
  } else {
    strip.template store<Out>(job.out[segment] + column * kOut);
  }
}

/// In a narrow row each add must wait for the last. Two long segments side by side take hardly
/// longer than one. Returns false if `segment` and the next are not such a pair.
template <class Rule, int kHalf>
HWY_INLINE bool try_folding_pair(const FoldJob& job, std::int64_t segment) {
  constexpr std::int64_t kLeastLength = 24;
  if (job.source.prefetch > 0 || segment + 2 > job.segments) return false;
  const std::int64_t first = job.starts[segment];
  const std::int64_t second = job.starts[segment + 1];
  const std::int64_t common =
      std::min({second - first, job.starts[segment + 2] - second, kRunLength});
  if (common < kLeastLength) return false;

  auto one = start_strip<Rule, kHalf>(job, segment, 0, job.columns);
  auto other = start_strip<Rule, kHalf>(job, segment + 1, 0, job.columns);
  for (std::int64_t i = 0; i < common; ++i) {
    one.combine(job, job.source[first + i], first + i);
    other.combine(job, job.source[second + i], second + i);
  }
  finish_strip(job, segment, 0, one, common, true);
  finish_strip(job, segment + 1, 0, other, common, true);
  return true;
}

template <class Rule, int kLanes, class V>
HWY_INLINE auto join_lanes(V lanes) {
  if constexpr (kLanes == 1) {
    return hn::GetLane(lanes);
  } else {
    using Half = VectorLanes<Rule, kLanes / 2>;
    const typename Half::D d;
    return join_lanes<Rule, kLanes / 2>(
        Half::join(hn::LowerHalf(d, lanes), hn::UpperHalf(d, lanes)));
  }
}

/// A max or min may take the consecutive values of one column a vector at a time. Returns false if
/// the job is not of that kind.
template <class Rule>
HWY_INLINE bool try_folding_lengthwise(const FoldJob& job) {
  using In = typename Rule::In;
  using Acc = typename Rule::Acc;
  constexpr int kLanes = std::min(kMaxLanes<Rule>, 16);
  constexpr std::int64_t kItem = sizeof(In);
  using L = VectorLanes<Rule, kLanes>;
  const std::int64_t last_vector = std::int64_t{job.starts[job.segments]} - kLanes;
  if (job.source.ids != kConsecutive.data() || job.source.rows.stride != kItem ||
      last_vector < job.starts[0]) {
    return false;
  }
  const auto lane_numbers = hn::Iota(typename L::D(), 0);
  LookaheadFetcher lookahead(job.lookahead, job.segments);
  for (std::int64_t segment = 0; segment < job.segments; ++segment) {
    lookahead.step();
    auto best = L::all(job.origin < Origin::kOutRow ? Rule::identity()
                                                    : Rule::resume(load<In>(job.start[segment])));
    const std::int64_t end = job.starts[segment + 1];
    std::int64_t entry = job.starts[segment];
    for (; entry + kLanes < end; entry += kLanes) {
      best = L::join(best, L::template load<In>(job.source.rows.base + entry * kItem));
    }
    // The last vector stays within the job, and its lanes outside the segment do not count.
    const std::int64_t first = std::min(entry, last_vector);
    const auto outside =
        hn::Or(hn::Lt(lane_numbers, L::all(static_cast<Acc>(entry - first))),
               hn::Not(hn::Lt(lane_numbers, L::all(static_cast<Acc>(end - first)))));
    best = L::join(
        best,
        hn::IfThenElse(outside, best, L::template load<In>(job.source.rows.base + first * kItem)));
    store(job.out[segment], Rule::narrow(join_lanes<Rule, kLanes>(best)));
  }
  return true;
}

/// Eight vectors hide the latency of an add, and leave registers to spare on every target.
template <class Rule>
constexpr int kWidestHalf = 4 * kMaxLanes<Rule>;

template <class Rule, int kHalf = kWidestHalf<Rule>>
HWY_NOINLINE void fold_rows(const FoldJob& shared_job) {
  if constexpr (kHalf > 0) {
    if (shared_job.columns <= kHalf) return fold_rows<Rule, kHalf / 2>(shared_job);
  }
  // The compiler must assume that a store to a row changes the caller's job, but not a copy.
  const FoldJob job = shared_job;
  if constexpr (kHalf == 0 && kFoldOf<Rule>.selects()) {
    if (try_folding_lengthwise<Rule>(job)) return;
  }
  constexpr std::int64_t kIn = sizeof(typename Rule::In);
  constexpr std::int64_t kAlignment = std::min<std::int64_t>(kMostColumns<kHalf> * kIn, kCacheLine);
  const Rows& source = job.source.rows;
  const auto address = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(source.base));
  const bool is_aligned = (address | source.stride | job.columns * kIn) % kAlignment == 0;
  if (job.source.prefetch > 0)
    prefetch_first(job.source, {job.starts[0], job.starts[job.segments]},
                   std::min<std::int64_t>(job.columns, kMostColumns<kHalf>) * kIn);
  LookaheadFetcher lookahead(job.lookahead, job.segments);
  for (std::int64_t segment = 0; segment < job.segments; ++segment) {
    lookahead.step();
    if constexpr (kHalf <= 2 && !kHasHeads<Rule> && RealFloat<typename Rule::In> &&
                  kFoldOf<Rule>.join().reduction == Reduction::kAdd) {
      if (try_folding_pair<Rule, kHalf>(job, segment)) {
        lookahead.step();
        ++segment;
        continue;
      }
    }
    std::int64_t column = 0;
    do {
      std::int64_t width = job.columns - column;
      if constexpr (kHalf == kWidestHalf<Rule>) {
        // The last strip must not be left with less than a half.
        if (width > 2 * kHalf) width = width < 3 * kHalf ? kHalf : 2 * kHalf;
      }
      finish_strip(job, segment, column, start_strip<Rule, kHalf>(job, segment, column, width), 0,
                   is_aligned);
      column += width;
    } while (kHalf == kWidestHalf<Rule> && column < job.columns);
  }
}

}  // namespace
}  // namespace strew::cpu
HWY_AFTER_NAMESPACE();

namespace strew::cpu {

template <>
FoldRows Target<kThisIsa>::fold(Fold fold) {
  FoldRows kernel = nullptr;
  visit_rule<Reduction::kAdd, Reduction::kSub, Reduction::kMul, Reduction::kMax, Reduction::kMin,
             Reduction::kWeightedAdd, Reduction::kAddAsInt64, Reduction::kAddAsDouble,
             Reduction::kMulAsInt64>(fold, [&]<class Rule>(Rule) { kernel = &fold_rows<Rule>; });
  return kernel;
}

template <>
FoldRows Target<kThisIsa>::fold_heads(DType dtype) {
  return visit_real_float(
      dtype, []<class T>(std::type_identity<T>) -> FoldRows { return &fold_rows<SumByHead<T>>; });
}

}  // namespace strew::cpu
