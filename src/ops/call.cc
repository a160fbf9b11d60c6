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

void describe_entries(IndexArray& array, const ConstView& view, AxisRange entries) {
  array.present = true;
  array.base = static_cast<const std::byte*>(view.data());
  array.dtype = view.dtype();
  array.entries.append(view, entries);
  array.coordinate_stride = entries.end < view.rank() ? view.strides()[view.rank() - 1] : 0;
}

/// The axes of the rows that no coordinate names take their positions from the entry's own.
void pair_axes(IndexArray& array, EntryShape& entry_shape, const Addressing& addressing,
               const Dims& table, const Dims& indices) {
  const auto& [rows, indexed, entries] = addressing;
  for (int axis = entries.begin; axis < entries.end; ++axis) {
    const bool is_paired = rows.contains(axis) && !indexed.contains(axis);
    array.origins.append(indices[axis], is_paired ? product(table, {axis + 1, rows.end}) : 0);
  }
  array.row_step = product(table, {indexed.end, rows.end});

  const AxisRange leading = {rows.begin, indexed.begin};
  const std::int64_t tables = product(indices, leading);
  entry_shape.tables = tables == product(table, leading) ? tables : 1;
  entry_shape.inner = product(indices, {indexed.end, rows.end});
  entry_shape.along = product(indices, {indexed.begin, entries.end - (rows.end - indexed.end)});
}

/// Shapes with no memory behind them may be of any size, and the planner's products would overflow.
void check_is_plannable(std::string_view op, const Problem& problem) {
  constexpr std::int64_t kMostElements = std::int64_t{1} << 48;
  const std::int64_t rows = std::max({problem.entries, problem.rows, problem.source_rows});
  if (std::max<std::int64_t>(rows, 1) >
      kMostElements / std::max<std::int64_t>(problem.columns, 1)) {
    fail<ValueError>(op, "no workspace is sized for more than 2^48 elements, but the call has ",
                     rows, " rows of ", problem.columns);
  }
}

}  // namespace

void refuse_workspace(std::size_t needed, const Context& context) {
  fail<ValueError>("workspace", "it has ", context.workspace->size(), " bytes, but the call needs ",
                   needed);
}

Call::Call(std::string_view op, Device device, const Context& context)
    : op_(op), context_(context), backend_(backend_for(device)) {
  problem.device = device;
  if (context.workers < 0) fail<ValueError>(op, "the context has ", context.workers, " workers");
  if (const Machine* machine = context.machine;
      machine && std::min<std::int64_t>({machine->cores, machine->l1_bytes, machine->l2_bytes,
                                         machine->l3_bytes, machine->vector_bytes}) < 1) {
    fail<ValueError>(op, "the cores, caches and vectors of a machine must be positive");
  }
  if (context.shapes_only && !context.plan_only) {
    fail<ValueError>(op, "the context has shapes_only without plan_only");
  }
  if (context.workspace && !context.workspace->empty()) {
    const std::size_t alignment = device.type == DeviceType::kCpu ? 64 : 256;
    const auto address = reinterpret_cast<std::uintptr_t>(context.workspace->data());
    if (address == 0 || address % alignment != 0) {
      fail<ValueError>(op, "the workspace must be memory aligned to ", alignment, " bytes");
    }
    if (!context.shapes_only) workspace_extent_ = {address, address + context.workspace->size()};
  }
}

void Call::refuse_workspace_overlap(const char* argument) const {
  fail<ValueError>(op_, argument, " overlaps the workspace");
}

Tensor Call::checked_output(Named<View> out, DType dtype, const Dims& shape) const {
  const auto& [name, view] = out;
  if (view.dtype() != dtype) {
    fail<TypeError>(op_, name, " has dtype ", view.dtype(), ", but the result has ", dtype);
  }
  if (view.shape() != shape) {
    fail<ValueError>(op_, name, " has shape ", view.shape(), ", but the result has ", shape);
  }
  ArrayChecks{op_, problem.device, context_}.values(name, view);
  if (may_overlap_itself(view)) {
    fail<ValueError>(op_, name, ", of shape ", shape, " and byte strides ", view.strides(),
                     ", may overlap itself");
  }
  return Tensor(view);
}

