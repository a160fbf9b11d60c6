#include "c_api/c_call.h"

#include <algorithm>

#include "support/elements.h"

namespace strew::test {
namespace {

StrewReduce reduce_of(const Call& call) {
  switch (call.op) {
    case Operator::kSegmentMean:
    case Operator::kSparseMean:
      return STREW_REDUCE_MEAN;
    case Operator::kSparseSqrtn:
      return STREW_REDUCE_SQRTN;
    case Operator::kSoftmax:
      return STREW_REDUCE_SOFTMAX;
    case Operator::kLogSumExp:
      return STREW_REDUCE_LOGSUMEXP;
    default:
      constexpr std::array kCodes = {STREW_REDUCE_UPDATE, STREW_REDUCE_SUM, STREW_REDUCE_SUB,
                                     STREW_REDUCE_PROD,   STREW_REDUCE_MAX, STREW_REDUCE_MIN};
      return kCodes.at(static_cast<int>(call.reduction()));
  }
}

StrewBounds to_c(Bounds bounds) {
  if (bounds == Bounds::kRaise) return STREW_BOUNDS_RAISE;
  return bounds == Bounds::kWrap ? STREW_BOUNDS_WRAP : STREW_BOUNDS_DROP;
}

std::optional<CTensor> described(const std::optional<Array>& array) {
  if (!array) return std::nullopt;
  return std::optional<CTensor>(std::in_place, *array);
}

const StrewTensor* pointer(const std::optional<CTensor>& tensor) {
  return tensor ? &*tensor : nullptr;
}

}  // namespace

StrewDType to_c(DType dtype) {
  constexpr std::array<std::uint8_t, 5> kCodeOfKind = {
      STREW_DTYPE_BOOL, STREW_DTYPE_INT, STREW_DTYPE_UINT, STREW_DTYPE_FLOAT, STREW_DTYPE_COMPLEX};
  if (dtype == DType::kBFloat16) return {STREW_DTYPE_BFLOAT, 16, 1};
  return {kCodeOfKind.at(static_cast<int>(kind_of(dtype))),
          static_cast<std::uint8_t>(item_size(dtype) * 8), 1};
}

DType dtype_of(StrewDType dtype) {
  for (const DType each : kAllDTypes) {
    const auto [code, bits, lanes] = to_c(each);
    if (code == dtype.code && bits == dtype.bits && lanes == dtype.lanes) return each;
  }
  throw std::logic_error("no such dtype");
}

CTensor::CTensor(const ConstView& view) : StrewTensor{}, sizes(view.shape()) {
  for (const std::int64_t stride : view.strides())
    steps.push_back(stride / item_size(view.dtype()));
  const bool is_row_major = view.strides() == contiguous_strides(view.dtype(), sizes);
  byte_offset = view.size() % 3 == 0 ? 5 : 0;
  data = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(view.data()) - byte_offset);
  device = {STREW_DEVICE_CPU, 0};
  ndim = view.rank();
  dtype = to_c(view.dtype());
  shape = sizes.begin();
  strides = is_row_major && view.size() % 2 == 0 ? nullptr : steps.begin();
}

CGroups make_c_groups(const ConstView& array, const Grouped& grouped, StrewStatus& status,
                      const StrewContext* context) {
  const CTensor tensor(array);
  const StrewGroupsOptions options = {sizeof options, to_c(grouped.options.bounds),
                                      grouped.options.compact};
  StrewGroups* groups = nullptr;
  if (grouped.form == Form::kOffsets) {
    status = strew_groups_from_offsets(&tensor, context, &groups);
  } else if (grouped.form == Form::kIds) {
    status = strew_groups_create(&tensor, grouped.options.num_segments.value(), &options, context,
                                 &groups);
  } else {
    status = strew_groups_from_coords(&tensor, grouped.shape.size(), grouped.shape.begin(),
                                      &options, context, &groups);
  }
  return {groups, strew_groups_destroy};
}

