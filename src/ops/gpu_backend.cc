#include "ops/gpu_backend.h"

#include <algorithm>
#include <functional>

#include "cuda/device_grouping.h"
#include "cuda/pipeline.h"

namespace strew::ops {
namespace {

/// `meanwhile` queues the work that keeps the device busy while the host learns the answer.
std::optional<BadIndex> find_bad_index(cuda::Queue& queue, const Problem& problem,
                                       const std::function<void()>& meanwhile) {
  if (problem.entries == 0 || !problem.may_fail()) {
    meanwhile();
    return std::nullopt;
  }
  const auto if_unchecked = [](const IndexArray& array) {
    return array.may_fail() ? cuda::IndexReader(array) : cuda::IndexReader();
  };
  const cuda::EntryReader indices = {if_unchecked(problem.targets), if_unchecked(problem.sources)};
  const std::int64_t found = queue.least(cuda::FindBadEntry{problem.entries, indices}, meanwhile);
  if (found == cuda::kNotFound) return std::nullopt;

  BadIndex bad = {found < problem.entries, found % problem.entries, 0, {}};
  const IndexArray& array = bad.in_sources ? problem.sources : problem.targets;
  const std::byte* tuple = array.base + array.entries.offset(bad.entry);
  for (;; ++bad.axis) {
    queue.transfer(bad.value.data(), tuple + bad.axis * array.coordinate_stride,
                   item_size(array.dtype));
    const std::int64_t coordinate = array.coordinate_at(bad.value.data());
    if (bad.axis + 1 == array.depth || array.position(coordinate, bad.axis) == kNoRow) return bad;
  }
}

/// The plan, and with it the scratch, depends on the alignment of the arrays and on whether the
/// call is in place.
std::size_t most_scratch_bytes(cuda::Queue& queue, Problem problem, const plan::GpuTuning& tuning,
                               Strategy forced) {
  std::size_t most = 0;
  const auto try_alignments = [&] {
    for (std::uintptr_t address = 1; address <= plan::kWideBytes; address *= 2) {
      problem.out.base = problem.source.base = problem.data.base =
          reinterpret_cast<std::byte*>(address);
      const plan::GpuPlan plan = plan::plan_gpu(problem, queue.machine(), tuning, forced);
      most = std::max(most, cuda::Pipeline(problem, plan, queue).scratch_bytes());
    }
  };
  try_alignments();
  if (problem.start == Start::kData) {
    problem.start = Start::kInPlace;
    problem.out = problem.data;
    try_alignments();
  }
  return most;
}

}  // namespace

std::shared_ptr<void> GpuBackend::borrow_scratch(std::size_t bytes, Device device,
                                                 const Context& context) {
  ScratchSource* source = context.scratch;
  if (source == nullptr) return own_scratch(bytes, device, context);
  return {source->acquire(bytes), [=](void* memory) { source->release(memory, bytes); }};
}

std::optional<BadIndex> GpuBackend::run_on(cuda::Queue& queue, const Problem& problem,
                                           const Context& context) {
  const plan::GpuMachine machine = queue.machine();
  const plan::GpuPlan plan = plan::plan_gpu(problem, machine, tuning, context.strategy);
  cuda::Pipeline pipeline(problem, plan, queue);
  const std::size_t bytes = pipeline.scratch_bytes();
  if (context.plan != nullptr) {
    *context.plan = plan::describe(plan, problem, machine);
    context.plan->scratch_bytes =
        context.shapes_only ? most_scratch_bytes(queue, problem, tuning, context.strategy) : bytes;
  }
  if (context.shapes_only) return std::nullopt;
  if (context.plan_only) return find_bad_index(queue, problem, [] {});

  std::shared_ptr<void> borrowed;
  if (context.workspace && context.workspace->size() < bytes) refuse_workspace(bytes, context);
  if (!context.workspace && bytes > 0) borrowed = borrow_scratch(bytes, problem.device, context);
  const bool writes_early = problem.out_is_fresh && pipeline.drops_bad_entries();
  const auto meanwhile = [&] {
    pipeline.prepare(context.workspace ? context.workspace->data() : borrowed.get());
    if (writes_early) pipeline.write();
  };
  // A std::function holds a reference without allocating.
  const std::optional<BadIndex> bad = find_bad_index(queue, problem, std::cref(meanwhile));
  if (!bad && !writes_early) pipeline.write();
  return bad;
}

GpuBackend::GroupingOrFault GpuBackend::group_on(cuda::Queue& queue, const Problem& problem,
                                                 bool compact, const Context& context) {
  cuda::GroupingBuilder builder(problem, compact, tuning, queue);
  std::shared_ptr<void> scratch;
  if (builder.scratch_bytes() > 0) {
    scratch = borrow_scratch(builder.scratch_bytes(), problem.device, context);
  }
  if (const auto bad = find_bad_index(queue, problem, [&] { builder.prepare(scratch.get()); })) {
    return *bad;
  }
  return builder.finish([&](std::size_t bytes) { return lasting_memory(bytes, problem.device); });
}

std::int64_t GpuBackend::largest_index_on(cuda::Queue& queue, const IndexArray& indices,
                                          std::int64_t count) {
  return count == 0 ? -1 : ~queue.least(cuda::FindLargestIndex{count, cuda::IndexReader(indices)});
}

}  // namespace strew::ops
