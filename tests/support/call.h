// One call of any operator, as data.
#pragma once

#include <strew/strew.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/array.h"

namespace strew::test {

enum class Operator : std::uint8_t {
  kScatterNd,
  kAdd,
  kSub,
  kMul,
  kMax,
  kMin,
  kUpdate,
  kGatherNd,
  kSegmentSum,
  kSegmentMean,
  kSegmentSqrtn,
};

inline constexpr std::array kAllOperators = {
    Operator::kScatterNd,  Operator::kAdd,         Operator::kSub,         Operator::kMul,
    Operator::kMax,        Operator::kMin,         Operator::kUpdate,      Operator::kGatherNd,
    Operator::kSegmentSum, Operator::kSegmentMean, Operator::kSegmentSqrtn};

constexpr bool is_scatter(Operator op) { return op <= Operator::kUpdate; }
constexpr bool is_segment(Operator op) { return op >= Operator::kSegmentSum; }

/// Such as "scatter_nd_add".
std::string_view name(Operator op);

/// Whether the operator takes values of this dtype.
bool accepts(Operator op, DType dtype);

/// An operator ignores the arguments that it does not have.
struct Call {
  Operator op = Operator::kAdd;
  std::optional<Array> data = std::nullopt;
  std::optional<Array> indices = std::nullopt;
  std::optional<Array> updates = std::nullopt;
  std::optional<Array> segment_ids = std::nullopt;
  std::optional<Array> weights = std::nullopt;
  std::optional<Array> out = std::nullopt;
  Dims shape = {};
  std::optional<std::int64_t> num_segments = std::nullopt;
  int batch_dims = 0;
  Bounds bounds = Bounds::kRaise;
  double fill = 0;
  bool use_locking = false;

  /// Those that are present. Several may share a block of memory.
  std::vector<Array> arrays() const;
};

/// Calls with default options.
Call scatter_call(Operator op, const Array& data, const Array& indices, const Array& updates);
Call segment_call(Operator op, const Array& data, const Array& indices, const Array& segment_ids);

/// The dtype, shape and strides of each array, a line each.
std::string to_string(const Call& call);

/// Gives the view that the library gets for an array, such as that of a copy on a GPU.
using Placement = std::function<View(const Array&)>;

/// Calls the library.
Tensor invoke(const Call& call, const Context& context = {}, const Placement& place = nullptr);

/// explain() of the call.
Plan plan_of(const Call& call, const Context& context = {});

}  // namespace strew::test
