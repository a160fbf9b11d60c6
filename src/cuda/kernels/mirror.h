// Flipping bits turns one fold into another, exactly. So kernels exist for sums, products and
// maxima alone, and for no signed integers but those that widen: under half as many to compile.
#pragma once

#include "core/rules.h"

namespace strew::cuda {

/// A fold that gives the bits of another, if `value_mask` is XORed into each contribution and
/// `total_mask` into the start value and the result. The masks of one element repeat to 64 bits.
struct Mirror {
  Fold fold;
  std::uint64_t value_mask = 0;
  std::uint64_t total_mask = 0;
};

constexpr Mirror mirror_of(Fold fold) {
  constexpr std::uint64_t kAll = ~std::uint64_t{0};
  const int bits = 8 * item_size(fold.dtype);
  const std::uint64_t signs = kAll / (kAll >> (64 - bits)) << (bits - 1);
  const bool is_float = is_real_float(fold.dtype);

  if (fold.reduction == Reduction::kSub) {
    // a - b is a + -b for floats, and ~(~a + b) for integers.
    return {{Reduction::kAdd, fold.dtype}, is_float ? signs : 0, is_float ? 0 : kAll};
  }
  if (fold.reduction != Reduction::kMax && fold.reduction != Reduction::kMin) return {fold};
  const std::uint64_t reversal = fold.reduction == Reduction::kMax ? 0 : is_float ? signs : kAll;
  const std::uint64_t mask = reversal ^ (is_signed_integer(fold.dtype) ? signs : 0);
  return {{Reduction::kMax, is_float ? fold.dtype : unsigned_of_size(bits / 8)}, mask, mask};
}

/// visit_rule for the folds that mirror_of returns.
template <Reduction... kReductions, class Visitor>
void visit_mirrored_rule(Fold fold, Visitor visit) {
  visit_rule<kReductions...>(fold, [&]<class Rule>(Rule rule) {
    if constexpr (mirror_of(kFoldOf<Rule>).fold == kFoldOf<Rule>) visit(rule);
  });
}

}  // namespace strew::cuda
