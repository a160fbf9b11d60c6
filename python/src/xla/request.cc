#include "request.h"

namespace strew::python::xla {
namespace {

StrewOptions options_of(const Request& request) {
  const Settings& settings = request.settings;
  const auto family = static_cast<Family>(settings.family);
  StrewOptions options = {};
  options.size = sizeof options;
  options.bounds = static_cast<StrewBounds>(settings.bounds);
  (family == Family::kGatherNd ? options.batch_dims : options.axis) =
      static_cast<std::int32_t>(settings.axis);
  options.return_arg = request.return_arg ? 1 : 0;
  options.arg_out = request.positions;
  if (family == Family::kSparseSegmentReduce && request.inputs.size() == kMaxInputs) {
    options.weights = &request.inputs.back();
  }
  options.fill = settings.fill;
  return options;
}

/// Calls phase(run, query, the operator's own arguments...).
template <class Phase>
StrewStatus dispatch(const Request& request, Phase phase) {
  // The C API names an array that is missing.
  std::array<const StrewTensor*, kMaxInputs> in = {};
  for (std::size_t i = 0; i < request.inputs.size(); ++i) in.at(i) = &request.inputs[i];
  const auto reduce = static_cast<StrewReduce>(request.settings.reduce);
  const std::int64_t segments = request.settings.num_segments;
  switch (static_cast<Family>(request.settings.family)) {
    case Family::kScatterNd:
      return phase(strew_scatter_nd, strew_scatter_nd_query, in[0], in[1]);
    case Family::kScatterNdReduce:
      return phase(strew_scatter_nd_reduce, strew_scatter_nd_reduce_query, reduce, in[0], in[1],
                   in[2]);
    case Family::kScatterElements:
      return phase(strew_scatter_elements, strew_scatter_elements_query, reduce, in[0], in[1],
                   in[2]);
    case Family::kGatherNd:
      return phase(strew_gather_nd, strew_gather_nd_query, in[0], in[1]);
    case Family::kGather:
      return phase(strew_gather, strew_gather_query, in[0], in[1]);
    case Family::kGatherElements:
      return phase(strew_gather_elements, strew_gather_elements_query, in[0], in[1]);
    case Family::kGatherDot:
      return phase(strew_gather_dot, strew_gather_dot_query, in[0], in[1], in[2], in[3]);
    case Family::kSegmentReduce:
      return phase(strew_segment_reduce, strew_segment_reduce_query, reduce, in[0], in[1],
                   segments);
    case Family::kSparseSegmentReduce:
      return phase(strew_sparse_segment_reduce, strew_sparse_segment_reduce_query, reduce, in[0],
                   in[1], in[2], segments);
  }
  return STREW_INTERNAL_ERROR;
}

}  // namespace

StrewStatus query(const Request& request, StrewNeeds& needs) {
  const StrewOptions options = options_of(request);
  StrewContext context = {};
  context.size = sizeof context;
  context.workers = static_cast<std::int32_t>(request.settings.workers);
  needs.size = sizeof needs;
  return dispatch(request, [&](auto /*run*/, auto ask, auto... arguments) {
    return ask(arguments..., request.out, &options, &context, &needs);
  });
}

StrewStatus run(const Request& request, const StrewContext& context) {
  const StrewOptions options = options_of(request);
  return dispatch(request, [&](auto execute, auto /*query*/, auto... arguments) {
    return execute(arguments..., request.out, &options, &context);
  });
}

}  // namespace strew::python::xla
