#include "support/call.h"

#include "support/elements.h"

namespace strew::test {
namespace {

struct Argument {
  std::string_view name;
  std::optional<Array> Call::*array;
};

constexpr std::array<Argument, 6> kArguments = {{{"data", &Call::data},
                                                 {"indices", &Call::indices},
                                                 {"updates", &Call::updates},
                                                 {"segment_ids", &Call::segment_ids},
                                                 {"weights", &Call::weights},
                                                 {"out", &Call::out}}};

}  // namespace

std::string_view name(Operator op) {
  constexpr std::array kNames = {"scatter_nd",          "scatter_nd_add",      "scatter_nd_sub",
                                 "scatter_nd_mul",      "scatter_nd_max",      "scatter_nd_min",
                                 "scatter_nd_update",   "gather_nd",           "sparse_segment_sum",
                                 "sparse_segment_mean", "sparse_segment_sqrtn"};
  return kNames.at(static_cast<int>(op));
}

bool accepts(Operator op, DType dtype) {
  switch (op) {
    case Operator::kSub:
      return dtype != DType::kBool;
    case Operator::kMul:
    case Operator::kMax:
    case Operator::kMin:
    case Operator::kSegmentMean:
      return kind_of(dtype) != Kind::kComplex;
    case Operator::kSegmentSqrtn:
      return kind_of(dtype) == Kind::kFloat;
    default:
      return true;
  }
}

std::vector<Array> Call::arrays() const {
  std::vector<Array> present;
  for (const Argument& argument : kArguments) {
    if (const auto& array = this->*argument.array) present.push_back(*array);
  }
  return present;
}

Call scatter_call(Operator op, const Array& data, const Array& indices, const Array& updates) {
  return {.op = op, .data = data, .indices = indices, .updates = updates, .shape = data.shape()};
}

Call segment_call(Operator op, const Array& data, const Array& indices, const Array& segment_ids) {
  return {.op = op, .data = data, .indices = indices, .segment_ids = segment_ids};
}

std::string to_string(const Call& call) {
  std::string text(name(call.op));
  for (const Argument& argument : kArguments) {
    if (const auto& array = call.*argument.array) {
      text += "\n  " + std::string(argument.name) + ": " + std::string(name(array->dtype())) +
              to_string(array->shape()) + ", strides " + to_string(array->strides());
    }
  }
  return text;
}

Tensor invoke(const Call& call, const Context& context, const Placement& place) {
  const auto view = [&](const std::optional<Array>& array) -> std::optional<View> {
    if (!array) return std::nullopt;
    return place ? place(*array) : View(*array);
  };
  const View indices = view(call.indices).value();
  const auto scatter = [&](auto function) {
    return function(view(call.data).value(), indices, view(call.updates).value(),
                    {view(call.out), call.bounds, call.use_locking}, context);
  };
  const auto segment = [&](auto function) {
    return function(view(call.data).value(), indices, view(call.segment_ids).value(),
                    {call.num_segments, view(call.weights), view(call.out), call.bounds}, context);
  };
  switch (call.op) {
    case Operator::kScatterNd:
      return scatter_nd(indices, view(call.updates).value(), call.shape, call.bounds, context);
    case Operator::kAdd:
      return scatter(scatter_nd_add);
    case Operator::kSub:
      return scatter(scatter_nd_sub);
    case Operator::kMul:
      return scatter(scatter_nd_mul);
    case Operator::kMax:
      return scatter(scatter_nd_max);
    case Operator::kMin:
      return scatter(scatter_nd_min);
    case Operator::kUpdate:
      return scatter(scatter_nd_update);
    case Operator::kGatherNd:
      return gather_nd(view(call.data).value(), indices,
                       {call.batch_dims, view(call.out), call.bounds, call.fill}, context);
    case Operator::kSegmentSum:
      return segment(sparse_segment_sum);
    case Operator::kSegmentMean:
      return segment(sparse_segment_mean);
    default:
      return segment(sparse_segment_sqrtn);
  }
}

Plan plan_of(const Call& call, const Context& context) {
  return explain([&](const Context& planning) { invoke(call, planning); }, context);
}

}  // namespace strew::test
