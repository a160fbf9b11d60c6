// The operators, and what the tests need to know about each.
#pragma once

#include <strew/operators.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace strew::test {

enum class Operator : std::uint8_t {
  kScatterNd,
  kAdd,
  kSub,
  kMul,
  kMax,
  kMin,
  kUpdate,
  kScatterElements,
  kGatherNd,
  kGather,
  kGatherElements,
  kGatherDot,
  kSegmentSum,
  kSegmentMean,
  kSegmentProd,
  kSegmentMax,
  kSegmentMin,
  kSoftmax,
  kLogSumExp,
  kSparseSum,
  kSparseMean,
  kSparseSqrtn,
  kSparseMax,
  kSparseMin,
};

inline constexpr auto kAllOperators = [] {
  std::array<Operator, static_cast<int>(Operator::kSparseMin) + 1> all = {};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Operator>(i);
  return all;
}();

constexpr bool is_scatter(Operator op) { return op <= Operator::kScatterElements; }
/// Those that only copy, which gather_dot does not.
constexpr bool is_gather(Operator op) {
  return op >= Operator::kGatherNd && op <= Operator::kGatherElements;
}
/// Sparse or not.
constexpr bool is_segment(Operator op) { return op >= Operator::kSegmentSum; }
constexpr bool is_sparse(Operator op) { return op >= Operator::kSparseSum; }
/// Its indices are tuples of coordinates.
constexpr bool is_nd(Operator op) { return op <= Operator::kUpdate || op == Operator::kGatherNd; }
/// It has an index for each element.
constexpr bool is_elementwise(Operator op) {
  return op == Operator::kScatterElements || op == Operator::kGatherElements;
}
constexpr bool has_axis(Operator op) {
  return is_elementwise(op) || op == Operator::kGather || (is_segment(op) && !is_sparse(op));
}
constexpr bool takes_weights(Operator op) { return is_sparse(op) && op < Operator::kSparseMax; }

/// How contributions combine; kUpdate for a gather. `reduce` is that of scatter_elements.
Reduce reduction_of(Operator op, Reduce reduce);

constexpr bool has_positions(Reduce reduce) {
  return reduce == Reduce::kMax || reduce == Reduce::kMin;
}

/// Such as "scatter_nd_add".
std::string_view name(Operator op);

/// Whether the operator takes values of this dtype.
bool accepts(Operator op, DType dtype, Reduce reduce = Reduce::kAdd);

}  // namespace strew::test
