// Each operator's arguments in the C++ API's terms, and its two C functions.

#include "c_api/call.h"

namespace strew::c_api {
namespace {

using Array = const StrewTensor*;

/// Something for each StrewReduce, or nothing where a family of operators lacks it.
template <class Entry>
struct ByReduce {
  Entry update = {}, sum = {}, sub = {}, prod = {}, max = {}, min = {};
  Entry mean = {}, sqrtn = {}, softmax = {}, logsumexp = {};

  constexpr std::array<Entry, STREW_REDUCE_LOGSUMEXP + 1> table() const {
    return {update, sum, sub, prod, max, min, mean, sqrtn, softmax, logsumexp};
  }
};

template <class Table>
auto choose(const Table& table, StrewReduce reduce, const Call& call) {
  if (reduce < 0 || reduce >= std::ssize(table) || !table[reduce]) {
    refuse(call.label("reduce"), " is ", reduce, ", which this operator does not have");
  }
  return table[reduce];
}

constexpr bool selects(StrewReduce reduce) {
  return reduce == STREW_REDUCE_MAX || reduce == STREW_REDUCE_MIN;
}

Tensor call_scatter_nd(const Call& call, Array indices, Array updates) {
  call.takes(0);
  return scatter_nd_into(call.required_out(), call.indices("indices", indices),
                         call.values("updates", updates), call.bounds, call.context);
}

Tensor call_scatter_nd_reduce(const Call& call, StrewReduce reduce, Array data, Array indices,
                              Array updates) {
  static constexpr auto kOperators =
      ByReduce<decltype(&scatter_nd_add)>{.update = scatter_nd_update,
                                          .sum = scatter_nd_add,
                                          .sub = scatter_nd_sub,
                                          .prod = scatter_nd_mul,
                                          .max = scatter_nd_max,
                                          .min = scatter_nd_min}
          .table();
  call.takes(kUseLocking | kPositions);
  return choose(kOperators, reduce, call)(
      call.values("data", data), call.indices("indices", indices), call.values("updates", updates),
      {call.out(), call.bounds, call.options.use_locking != 0, call.return_arg(), call.arg_out()},
      call.context);
}

Tensor call_scatter_elements(const Call& call, StrewReduce reduce, Array data, Array indices,
                             Array updates) {
  static constexpr auto kReductions = ByReduce<std::optional<Reduce>>{.update = Reduce::kUpdate,
                                                                      .sum = Reduce::kAdd,
                                                                      .sub = Reduce::kSub,
                                                                      .prod = Reduce::kMul,
                                                                      .max = Reduce::kMax,
                                                                      .min = Reduce::kMin}
                                          .table();
  call.takes(kAxis | kPositions);
  return scatter_elements(call.values("data", data), call.indices("indices", indices),
                          call.values("updates", updates),
                          {call.options.axis, *choose(kReductions, reduce, call), call.out(),
                           call.bounds, call.return_arg(), call.arg_out()},
                          call.context);
}

Tensor call_gather_nd(const Call& call, Array data, Array indices) {
  call.takes(kBatchDims | kFill);
  return gather_nd(call.values("data", data), call.indices("indices", indices),
                   {call.options.batch_dims, call.out(), call.bounds, call.fill()}, call.context);
}

template <auto kGather>
Tensor call_gather_on_axis(const Call& call, Array data, Array indices) {
  call.takes(kAxis | kFill);
  return kGather(call.values("data", data), call.indices("indices", indices),
                 {call.options.axis, call.out(), call.bounds, call.fill()}, call.context);
}

Tensor call_gather_dot(const Call& call, Array a, Array a_indices, Array b, Array b_indices) {
  call.takes(0);
  return gather_dot(call.values("a", a), call.indices("a_indices", a_indices), call.values("b", b),
                    call.indices("b_indices", b_indices), {call.out(), call.bounds}, call.context);
}

Tensor call_segment_reduce(const Call& call, StrewReduce reduce, Array data, Array segment_ids,
                           std::int64_t num_segments) {
  static constexpr auto kOperators =
      ByReduce<decltype(&segment_sum)>{.sum = segment_sum,
                                       .prod = segment_prod,
                                       .max = segment_max,
                                       .min = segment_min,
                                       .mean = segment_mean,
                                       .softmax = segment_softmax,
                                       .logsumexp = segment_logsumexp}
          .table();
  call.takes(selects(reduce) ? kAxis | kPositions | kFill : kAxis | kPositions);
  return choose(kOperators, reduce, call)(call.values("data", data),
                                          call.indices("segment_ids", segment_ids),
                                          {num_segments, call.options.axis, call.out(), call.bounds,
                                           call.fill(), call.return_arg(), call.arg_out()},
                                          call.context);
}

Tensor call_sparse_segment_reduce(const Call& call, StrewReduce reduce, Array data, Array indices,
                                  Array segment_ids, std::int64_t num_segments) {
  static constexpr auto kOperators =
      ByReduce<decltype(&sparse_segment_sum)>{.sum = sparse_segment_sum,
                                              .max = sparse_segment_max,
                                              .min = sparse_segment_min,
                                              .mean = sparse_segment_mean,
                                              .sqrtn = sparse_segment_sqrtn}
          .table();
  call.takes(selects(reduce) ? kWeights | kPositions | kFill : kWeights | kPositions);
  return choose(kOperators, reduce, call)(call.values("data", data),
                                          call.indices("indices", indices),
                                          call.indices("segment_ids", segment_ids),
                                          {num_segments, call.weights(), call.out(), call.bounds,
                                           call.fill(), call.return_arg(), call.arg_out()},
                                          call.context);
}

}  // namespace

extern "C" {

StrewStatus strew_scatter_nd(Array indices, Array updates, Array out, const StrewOptions* options,
                             const StrewContext* context) {
  return run<call_scatter_nd>({__func__, out, options, context}, indices, updates);
}

StrewStatus strew_scatter_nd_query(Array indices, Array updates, Array out,
                                   const StrewOptions* options, const StrewContext* context,
                                   StrewNeeds* needs) {
  return query<call_scatter_nd>({__func__, out, options, context}, needs, indices, updates);
}

StrewStatus strew_scatter_nd_reduce(StrewReduce reduce, Array data, Array indices, Array updates,
                                    Array out, const StrewOptions* options,
                                    const StrewContext* context) {
  return run<call_scatter_nd_reduce>({__func__, out, options, context}, reduce, data, indices,
                                     updates);
}

StrewStatus strew_scatter_nd_reduce_query(StrewReduce reduce, Array data, Array indices,
                                          Array updates, Array out, const StrewOptions* options,
                                          const StrewContext* context, StrewNeeds* needs) {
  return query<call_scatter_nd_reduce>({__func__, out, options, context}, needs, reduce, data,
                                       indices, updates);
}

StrewStatus strew_scatter_elements(StrewReduce reduce, Array data, Array indices, Array updates,
                                   Array out, const StrewOptions* options,
                                   const StrewContext* context) {
  return run<call_scatter_elements>({__func__, out, options, context}, reduce, data, indices,
                                    updates);
}

StrewStatus strew_scatter_elements_query(StrewReduce reduce, Array data, Array indices,
                                         Array updates, Array out, const StrewOptions* options,
                                         const StrewContext* context, StrewNeeds* needs) {
  return query<call_scatter_elements>({__func__, out, options, context}, needs, reduce, data,
                                      indices, updates);
}

StrewStatus strew_gather_nd(Array data, Array indices, Array out, const StrewOptions* options,
                            const StrewContext* context) {
  return run<call_gather_nd>({__func__, out, options, context}, data, indices);
}

StrewStatus strew_gather_nd_query(Array data, Array indices, Array out, const StrewOptions* options,
                                  const StrewContext* context, StrewNeeds* needs) {
  return query<call_gather_nd>({__func__, out, options, context}, needs, data, indices);
}

StrewStatus strew_gather(Array data, Array indices, Array out, const StrewOptions* options,
                         const StrewContext* context) {
  return run<call_gather_on_axis<gather>>({__func__, out, options, context}, data, indices);
}

StrewStatus strew_gather_query(Array data, Array indices, Array out, const StrewOptions* options,
                               const StrewContext* context, StrewNeeds* needs) {
  return query<call_gather_on_axis<gather>>({__func__, out, options, context}, needs, data,
                                            indices);
}

StrewStatus strew_gather_elements(Array data, Array indices, Array out, const StrewOptions* options,
                                  const StrewContext* context) {
  return run<call_gather_on_axis<gather_elements>>({__func__, out, options, context}, data,
                                                   indices);
}

StrewStatus strew_gather_elements_query(Array data, Array indices, Array out,
                                        const StrewOptions* options, const StrewContext* context,
                                        StrewNeeds* needs) {
  return query<call_gather_on_axis<gather_elements>>({__func__, out, options, context}, needs, data,
                                                     indices);
}

StrewStatus strew_gather_dot(Array a, Array a_indices, Array b, Array b_indices, Array out,
                             const StrewOptions* options, const StrewContext* context) {
  return run<call_gather_dot>({__func__, out, options, context}, a, a_indices, b, b_indices);
}

StrewStatus strew_gather_dot_query(Array a, Array a_indices, Array b, Array b_indices, Array out,
                                   const StrewOptions* options, const StrewContext* context,
                                   StrewNeeds* needs) {
  return query<call_gather_dot>({__func__, out, options, context}, needs, a, a_indices, b,
                                b_indices);
}

StrewStatus strew_segment_reduce(StrewReduce reduce, Array data, Array segment_ids,
                                 int64_t num_segments, Array out, const StrewOptions* options,
                                 const StrewContext* context) {
  return run<call_segment_reduce>({__func__, out, options, context}, reduce, data, segment_ids,
                                  num_segments);
}

StrewStatus strew_segment_reduce_query(StrewReduce reduce, Array data, Array segment_ids,
                                       int64_t num_segments, Array out, const StrewOptions* options,
                                       const StrewContext* context, StrewNeeds* needs) {
  return query<call_segment_reduce>({__func__, out, options, context}, needs, reduce, data,
                                    segment_ids, num_segments);
}

StrewStatus strew_sparse_segment_reduce(StrewReduce reduce, Array data, Array indices,
                                        Array segment_ids, int64_t num_segments, Array out,
                                        const StrewOptions* options, const StrewContext* context) {
  return run<call_sparse_segment_reduce>({__func__, out, options, context}, reduce, data, indices,
                                         segment_ids, num_segments);
}

StrewStatus strew_sparse_segment_reduce_query(StrewReduce reduce, Array data, Array indices,
                                              Array segment_ids, int64_t num_segments, Array out,
                                              const StrewOptions* options,
                                              const StrewContext* context, StrewNeeds* needs) {
  return query<call_sparse_segment_reduce>({__func__, out, options, context}, needs, reduce, data,
                                           indices, segment_ids, num_segments);
}

}  // extern "C"
}  // namespace strew::c_api
