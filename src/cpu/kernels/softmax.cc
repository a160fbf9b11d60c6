// SoftmaxKernels. The loops over core/exponential.h are written for the compiler to vectorise.

#include "core/exponential.h"
#include "cpu/kernels/lanes.h"
#include "cpu/kernels/prefetch.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu {
namespace {

template <class T>
using Sum = Arithmetic<Reduction::kAdd, T>;
template <class T>
using AccOf = typename Sum<T>::Acc;

/// Halves are converted this many at a time.
constexpr std::int64_t kChunk = 256;

template <class T, class To, class From>
HWY_INLINE void convert(std::byte* to, const std::byte* from, std::int64_t count) {
  constexpr int kLanes = kMaxLanes<Sum<T>>;
  using Many = Lanes<Sum<T>, kLanes>;
  using One = Lanes<Sum<T>, 1>;
  std::int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    Many::template store<To>(Many::template load<From>(from + i * sizeof(From)),
                             to + i * sizeof(To));
  }
  for (; i < count; ++i) {
    One::template store<To>(One::template load<From>(from + i * sizeof(From)), to + i * sizeof(To));
  }
}

template <class Acc, Acc (*kStep)(Acc, Acc)>
HWY_NOINLINE void map_accumulators(std::byte* out, const std::byte* first, const std::byte* second,
                                   std::int64_t count) {
  constexpr std::int64_t kItem = sizeof(Acc);
  constexpr std::int64_t kGroupBytes = 4 * kCacheLine;
  const auto map_bytes = [&](std::int64_t begin, std::int64_t length) HWY_ATTR
      __attribute__((always_inline)) {
    STREW_INDEPENDENT for (std::int64_t i = 0; i < length; ++i) {
      const std::int64_t at = begin + i * kItem;
      store(out + at, kStep(load<Acc>(first + at), load<Acc>(second + at)));
    }
  };
  std::int64_t done = 0;
  for (; done + kGroupBytes <= count * kItem; done += kGroupBytes) {
    // The steps compute for so long that the hardware's prefetcher falls behind.
    for (std::int64_t line = done; line < done + kGroupBytes; line += kCacheLine) {
      prefetch_ahead(first + line);
      prefetch_ahead(out + line);
    }
    map_bytes(done, kGroupBytes / kItem);
  }
  map_bytes(done, count - done / kItem);
}

/// Each of the three types is T or its accumulator.
template <class T, class Out, class First, class Second, AccOf<T> (*kStep)(AccOf<T>, AccOf<T>)>
void map(std::byte* out, const std::byte* first, const std::byte* second, std::int64_t count) {
  using Acc = AccOf<T>;
  if constexpr (!Half<T>) {
    map_accumulators<Acc, kStep>(out, first, second, count);
  } else {
    alignas(64) std::array<std::array<std::byte, kChunk * sizeof(Acc)>, 3> wide;
    for (std::int64_t done = 0; done < count; done += kChunk) {
      const std::int64_t length = std::min(kChunk, count - done);
      const std::byte* a = first + done * sizeof(First);
      const std::byte* b = second + done * sizeof(Second);
      std::byte* const results = out + done * sizeof(Out);
      if constexpr (Half<First>)
        convert<T, Acc, T>(wide[0].data(), std::exchange(a, wide[0].data()), length);
      if constexpr (Half<Second>)
        convert<T, Acc, T>(wide[1].data(), std::exchange(b, wide[1].data()), length);
      map_accumulators<Acc, kStep>(Half<Out> ? wide[2].data() : results, a, b, length);
      if constexpr (Half<Out>) convert<T, T, Acc>(results, wide[2].data(), length);
    }
  }
}

template <class T, class Acc = AccOf<T>>
constexpr SoftmaxKernels kSteps = {&map<T, Acc, T, T, softmax_term<Acc>>,
                                   &map<T, T, Acc, Acc, softmax_share<Acc>>,
                                   &map<T, T, T, Acc, log_sum_exp<Acc>>};

}  // namespace
}  // namespace strew::cpu
HWY_AFTER_NAMESPACE();

namespace strew::cpu {

template <>
const SoftmaxKernels& Target<kThisIsa>::softmax(DType dtype) {
  return *visit_real_float(dtype, []<class T>(std::type_identity<T>) { return &kSteps<T>; });
}

}  // namespace strew::cpu