Call build_for_c(Case recipe) {
  Layouts& all = recipe.layouts;
  for (Layout* layout : {&all.data, &all.indices, &all.updates, &all.segment_ids, &all.weights,
                         &all.out, &all.arg_out}) {
    if (*layout == Layout::kOddStrides) *layout = Layout::kUnaligned;
  }
  if (recipe.destination == Destination::kFresh) recipe.destination = Destination::kOut;
  if (recipe.positions != Positions::kNone) recipe.positions = Positions::kArgOut;
  recipe.gives_num_segments = true;
  return build(recipe);
}

CCall::CCall(const Call& call, const StrewContext* grouping)
    : op(call.op),
      reduce(reduce_of(call)),
      num_segments(call.num_segments.value_or(0)),
      data(described(call.data)),
      indices(described(call.indices)),
      updates(described(call.updates)),
      segment_ids(described(call.segment_ids)),
      weights(described(call.weights)),
      out(described(call.out)),
      arg_out(described(call.arg_out)) {
  options.size = sizeof options;
  options.bounds = to_c(call.bounds);
  options.axis = call.axis;
  options.batch_dims = call.batch_dims;
  options.use_locking = call.use_locking && is_scatter(op) && is_nd(op) && call.data;
  options.arg_out = pointer(arg_out);
  options.weights = pointer(weights);
  if (is_gather(op) || (is_segment(op) && has_positions(call.reduction()))) {
    options.fill.real = call.fill;
  }
  if (call.grouped_indices) {
    index_groups = make_c_groups(*call.indices, call.grouped_indices, grouping_status, grouping);
  }
  if (call.grouped_ids && grouping_status == STREW_OK) {
    id_groups = make_c_groups(*call.segment_ids, call.grouped_ids, grouping_status, grouping);
  }
}

std::vector<CTensor*> CCall::tensors() {
  std::vector<CTensor*> present;
  for (auto* tensor : {&data, &indices, &updates, &segment_ids, &weights, &out, &arg_out}) {
    if (*tensor) present.push_back(&**tensor);
  }
  return present;
}

template <class... Needs>
StrewStatus CCall::dispatch(const StrewContext* context, Needs... needs) const {
  const auto call = [&](auto run, auto query, auto... inputs) {
    return std::get<sizeof...(Needs)>(std::pair(run, query))(inputs..., pointer(out), &options,
                                                             context, needs...);
  };
  const StrewTensor* table = pointer(data);
  const StrewTensor* values = pointer(updates);
  const auto* index = index_groups ? strew_groups_as_indices(index_groups.get()) : pointer(indices);
  const auto* ids = id_groups ? strew_groups_as_indices(id_groups.get()) : pointer(segment_ids);
  switch (op) {
    case Operator::kScatterNd:
      return call(strew_scatter_nd, strew_scatter_nd_query, index, values);
    case Operator::kScatterElements:
      return call(strew_scatter_elements, strew_scatter_elements_query, reduce, table, index,
                  values);
    case Operator::kGatherNd:
      return call(strew_gather_nd, strew_gather_nd_query, table, index);
    case Operator::kGather:
      return call(strew_gather, strew_gather_query, table, index);
    case Operator::kGatherElements:
      return call(strew_gather_elements, strew_gather_elements_query, table, index);
    case Operator::kGatherDot:
      return call(strew_gather_dot, strew_gather_dot_query, table, index, values, ids);
    default:
      break;
  }
  if (is_scatter(op)) {
    return call(strew_scatter_nd_reduce, strew_scatter_nd_reduce_query, reduce, table, index,
                values);
  }
  if (is_sparse(op)) {
    return call(strew_sparse_segment_reduce, strew_sparse_segment_reduce_query, reduce, table,
                index, ids, num_segments);
  }
  return call(strew_segment_reduce, strew_segment_reduce_query, reduce, table, ids, num_segments);
}

StrewStatus CCall::query(const StrewContext* context, StrewNeeds* needs) const {
  return dispatch(context, needs);
}

StrewStatus CCall::run(const StrewContext* context) const { return dispatch(context); }

StrewContext c_context(int workers, ThreadPool* pool) {
  auto context = sized<StrewContext>();
  context.workers = workers;
  if (pool == nullptr) return context;
  context.pool = pool;
  context.parallel_for = [](void* self, int count, StrewTask task, void* state) {
    static_cast<ThreadPool*>(self)->parallel_for(count, task, state);
  };
  return context;
}

}  // namespace strew::test
