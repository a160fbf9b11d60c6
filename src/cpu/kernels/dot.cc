// DotJob: the partial sums of a pair of rows stay in registers.

#include "cpu/kernels/lanes.h"
#include "cpu/kernels/prefetch.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu {
namespace {

/// The first `count` of kLanes values, then zeros. It reads nothing past them.
template <class Rule, int kLanes>
HWY_INLINE auto load_first(const std::byte* address, std::int64_t count) {
  using L = VectorLanes<Rule, kLanes>;
  using In = typename Rule::In;
  const typename L::D d;
  if (count >= kLanes) return L::template load<In>(address);
  if constexpr (kLanes > 1) {
    constexpr int kHalf = kLanes / 2;
    if (count > kHalf) {
      return hn::Combine(d, load_first<Rule, kHalf>(address + kHalf * sizeof(In), count - kHalf),
                         VectorLanes<Rule, kHalf>::template load<In>(address));
    }
    if (count > 0) return hn::ZeroExtendVector(d, load_first<Rule, kHalf>(address, count));
  }
  return hn::Zero(d);
}

template <class Rule, int kLanes, class V>
HWY_INLINE void store_total(V partials, std::byte* address) {
  if constexpr (kLanes == 1) {
    VectorLanes<Rule, 1>::template store<typename Rule::Out>(partials, address);
  } else {
    const typename VectorLanes<Rule, kLanes / 2>::D half;
    store_total<Rule, kLanes / 2>(
        hn::Add(hn::LowerHalf(half, partials), hn::UpperHalf(half, partials)), address);
  }
}

/// A partial is never -0, so adding +0 leaves it as it is. Narrow rows therefore need only the
/// first kPartials, and a last vector can be filled up with zeros.
template <class Rule, int kPartials>
HWY_INLINE void multiply_head(const DotJob& job, const std::byte* left, const std::byte* right,
                              std::byte* out) {
  using In = typename Rule::In;
  using Acc = typename Rule::Acc;
  constexpr int kLanes = std::min(kPartials, kMaxLanes<Rule>);
  constexpr int kVectors = kPartials / kLanes;
  using L = VectorLanes<Rule, kLanes>;
  typename L::V partials[kVectors];  // NOLINT(modernize-avoid-c-arrays)
  const bool carries = kPartials == kDotPartials && job.partials != nullptr;
  STREW_UNROLLED for (int i = 0; i < kVectors; ++i) {
    partials[i] =
        carries ? L::template load<Acc>(job.partials + i * kLanes * sizeof(Acc)) : L::all(0);
  }

  std::int64_t column = 0;
  for (; column + kPartials <= job.width; column += kPartials) {
    STREW_UNROLLED for (int i = 0; i < kVectors; ++i) {
      const std::int64_t at = (column + std::int64_t{i} * kLanes) * std::int64_t{sizeof(In)};
      partials[i] = hn::Add(
          partials[i], hn::Mul(L::template load<In>(left + at), L::template load<In>(right + at)));
    }
  }
  if (column < job.width) {
    auto last = L::all(0);
    const std::int64_t whole = (job.width - column) / kLanes;
    if (const std::int64_t rest = job.width % kLanes; rest > 0) {
      const std::int64_t at = (job.width - rest) * std::int64_t{sizeof(In)};
      last = hn::Mul(load_first<Rule, kLanes>(left + at, rest),
                     load_first<Rule, kLanes>(right + at, rest));
    }
    STREW_UNROLLED for (int i = 0; i < kVectors; ++i) {
      const std::int64_t at = (column + std::int64_t{i} * kLanes) * std::int64_t{sizeof(In)};
      if (i == whole) partials[i] = hn::Add(partials[i], last);
      if (i >= whole) continue;
      partials[i] = hn::Add(
          partials[i], hn::Mul(L::template load<In>(left + at), L::template load<In>(right + at)));
    }
  }

  STREW_UNROLLED for (int i = 0; i < kVectors; ++i) {
    if (carries) L::template store<Acc>(partials[i], job.partials + i * kLanes * sizeof(Acc));
  }
  STREW_UNROLLED for (int half = kVectors / 2; half > 0; half /= 2) {
    STREW_UNROLLED for (int i = 0; i < half; ++i) {
      partials[i] = hn::Add(partials[i], partials[i + half]);
    }
  }
  store_total<Rule, kLanes>(partials[0], out);
}

template <class Rule, int kPartials = kDotPartials>
HWY_NOINLINE void multiply_rows(const DotJob& shared_job) {
  if constexpr (kPartials > 4) {
    if (shared_job.width <= kPartials / 2 && shared_job.partials == nullptr) {
      return multiply_rows<Rule, kPartials / 2>(shared_job);
    }
  }
  // The compiler must assume that a store to a row changes the caller's job, but not a copy.
  const DotJob job = shared_job;
  constexpr std::int64_t kItem = sizeof(typename Rule::In);
  const std::int64_t head_bytes = job.width * kItem;
  const std::int64_t bytes = std::min(job.heads * head_bytes, kMostPrefetchedBytes);
  const std::int64_t left_end = prefetch_end(job.left, job.entries);
  const std::int64_t right_end = prefetch_end(job.right, job.entries);
  prefetch_first(job.left, {0, job.entries}, bytes);
  prefetch_first(job.right, {0, job.entries}, bytes);
  LookaheadFetcher lookahead(job.lookahead, ceil_div(job.entries, 8));
  for (std::int64_t entry = 0; entry < job.entries; ++entry) {
    if (entry % 8 == 0) lookahead.step();
    if (entry < left_end) prefetch_span<INT_MAX>(job.left[entry + job.left.prefetch], bytes);
    if (entry < right_end) prefetch_span<INT_MAX>(job.right[entry + job.right.prefetch], bytes);
    const std::byte* const left = job.left[entry];
    const std::byte* const right = job.right[entry];
    std::byte* const out = job.out[entry];
    for (std::int64_t head = 0; head < job.heads; ++head) {
      multiply_head<Rule, kPartials>(job, left + head * head_bytes, right + head * head_bytes,
                                     out + head * kItem);
    }
  }
}

}  // namespace
}  // namespace strew::cpu
HWY_AFTER_NAMESPACE();

namespace strew::cpu {

template <>
DotRows Target<kThisIsa>::dot(DType dtype) {
  return visit_real_float(dtype, []<class T>(std::type_identity<T>) -> DotRows {
    return &multiply_rows<Arithmetic<Reduction::kAdd, T>>;
  });
}

}  // namespace strew::cpu
