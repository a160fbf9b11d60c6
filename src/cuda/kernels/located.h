// The rule of a maximum that also knows where it was found.
#pragma once

#include "core/rules.h"
#include "cuda/kernels/groups.h"

namespace strew::cuda {

/// Of two equal values the earlier wins, so the order of joining cannot matter.
template <class Max>
struct Located {
  static constexpr Reduction kReduction = Reduction::kMax;
  using In = typename Max::In;
  using Out = typename Max::Out;
  using Rank = std::conditional_t<sizeof(In) < 4, std::int32_t, typename Max::Acc>;

  struct alignas(2 * sizeof(Rank)) Acc {
    Rank rank;
    Position after;  ///< One past the position in sorted order; 0 for the start value.
  };

  STREW_PORTABLE static Acc found(In value, Position position) {
    return {Max::rank(value), position + 1};
  }
  STREW_PORTABLE static Acc resume(Out start) { return {Max::rank(start), 0}; }
  STREW_PORTABLE static Out narrow(Acc total) {
    return Max::from_rank(static_cast<typename Max::Acc>(total.rank));
  }
  STREW_PORTABLE static Acc identity() { return {Max::identity(), ~Position{0}}; }
  STREW_PORTABLE static Acc join(Acc a, Acc b) {
    const bool wins = a.rank < b.rank || (a.rank == b.rank && b.after < a.after);
    return {wins ? b.rank : a.rank, wins ? b.after : a.after};
  }
};

template <class Rule>
inline constexpr bool kIsLocated = false;
template <class Max>
inline constexpr bool kIsLocated<Located<Max>> = true;

}  // namespace strew::cuda
