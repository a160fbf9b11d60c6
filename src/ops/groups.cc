// Groups.

#include <strew/operators.h>

#include "cpu/grouping.h"
#include "ops/call.h"
#include "ops/checks.h"

namespace strew {

struct Groups::State {
  std::shared_ptr<const Grouping> grouping;
  Dims shape;
  ConstView ids;
  std::optional<ConstView> keys = std::nullopt;
  std::shared_ptr<void> keys_owner = nullptr;  ///< Unless the grouping holds them.

  static std::shared_ptr<State> of(std::shared_ptr<const Grouping> grouping, const Dims& shape,
                                   Device device) {
    const ConstView ids(grouping->ids, grouping->id_dtype(), {grouping->entries}, device);
    return std::make_shared<State>(State{std::move(grouping), shape, ids});
  }

  /// Groups checked ids, or tuples of coordinates, that address the cells of `shape`.
  static std::shared_ptr<State> of(ops::Call& call, const ops::IndexArgument& argument,
                                   const Dims& shape, const GroupsOptions& options) {
    const Device device = call.problem.device;
    call.problem.family = Family::kSegment;
    call.problem.rows = ops::product(shape, {0, shape.size()});
    call.read_indices(call.problem.targets, argument, shape, options.bounds);
    const std::shared_ptr<const Grouping> grouping = call.group(options.compact);
    if (!options.compact) return of(grouping, shape, device);

    Dims keys_shape = {grouping->segments};
    std::shared_ptr<State> state = of(grouping, keys_shape, device);
    if (argument.table != nullptr) keys_shape.push_back(shape.size());
    state->keys.emplace(grouping->keys, keys_shape, device);
    return state;
  }
};

namespace {

using ops::fail;

/// Groups outlive the call that makes them, whatever the context says of plans and results.
Context building(Context context) {
  context.results = nullptr;
  context.plan = nullptr;
  context.plan_only = context.shapes_only = false;
  context.workspace.reset();
  return context;
}

/// A dense copy of an array, on any device.
Tensor copy_to(Device device, const ConstView& view, const Context& context) {
  const Device origin = view.device();
  Tensor dense = gather_nd(view, ConstView(nullptr, DType::kInt32, {0}, origin), {}, context);
  if (origin == device) return dense;
  const std::size_t bytes = dense.size() * item_size(dense.dtype());
  std::shared_ptr<void> memory = ops::backend_for(device).allocate(bytes, false, device, context);
  const Device gpu = device.type == DeviceType::kCpu ? origin : device;
  ops::backend_for(gpu).transfer(memory.get(), dense.data(), bytes, gpu, context);
  const View copy(memory.get(), dense.dtype(), dense.shape(), device);
  return Tensor(copy, std::move(memory));
}

void check_one_axis(const ops::ArrayChecks& check, const char* argument, const ConstView& view) {
  check.indices(argument, view);
  if (view.rank() != 1) {
    fail<ValueError>(check.op, argument, " has shape ", view.shape(), ", but must be 1-D");
  }
}

std::vector<std::int64_t> read_offsets(std::string_view op, const ConstView& offsets) {
  if (offsets.size() == 0) fail<ValueError>(op, "offsets is empty, but must start with 0");
  IndexArray array;
  array.dtype = offsets.dtype();
  const auto* base = static_cast<const std::byte*>(offsets.data());
  std::vector<std::int64_t> values(offsets.size());
  for (std::int64_t i = 0; i < offsets.size(); ++i) {
    values[i] = array.coordinate_at(base + i * offsets.strides()[0]);
    if (i > 0 && values[i] < values[i - 1]) {
      fail<ValueError>(op, "offsets[", i, "] is ", values[i], ", but offsets[", i - 1, "] is ",
                       values[i - 1], ", and offsets must not decrease");
    }
    if (values[0] != 0) fail<ValueError>(op, "offsets[0] is ", values[0], ", but must be 0");
  }
  ops::check_shape(op, "the entries", DType::kInt64, {values.back()});
  return values;
}

}  // namespace

Groups::Groups(const ConstView& ids, const GroupsOptions& options, const Context& context) {
  constexpr std::string_view kOp = "Groups";
  const Context resources = building(context);
  check_one_axis({kOp, ids.device(), resources}, "ids", ids);
  const std::optional<std::int64_t>& count = options.num_segments;
  if (count && *count < 0) {
    fail<ValueError>(kOp, "num_segments is ", *count, ", but must not be negative");
  }
  ops::Call call(kOp, ids.device(), resources);
  const Indices indices = ids;
  state_ = State::of(call, {"ids", &indices, nullptr, {{0, 1}, {0, 1}, {0, 1}}},
                     {count ? *count : call.count_segments({"ids", ids}, options.bounds)}, options);
}

Groups Groups::from_offsets(const ConstView& offsets, const Context& context) {
  constexpr std::string_view kOp = "Groups.from_offsets";
  const Context resources = building(context);
  check_one_axis({kOp, offsets.device(), resources}, "offsets", offsets);
  if (offsets.device() != Device{}) {
    return from_offsets(copy_to({}, offsets, resources), resources).to(offsets.device(), resources);
  }
  return Groups(
      State::of(cpu::group_by_offsets(read_offsets(kOp, offsets)), {offsets.size() - 1}, {}));
}

Groups Groups::from_coords(const ConstView& indices, const Dims& shape,
                           const GroupsOptions& options, const Context& context) {
  constexpr std::string_view kOp = "Groups.from_coords";
  const Context resources = building(context);
  ops::ArrayChecks{kOp, indices.device(), resources}.indices("indices", indices);
  ops::check_shape(kOp, "the grid", DType::kUInt8, shape);
  if (options.num_segments) fail<ValueError>(kOp, "the shape takes the place of num_segments");
  if (indices.rank() == 0 || indices.shape()[indices.rank() - 1] != shape.size()) {
    fail<ValueError>(kOp, "indices has shape ", indices.shape(), ", but its last axis needs a ",
                     "coordinate for each axis of shape ", shape);
  }
  ops::Call call(kOp, indices.device(), resources);
  const Indices tuples = indices;
  const AxisRange axes = {0, shape.size()};
  return Groups(State::of(
      call, {"indices", &tuples, "shape", {axes, axes, {0, indices.rank() - 1}}}, shape, options));
}

Groups Groups::from_parts(const ConstView& ids, const Dims& shape,
                          const std::optional<ConstView>& keys, const Context& context) {
  constexpr std::string_view kOp = "Groups.from_parts";
  const Context resources = building(context);
  ops::check_shape(kOp, "the grid", DType::kUInt8, shape);
  if (keys) {
    ops::ArrayChecks{kOp, ids.device(), resources}.values("keys", *keys);
    if (keys->dtype() != DType::kInt64) {
      fail<TypeError>(kOp, "keys has dtype ", keys->dtype(), ", but must be int64");
    }
    if (keys->rank() == 0 || keys->rank() > 2 || Dims{keys->shape()[0]} != shape) {
      fail<ValueError>(kOp, "keys has shape ", keys->shape(), ", but the segments have ", shape);
    }
  }
  const GroupsOptions options = {.num_segments = ops::product(shape, {0, shape.size()}),
                                 .bounds = Bounds::kDrop};
  const std::shared_ptr<State> state =
      State::of(Groups(ids, options, resources).state_->grouping, shape, ids.device());
  if (keys) {
    const Tensor copy = copy_to(ids.device(), *keys, resources);
    state->keys = copy;
    state->keys_owner = copy.owner();
  }
  return Groups(state);
}

std::int64_t Groups::num_segments() const { return state_->grouping->segments; }
const Dims& Groups::shape() const { return state_->shape; }
const ConstView& Groups::ids() const { return state_->ids; }
const std::optional<ConstView>& Groups::keys() const { return state_->keys; }
const Grouping& Groups::grouping() const { return *state_->grouping; }

Tensor Groups::counts(const Context& context) const {
  constexpr std::int64_t kOne = 1;
  const Tensor one = copy_to(device(), ConstView(&kOne, {}), building(context));
  return segment_sum(ConstView(one.data(), DType::kInt64, {size()}, {0}, device()), *this, {},
                     context);
}

Groups Groups::to(Device device, const Context& context) const {
  const Device origin = ids().device();
  if (device == origin) return *this;
  // The context's stream belongs to one device, so the way between two leads over the CPU.
  if (origin != Device{} && device != Device{}) return to({}).to(device, context);
  const Context resources = building(context);
  std::optional<Tensor> moved_keys;
  if (keys()) moved_keys = copy_to(device, *keys(), resources);
  return from_parts(copy_to(device, ids(), resources), shape(), moved_keys, resources);
}

}  // namespace strew
