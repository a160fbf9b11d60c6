#include "ops/call.h"

#include <algorithm>
#include <cstdlib>

#include "ops/checks.h"
#include "plan/pages.h"

namespace strew::ops {
namespace {

std::uint64_t magnitude(std::int64_t stride) {
  return stride < 0 ? -static_cast<std::uint64_t>(stride) : stride;
}

/// Whether some stride fails to span all the smaller ones.
bool may_overlap_itself(const View& view) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape()[axis] == 1) continue;
    const std::uint64_t stride = magnitude(view.strides()[axis]);
    std::uint64_t span = item_size(view.dtype());
    for (int other = 0; other < view.rank(); ++other) {
      const std::uint64_t smaller = magnitude(view.strides()[other]);
      if (other != axis && smaller <= stride) span += smaller * (view.shape()[other] - 1);
    }
    if (stride < span) return view.size() != 0;
  }
  return false;
}

}  // namespace

Call::Call(std::string_view op, Device device, const Context& context)
    : op_(op), context_(context), backend_(backend_for(device)) {
  problem.device = device;
  if (context.workers < 0) fail<ValueError>(op, "the context has ", context.workers, " workers");
  if (const Machine* machine = context.machine;
      machine && std::min<std::int64_t>({machine->cores, machine->l1_bytes, machine->l2_bytes,
                                         machine->l3_bytes, machine->vector_bytes}) < 1) {
    fail<ValueError>(op, "the cores, caches and vectors of a machine must be positive");
  }
}

Tensor Call::make_output(const std::optional<View>& out, DType dtype, const Dims& shape) {
  const Device device = problem.device;
  if (out) {
    if (out->dtype() != dtype) {
      fail<TypeError>(op_, "out has dtype ", out->dtype(), ", but the result has ", dtype);
    }
    if (out->shape() != shape) {
      fail<ValueError>(op_, "out has shape ", out->shape(), ", but the result has ", shape);
    }
    check_array(op_, "out", *out, device);
    if (may_overlap_itself(*out)) {
      fail<ValueError>(op_, "out, of shape ", shape, " and byte strides ", out->strides(),
                       ", may overlap itself");
    }
    out_extent_ = extent_of(*out);
    return Tensor(*out);
  }

  check_shape(op_, "the result", dtype, shape);
  const std::int64_t bytes = product(shape, 0, shape.size()) * item_size(dtype);
  const bool zeroed = problem.start == Start::kZero && device.type == DeviceType::kCpu &&
                      std::cmp_greater_equal(bytes, plan::kFreshPagesBytes);
  problem.out_is_fresh = true;
  problem.out_is_zeroed = zeroed;
  if (context_.plan_only) return Tensor(View(nullptr, dtype, shape, device));
  if (context_.results) {
    void* memory = context_.results->allocate(dtype, shape, device, zeroed);
    if (memory != nullptr || bytes == 0) return Tensor(View(memory, dtype, shape, device));
  }
  std::shared_ptr<void> memory = backend_.allocate(bytes, zeroed, device, context_);
  const View view(memory.get(), dtype, shape, device);
  return Tensor(view, std::move(memory));
}

void Call::describe(IndexArray& array, const ConstView& view, int entry_axes,
                    std::span<const std::int64_t> limits, Bounds bounds) {
  array.present = true;
  array.base = static_cast<const std::byte*>(view.data());
  array.dtype = view.dtype();
  array.bounds = bounds;
  array.entries.append(view, 0, entry_axes);
  array.depth = static_cast<int>(limits.size());
  array.coordinate_stride = entry_axes < view.rank() ? view.strides()[entry_axes] : 0;
  for (int axis = 0; axis < array.depth; ++axis) array.limits[axis] = limits[axis];
}

ConstView Call::copy_of(const ConstView& view) {
  // An axis that is broadcast stays so.
  Dims stored = view.shape();
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.strides()[axis] == 0) stored[axis] = 1;
  }
  const ConstView original(view.data(), view.dtype(), stored, view.strides(), view.device());
  const std::int64_t bytes = original.size() * item_size(view.dtype());
  copied_bytes_ += bytes;
  void* memory =
      copies_.emplace_back(backend_.borrow_scratch(bytes, view.device(), context_)).get();
  const View copy(memory, view.dtype(), stored, view.device());

  Problem copying;
  copying.family = Family::kGather;
  copying.fold = copying_fold(view.dtype());
  copying.device = view.device();
  copying.out_is_fresh = true;
  const int row_axes = std::max(view.rank() - 1, 0);
  copying.entries = copying.rows = copying.source_rows = product(stored, 0, row_axes);
  copying.columns = bytes / copying.rows / copying.source_item_bytes();
  describe(copying.source, original, row_axes, copying.fold.dtype);
  describe(copying.out, copy, row_axes, copying.fold.dtype);
  Context context = context_;
  context.plan = nullptr;
  context.plan_only = false;  // The plan is made for the copy, whose strides differ.
  backend_.run(copying, context);

  Dims strides = copy.strides();
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.strides()[axis] == 0) strides[axis] = 0;
  }
  return {memory, view.dtype(), view.shape(), strides, view.device()};
}

void Call::run(const View& out, int row_axes, const IndexNames& targets,
               const IndexNames& sources) {
  const DType element = problem.fold.out_dtype();
  describe(problem.out, out, row_axes, element);
  problem.rows = product(out.shape(), 0, row_axes);
  problem.columns = product(out.shape(), row_axes, out.rank()) *
                    (item_size(element) == item_size(out.dtype()) ? 1 : 2);
  if (const std::optional<BadIndex> bad = backend_.run(problem, context_)) {
    report(*bad, bad->in_sources ? sources : targets);
  }
  if (context_.plan) context_.plan->scratch_bytes += copied_bytes_;
}

void Call::report(const BadIndex& bad, const IndexNames& names) const {
  const IndexArray& array = bad.in_sources ? problem.sources : problem.targets;
  Dims position = names.indices->shape();
  std::int64_t flat = bad.entry * array.depth + bad.axis;
  for (int axis = position.size(); axis-- > 0;) {
    const std::int64_t size = std::exchange(position[axis], flat % position[axis]);
    flat /= size;
  }
  std::string where = names.argument;
  for (int axis = 0; axis < position.size(); ++axis) {
    where += (axis == 0 ? "[" : ", ") + std::to_string(position[axis]);
  }
  where += "] is ";
  where += array.dtype == DType::kUInt64 ? std::to_string(load<std::uint64_t>(bad.value.data()))
                                         : std::to_string(array.coordinate_at(bad.value.data()));
  const std::int64_t limit = array.limits[bad.axis];
  if (names.table == nullptr) fail<IndexError>(op_, where, ", but num_segments is ", limit);
  fail<IndexError>(op_, where, ", but axis ", names.first_axis + bad.axis, " of ", names.table,
                   " has size ", limit);
}

}  // namespace strew::ops
