#include "support/operator.h"

#include "support/elements.h"

namespace strew::test {

Reduce reduction_of(Operator op, Reduce reduce) {
  using enum Operator;
  if (op == kScatterElements) return reduce;
  if (op == kUpdate || is_gather(op)) return Reduce::kUpdate;
  if (op == kSub) return Reduce::kSub;
  if (op == kMul || op == kSegmentProd) return Reduce::kMul;
  if (op == kMax || op == kSegmentMax || op == kSparseMax) return Reduce::kMax;
  if (op == kMin || op == kSegmentMin || op == kSparseMin) return Reduce::kMin;
  return Reduce::kAdd;
}

std::string_view name(Operator op) {
  constexpr std::array<std::string_view, kAllOperators.size()> kNames = {
      "scatter_nd",          "scatter_nd_add",
      "scatter_nd_sub",      "scatter_nd_mul",
      "scatter_nd_max",      "scatter_nd_min",
      "scatter_nd_update",   "scatter_elements",
      "gather_nd",           "gather",
      "gather_elements",     "gather_dot",
      "segment_sum",         "segment_mean",
      "segment_prod",        "segment_max",
      "segment_min",         "segment_softmax",
      "segment_logsumexp",   "sparse_segment_sum",
      "sparse_segment_mean", "sparse_segment_sqrtn",
      "sparse_segment_max",  "sparse_segment_min"};
  return kNames.at(static_cast<int>(op));
}

bool accepts(Operator op, DType dtype, Reduce reduce) {
  using enum Operator;
  if (op == kGatherDot || op == kSoftmax || op == kLogSumExp || op == kSparseSqrtn) {
    return kind_of(dtype) == Kind::kFloat;
  }
  reduce = reduction_of(op, reduce);
  if (reduce == Reduce::kSub) return dtype != DType::kBool;
  const bool is_real_only =
      op == kSegmentMean || op == kSparseMean || reduce == Reduce::kMul || has_positions(reduce);
  return !is_real_only || kind_of(dtype) != Kind::kComplex;
}

}  // namespace strew::test
