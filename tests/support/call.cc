#include "support/call.h"

namespace strew::test {
namespace {

struct Argument {
  std::string_view name;
  std::optional<Array> Call::*array;
  std::optional<View> ReadyCall::*view;
};

constexpr std::array<Argument, 7> kArguments = {
    {{"data", &Call::data, &ReadyCall::data},
     {"indices", &Call::indices, &ReadyCall::indices},
     {"updates", &Call::updates, &ReadyCall::updates},
     {"segment_ids", &Call::segment_ids, &ReadyCall::segment_ids},
     {"weights", &Call::weights, &ReadyCall::weights},
     {"out", &Call::out, &ReadyCall::out},
     {"arg_out", &Call::arg_out, &ReadyCall::arg_out}}};

Indices either(const std::optional<Groups>& groups, const std::optional<View>& array) {
  return groups ? Indices(*groups) : Indices(ConstView(array.value()));
}

}  // namespace

Groups make_groups(const ConstView& array, const Grouped& grouped, const Context& context) {
  if (grouped.form == Form::kOffsets) return Groups::from_offsets(array, context);
  if (grouped.form == Form::kIds) return Groups(array, grouped.options, context);
  return Groups::from_coords(array, grouped.shape, grouped.options, context);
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

Call segment_call(Operator op, const Array& data, const Array& segment_ids) {
  return {.op = op, .data = data, .segment_ids = segment_ids};
}

Call sparse_call(Operator op, const Array& data, const Array& indices, const Array& segment_ids) {
  return {.op = op, .data = data, .indices = indices, .segment_ids = segment_ids};
}

std::string to_string(const Call& call) {
  std::string text(name(call.op));
  if (has_axis(call.op)) text += " along axis " + std::to_string(call.axis);
  for (const Argument& argument : kArguments) {
    if (const auto& array = call.*argument.array) {
      text += "\n  " + std::string(argument.name) + ": " + std::string(name(array->dtype())) +
              to_string(array->shape()) + ", strides " + to_string(array->strides());
    }
  }
  return text;
}

ReadyCall::ReadyCall(const Call& call, const Context& grouping, const Placement& place)
    : call_(call) {
  for (const Argument& argument : kArguments) {
    if (const auto& array = call.*argument.array) {
      this->*argument.view = place ? place(*array) : View(*array);
    }
  }
  if (call.grouped_indices) index_groups = make_groups(*indices, call.grouped_indices, grouping);
  if (call.grouped_ids) id_groups = make_groups(*segment_ids, call.grouped_ids, grouping);
}

Result ReadyCall::invoke(const Context& context) const {
  std::optional<Tensor> positions;
  Tensor values = call_operator(call_.return_arg ? &positions : nullptr, context);
  return {std::move(values), std::move(positions)};
}

Tensor ReadyCall::call_operator(std::optional<Tensor>* positions, const Context& context) const {
  const Bounds bounds = call_.bounds;
  const auto index = [&] { return either(index_groups, indices); };
  const auto ids = [&] { return either(id_groups, segment_ids); };
  const auto scatter = [&](auto function) {
    return function(data.value(), index(), updates.value(),
                    {out, bounds, call_.use_locking, positions, arg_out}, context);
  };
  const auto gather_along = [&](auto function) {
    return function(data.value(), index(), {call_.axis, out, bounds, call_.fill}, context);
  };
  const auto segment = [&](auto function) {
    return function(data.value(), ids(),
                    {call_.num_segments, call_.axis, out, bounds, call_.fill, positions, arg_out},
                    context);
  };
  const auto sparse = [&](auto function) {
    return function(data.value(), index(), ids(),
                    {call_.num_segments, weights, out, bounds, call_.fill, positions, arg_out},
                    context);
  };
  switch (call_.op) {
    case Operator::kScatterNd:
      return out ? scatter_nd_into(*out, index(), updates.value(), bounds, context)
                 : scatter_nd(index(), updates.value(), call_.shape, bounds, context);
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
    case Operator::kScatterElements:
      return scatter_elements(data.value(), index(), updates.value(),
                              {call_.axis, call_.reduce, out, bounds, positions, arg_out}, context);
    case Operator::kGatherNd:
      return gather_nd(data.value(), index(), {call_.batch_dims, out, bounds, call_.fill}, context);
    case Operator::kGather:
      return gather_along(gather);
    case Operator::kGatherElements:
      return gather_along(gather_elements);
    case Operator::kGatherDot:
      return gather_dot(data.value(), index(), updates.value(), ids(), {out, bounds}, context);
    case Operator::kSegmentSum:
      return segment(segment_sum);
    case Operator::kSegmentMean:
      return segment(segment_mean);
    case Operator::kSegmentProd:
      return segment(segment_prod);
    case Operator::kSegmentMax:
      return segment(segment_max);
    case Operator::kSegmentMin:
      return segment(segment_min);
    case Operator::kSoftmax:
      return segment(segment_softmax);
    case Operator::kLogSumExp:
      return segment(segment_logsumexp);
    case Operator::kSparseSum:
      return sparse(sparse_segment_sum);
    case Operator::kSparseMean:
      return sparse(sparse_segment_mean);
    case Operator::kSparseSqrtn:
      return sparse(sparse_segment_sqrtn);
    case Operator::kSparseMax:
      return sparse(sparse_segment_max);
    default:
      return sparse(sparse_segment_min);
  }
}

Result invoke(const Call& call, const Context& context, const Placement& place) {
  Context grouping = context;
  grouping.scratch = nullptr;
  return ReadyCall(call, grouping, place).invoke(context);
}

Plan plan_of(const Call& call, const Context& context) {
  return explain([&](const Context& planning) { invoke(call, planning); }, context);
}

}  // namespace strew::test
