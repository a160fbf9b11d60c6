#include "ops/gpu_backend.h"

namespace strew::ops {
namespace {

/// `meanwhile` queues the work that keeps the device busy while the host learns the answer.
std::optional<BadIndex> find_bad_index(cuda::Queue& queue, const Problem& problem,
                                       const std::function<void()>& meanwhile) {
  if (problem.entries == 0 || !problem.may_fail()) {
    meanwhile();
    return std::nullopt;
  }
  const cuda::EntryReader indices = {cuda::IndexReader(problem.targets),
                                     cuda::IndexReader(problem.sources)};
  const std::int64_t found = queue.least(cuda::FindBadEntry{problem.entries, indices}, meanwhile);
  if (found == cuda::kNotFound) return std::nullopt;

  BadIndex bad = {found < problem.entries, found % problem.entries, 0, {}};
  const IndexArray& array = bad.in_sources ? problem.sources : problem.targets;
  const std::byte* tuple = array.base + array.entries.offset(bad.entry);
  for (;; ++bad.axis) {
    queue.download(bad.value.data(), tuple + bad.axis * array.coordinate_stride,
                   item_size(array.dtype));
    const std::int64_t coordinate = array.coordinate_at(bad.value.data());
    if (bad.axis + 1 == array.depth || array.position(coordinate, bad.axis) == kNoRow) return bad;
  }
}

[[noreturn]] void refuse(const std::string& what) {
  throw DeviceError("the CUDA back end does not support " + what);
}

void refuse_unsupported(const Problem& problem, const Context& context) {
  if (problem.family == Family::kDot) refuse("gather_dot");
  if (problem.start == Start::kIdentity) refuse("this segment reduction");
  if (problem.finds_positions) refuse("return_arg");
  if (context.workspace || context.shapes_only) refuse("a workspace");
}

}  // namespace

std::variant<std::shared_ptr<const Grouping>, BadIndex> GpuBackend::group(
    const Problem& /*problem*/, bool /*compact*/, const Context& /*context*/) {
  refuse("Groups");
}

void GpuBackend::transfer(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/,
                          Device /*device*/, const Context& /*context*/) {
  refuse("Groups");
}

std::shared_ptr<void> GpuBackend::borrow_scratch(std::size_t bytes, Device device,
                                                 const Context& context) {
  ScratchSource* source = context.scratch;
  if (source == nullptr) return own_scratch(bytes, device, context);
  return {source->acquire(bytes), [=](void* memory) { source->release(memory, bytes); }};
}

std::optional<BadIndex> GpuBackend::run_on(cuda::Queue& queue, const Problem& problem,
                                           const Context& context) {
  refuse_unsupported(problem, context);
  const plan::GpuMachine machine = queue.machine();
  const plan::GpuPlan plan = plan::plan_gpu(problem, machine, tuning, context.strategy);
  cuda::Pipeline pipeline(problem, plan, queue);
  if (context.plan != nullptr) {
    *context.plan = plan::describe(plan, problem, machine);
    context.plan->scratch_bytes = pipeline.scratch_bytes();
  }
  if (context.plan_only) return find_bad_index(queue, problem, [] {});

  std::shared_ptr<void> scratch;
  if (pipeline.scratch_bytes() > 0) {
    scratch = borrow_scratch(pipeline.scratch_bytes(), problem.device, context);
  }
  const std::optional<BadIndex> bad = find_bad_index(queue, problem, [&] {
    pipeline.prepare(static_cast<std::byte*>(scratch.get()));
    if (problem.out_is_fresh) pipeline.write();
  });
  if (!bad && !problem.out_is_fresh) pipeline.write();
  return bad;
}

std::int64_t GpuBackend::largest_index_on(cuda::Queue& queue, const IndexArray& indices,
                                          std::int64_t count) {
  return count == 0 ? -1 : ~queue.least(cuda::FindLargestIndex{count, cuda::IndexReader(indices)});
}

}  // namespace strew::ops