Tensor Call::new_output(DType dtype, const Dims& shape, bool zeroed) const {
  const Device device = problem.device;
  const std::int64_t bytes = product(shape, {0, shape.size()}) * item_size(dtype);
  if (context_.plan_only) return Tensor(View(nullptr, dtype, shape, device));
  if (context_.results) {
    void* memory = context_.results->allocate(dtype, shape, device, zeroed);
    if (memory != nullptr || bytes == 0) return Tensor(View(memory, dtype, shape, device));
  }
  std::shared_ptr<void> memory = backend_.allocate(bytes, zeroed, device, context_);
  const View view(memory.get(), dtype, shape, device);
  return Tensor(view, std::move(memory));
}

Tensor Call::make_output(const std::optional<View>& out, DType dtype, const Dims& shape,
                         AxisRange rows) {
  if (!out) check_shape(op_, "the result", dtype, shape);
  problem.out_is_fresh = !out && !context_.shapes_only && !context_.workspace;
  problem.out_is_zeroed =
      problem.out_is_fresh && problem.start == Start::kZero &&
      problem.device.type == DeviceType::kCpu &&
      std::cmp_greater_equal(product(shape, {0, shape.size()}) * item_size(dtype),
                             plan::kFreshPagesBytes);
  Tensor result = out ? checked_output({"out", *out}, dtype, shape)
                      : new_output(dtype, shape, problem.out_is_zeroed);
  if (out) out_extent_ = checked_extent<View>({"out", *out});

  const DType element = problem.fold.out_dtype();
  describe(problem.out, result, rows, element);
  problem.rows = product(shape, rows);
  problem.batches = product(shape, {0, rows.begin});
  problem.columns = problem.batches * product(shape, {rows.end, shape.size()}) *
                    (item_size(element) == item_size(dtype) ? 1 : 2);
  return result;
}

void Call::make_positions(std::optional<Tensor>* returned, const std::optional<View>& out,
                          bool has_them, const Dims& shape, AxisRange rows) {
  if (!has_them) fail<ValueError>(op_, "only a max or a min has positions to return");
  check_shape(op_, "the array of positions", DType::kInt64, shape);
  positions_ = out ? checked_output({"arg_out", *out}, DType::kInt64, shape)
                   : new_output(DType::kInt64, shape, false);
  if (out) {
    problem.out_is_fresh = false;
    positions_extent_ = checked_extent<View>({"arg_out", *out});
    if (positions_extent_.meets(out_extent_) && !context_.shapes_only) {
      fail<ValueError>(op_, "arg_out overlaps out");
    }
  }
  returned_positions_ = returned;
  problem.finds_positions = true;
  describe(problem.positions, *positions_, rows, DType::kInt64);
}

void Call::read_indices(IndexArray& array, const IndexArgument& argument, const Dims& shape,
                        Bounds bounds) {
  (&array == &problem.sources ? sources_ : targets_) = argument;
  const Indices& indices = *argument.indices;
  const Addressing& addressing = argument.addressing;
  problem.entries = product(indices.shape(), addressing.entries);
  if (overlaps_output({argument.name, indices})) {
    describe_entries(array, copy_of({argument.name, indices}), addressing.entries);
  } else {
    describe_entries(array, indices, addressing.entries);
  }

  if (const Groups* groups = indices.groups()) {
    array.grouping = &groups->grouping();
    array.bounds = array.grouping->kept < problem.entries ? Bounds::kDrop : Bounds::kRaise;
    array.limits[0] = groups->num_segments();
    return;
  }
  array.bounds = bounds;
  array.depth = addressing.indexed.size();
  for (int axis = 0; axis < array.depth; ++axis) {
    array.limits[axis] = shape[addressing.indexed.begin + axis];
  }
  if (array.depth != addressing.rows.size() && problem.entries > 0) {
    pair_axes(array, problem.entry_shape, addressing, shape, indices.shape());
  }
}

