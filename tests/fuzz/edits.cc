#include "fuzz/edits.h"

#include <algorithm>

#include "support/elements.h"

namespace strew::test {
namespace {

/// Any values of the dtype; integers are small, so that they may pass as indices.
Array filled(DType dtype, const Dims& shape, Input& input) {
  Random random(input.bits(8));
  if (kind_of(dtype) != Kind::kSigned && kind_of(dtype) != Kind::kUnsigned) {
    return random_values(dtype, shape, Layout::kContiguous, Values::kOrdinary, random);
  }
  std::vector<double> values(product(shape));
  const int limit = input.between(1, 8);
  for (double& value : values) value = static_cast<double>(random.below(limit));
  return Array::of(dtype, shape, values);
}

Dims reshaped(const Dims& shape, Input& input) {
  const int axis = input.between(0, shape.size());
  const int removed = axis < shape.size() ? input.between(0, 1) : 0;
  Dims added;
  if (shape.size() - removed < kMaxRank && !input.one_in(4)) added = {input.below(4)};
  return slice(shape, 0, axis) + added + slice(shape, axis + removed, shape.size());
}

/// A view whose strides may make it a sliding window, or overlap in any other way.
Array restrided(const Array& array, Input& input) {
  const int item = item_size(array.dtype());
  Dims strides;
  std::int64_t elements = 1;
  for (const std::int64_t size : array.shape()) {
    const std::int64_t stride =
        input.one_in(3) ? std::min<std::int64_t>(elements, 64) : input.below(4);
    strides.push_back(stride * item);
    elements += stride * std::max<std::int64_t>(size - 1, 0);
  }
  return filled(array.dtype(), {elements}, input).viewed_as(array.shape(), strides);
}

void set_an_index(const std::optional<Array>& indices, const Grouped& grouped, Input& input) {
  if (!indices || indices->size() == 0 || kind_of(indices->dtype()) > Kind::kUnsigned ||
      indices->dtype() == DType::kBool) {
    return;
  }
  auto* element = static_cast<std::byte*>(indices->data());
  for (int axis = 0; axis < indices->rank(); ++axis) {
    element += input.below(indices->shape()[axis]) * indices->strides()[axis];
  }
  // A large offset is valid, and asks for that many entries.
  const bool is_offset = grouped.form == Form::kOffsets;
  write_integer(
      indices->dtype(), element,
      is_offset || input.one_in(2) ? input.between(is_offset ? 0 : -100, 100) : input.edge());
}

}  // namespace

void edit_recipe(Case& recipe, std::int64_t elements, Input& input) {
  const auto size = [&] { return input.below(input.one_in(2) ? elements : 20); };
  Layouts& layouts = recipe.layouts;
  switch (input.below(14)) {
    case 0:
      recipe.op = input.pick(kAllOperators);
      recipe.reduce = input.up_to(Reduce::kMin);
      break;
    case 1:
      recipe.dtype = input.pick(kAllDTypes);
      break;
    case 2:
      *input.pick({&recipe.index_dtype, &recipe.id_dtype}) = input.pick(kIntegerDTypes);
      break;
    case 3:
      recipe.entries = size();
      break;
    case 4:
      *input.pick({&recipe.rows, &recipe.source_rows}) = size();
      break;
    case 5:
      recipe.columns = input.below(input.one_in(2) ? 300 : 5);
      break;
    case 6:
      *input.pick({&layouts.data, &layouts.indices, &layouts.updates, &layouts.segment_ids,
                   &layouts.weights}) = input.up_to(kLastLayout);
      break;
    case 7:
      *input.pick({&layouts.out, &layouts.arg_out}) = input.up_to(kLastWritableLayout);
      break;
    case 8:
      recipe.spread = input.up_to(Spread::kOneLongRow);
      recipe.order = input.up_to(Order::kNearlySorted);
      break;
    case 9:
      *input.pick({&recipe.bounds, &recipe.groups_bounds}) = input.up_to(Bounds::kDrop);
      break;
    case 10:
      *input.pick({&recipe.index_form, &recipe.id_form}) = input.up_to(Form::kCoords);
      recipe.compact = input.one_in(2);
      break;
    case 11:
      recipe.destination = input.up_to(Destination::kInPlace);
      recipe.overlap = input.one_in(2) ? input.up_to(Overlap::kWeights) : Overlap::kNone;
      break;
    case 12:
      recipe.positions = input.up_to(Positions::kBoth);
      recipe.weights = input.up_to(Weights::kPerHead);
      break;
    default:
      recipe.values = input.up_to(Values::kSpecial);
  }
  const std::int64_t height =
      std::max<std::int64_t>(elements / std::max<std::int64_t>(recipe.columns, 1), 1);
  for (std::int64_t* count : {&recipe.entries, &recipe.rows, &recipe.source_rows}) {
    *count = std::min(*count, height);
  }
}

void edit_call(Call& call, Input& input) {
  std::optional<Array>& array =
      *input.pick({&call.data, &call.indices, &call.updates, &call.segment_ids, &call.weights,
                   &call.out, &call.arg_out});
  switch (input.below(10)) {
    case 0:
      if (array) array = filled(input.pick(kAllDTypes), array->shape(), input);
      break;
    case 1:
      if (array) array = filled(array->dtype(), reshaped(array->shape(), input), input);
      if (call.op == Operator::kScatterNd) call.shape = call.out->shape();
      break;
    case 2:
    case 3:
      if (array) array = restrided(*array, input);
      break;
    case 4:
      if (has_axis(call.op)) call.axis = input.between(-5, 5);
      if (call.op == Operator::kGatherNd) call.batch_dims = input.between(-1, 4);
      break;
    case 5:
      *input.pick({&call.bounds, &call.grouped_indices.options.bounds,
                   &call.grouped_ids.options.bounds}) = input.up_to(Bounds::kDrop);
      break;
    case 6:
      if (call.num_segments) *call.num_segments += input.between(-2, 2);
      break;
    case 7:
      set_an_index(call.segment_ids, call.grouped_ids, input);
      break;
    default:
      set_an_index(call.indices, call.grouped_indices, input);
  }
}

void edit_structs(CCall& call, StrewContext& context, Input& input) {
  const std::vector<CTensor*> tensors = call.tensors();
  CTensor& tensor = *input.pick(tensors);
  const int axis = input.between(0, std::max(tensor.sizes.size() - 1, 0));
  const std::int64_t value = input.one_in(4) ? input.between(-3, 20) : input.edge();
  StrewOptions& options = call.options;
  switch (input.below(12)) {
    case 0:
      tensor.sizes[axis] = value;
      break;
    case 1:
      tensor.steps[axis] = value;
      tensor.strides = tensor.steps.begin();
      break;
    case 2:
      tensor.dtype = {static_cast<std::uint8_t>(input.bits(8)), static_cast<std::uint8_t>(value),
                      input.pick<std::uint16_t>({1, 1, 0, 4})};
      break;
    case 3:
      // The shape has no more values than it had.
      if (const auto rank = static_cast<std::int32_t>(value);
          rank <= tensor.sizes.size() || rank > kMaxRank) {
        tensor.ndim = rank;
      }
      break;
    case 4:
      *input.pick({&tensor.shape, &tensor.strides}) = nullptr;
      break;
    case 5:
      *input.pick({&call.reduce, &options.bounds, &options.axis, &options.batch_dims,
                   &options.use_locking, &options.return_arg, &context.workers,
                   &tensor.device.device_type}) = static_cast<std::int32_t>(value);
      break;
    case 6:
      *input.pick({&call.num_segments, &options.fill.integer}) = value;
      break;
    case 7:
      if (tensors.size() > 1) input.pick({&call.out, &call.indices})->reset();
      break;
    default:
      // The arrays still fit each other if every axis of one length changes alike.
      const std::int64_t old = tensor.sizes.empty() ? 1 : tensor.sizes[axis];
      for (CTensor* each : tensors) {
        each->strides = nullptr;
        std::replace(&each->sizes[0], &each->sizes[0] + each->sizes.size(), old, value);
      }
      if (call.num_segments == old) call.num_segments = value;
  }
}

}  // namespace strew::test