void Call::read_fill(const Scalar& fill, DType dtype) {
  if (!fill.store(dtype, problem.fill.data())) {
    fail<ValueError>(op_, "fill has no exact value in ", dtype);
  }
  const std::size_t item = item_size(dtype);
  for (std::size_t i = item; i < problem.fill.size(); ++i) problem.fill[i] = problem.fill[i - item];
}

std::int64_t Call::count_segments(Named<ConstView> ids, Bounds bounds) const {
  if (bounds == Bounds::kWrap) {
    fail<ValueError>(op_, "bounds that wrap need num_segments, to know where the end is");
  }
  if (context_.shapes_only) fail<ValueError>(op_, "num_segments is needed to size a workspace");
  IndexArray array;
  describe_entries(array, ids.value, {0, 1});
  array.limits[0] = INT64_MAX;
  const std::int64_t largest =
      backend_.largest_index(array, ids.value.size(), problem.device, context_);
  if (largest == INT64_MAX) fail<ValueError>(op_, "the largest of ", ids.name, " is too large");
  return largest + 1;
}

ConstView Call::copy_of(Named<ConstView> input) {
  const ConstView& view = input.value;
  if (context_.workspace) {
    fail<ValueError>(op_, input.name, " overlaps an output, which a call in a workspace refuses");
  }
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
  const AxisRange rows = {0, std::max(view.rank() - 1, 0)};
  copying.entries = copying.rows = copying.source_rows = product(stored, rows);
  copying.columns = bytes / copying.rows / copying.source_item_bytes();
  describe(copying.source, original, rows, copying.fold.dtype);
  describe(copying.out, copy, rows, copying.fold.dtype);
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

void Call::run() {
  if (context_.shapes_only) check_is_plannable(op_, problem);
  if (const std::optional<BadIndex> bad = backend_.run(problem, context_)) report(*bad);
  if (context_.plan) context_.plan->scratch_bytes += copied_bytes_;
  if (returned_positions_) *returned_positions_ = std::move(positions_);
}

std::shared_ptr<const Grouping> Call::group(bool compact) {
  auto found = backend_.group(problem, compact, context_);
  if (const BadIndex* bad = std::get_if<BadIndex>(&found)) report(*bad);
  return std::get<0>(std::move(found));
}

void Call::report(const BadIndex& bad) const {
  const IndexArray& array = bad.in_sources ? problem.sources : problem.targets;
  const IndexArgument& argument = bad.in_sources ? sources_ : targets_;
  Dims position = argument.indices->shape();
  std::int64_t flat = bad.entry;
  for (int axis = position.size(); axis-- > 0;) {
    if (argument.addressing.entries.contains(axis)) {
      flat /= std::exchange(position[axis], flat % position[axis]);
    } else {
      position[axis] = bad.axis;  // Without coordinates, 0: the first of a broadcast axis.
    }
  }
  std::string where = argument.name;
  for (int axis = 0; axis < position.size(); ++axis) {
    where += (axis == 0 ? "[" : ", ") + std::to_string(position[axis]);
  }
  where += position.empty() ? " is " : "] is ";
  where += array.dtype == DType::kUInt64 ? std::to_string(load<std::uint64_t>(bad.value.data()))
                                         : std::to_string(array.coordinate_at(bad.value.data()));
  const std::int64_t limit = array.limits[bad.axis];
  if (argument.table == nullptr) fail<IndexError>(op_, where, ", but num_segments is ", limit);
  fail<IndexError>(op_, where, ", but axis ", argument.addressing.indexed.begin + bad.axis, " of ",
                   argument.table, " has size ", limit);
}

}  // namespace strew::ops
