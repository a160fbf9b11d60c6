// Samples, plans, obtains scratch and executes; and plans again if a guess about the indices fails.

#include <cstring>

#include "core/float_mode.h"
#include "cpu/execution.h"
#include "cpu/grouping.h"
#include "cpu/memory.h"
#include "cpu/sample.h"
#include "ops/backend.h"
#include "plan/planner.h"
#include "plan/tuning.h"

namespace strew::ops {
namespace {

Machine machine_of(const Context& context) {
  Machine machine = context.machine ? *context.machine : Machine::current();
  machine.cores =
      std::min(context.workers > 0 ? context.workers : machine.cores, plan::kTuning.most_workers);
  return machine;
}

/// The lowest bad position. One worker looks for it, so it is the same at any thread count.
BadIndex find_bad_index(const Problem& problem) {
  for (const IndexArray* array : {&problem.sources, &problem.targets}) {
    for (std::int64_t entry = 0; array->may_fail() && entry < problem.entries; ++entry) {
      const std::byte* coordinate = array->base + array->entries.offset(entry);
      for (int axis = 0; axis < array->depth; ++axis, coordinate += array->coordinate_stride) {
        if (array->position(array->coordinate_at(coordinate), axis) != kNoRow) continue;
        BadIndex bad = {array == &problem.sources, entry, axis, {}};
        std::memcpy(bad.value.data(), coordinate, item_size(array->dtype));
        return bad;
      }
    }
  }
  throw ValueError("the indices changed while a call was reading them");
}

bool fits_workspace(const plan::Schedule& schedule, const Context& context) {
  return !context.workspace ||
         std::cmp_less_equal(schedule.scratch.bytes, context.workspace->size());
}

/// Runs a schedule or, for explain(), finds out whether it would run.
cpu::Outcome attempt(const Problem& problem, const plan::Schedule& schedule,
                     const plan::IndexStats& stats, const cpu::Kernels& kernels,
                     const Context& context, const Machine* machine) {
  if (context.plan) *context.plan = plan::to_plan(problem, schedule, stats, machine);
  if (context.plan_only) {
    const plan::Schedule check = plan::only_the_check(problem, schedule);
    const cpu::Scratch scratch(check.scratch.bytes, {});
    return cpu::check_indices({problem, check, stats, kernels, context, scratch.data()});
  }
  if (!fits_workspace(schedule, context)) refuse_workspace(schedule.scratch.bytes, context);
  const cpu::Scratch scratch(schedule.scratch.bytes, context);
  const cpu::Execution execution = {problem, schedule,       stats,  kernels,
                                    context, scratch.data(), machine};
  if (schedule.uses_groups && !context.workspace) cpu::pair_groups(execution);
  return cpu::execute(execution);
}

void plan_workspace(const Problem& problem, const Context& context) {
  if (context.plan == nullptr) return;
  const Machine machine = machine_of(context);
  plan::IndexStats known;
  cpu::consult_groups(problem, known);
  const plan::IndexStats stats = plan::cautious_stats(problem, known);
  const plan::Request request = {problem, machine, stats};
  *context.plan = plan::to_plan(
      problem, plan::choose_schedule(request, context.rules, context.strategy), stats, &machine);
  context.plan->scratch_bytes = plan::workspace_bytes(request, context.rules, context.strategy);
}

class CpuBackend final : public Backend {
 public:
  std::optional<BadIndex> run(const Problem& problem, const Context& context) override {
    const DefaultFloatMode float_mode;
    if (context.shapes_only) {
      plan_workspace(problem, context);
      return std::nullopt;
    }
    const cpu::Kernels& kernels = cpu::kernels_for(context.isa);
    plan::IndexStats stats;
    stats.out_is_zeroed = problem.out_is_zeroed;
    if (context.strategy == Strategy::kAuto && context.rules == Rules::kMeasured &&
        plan::suits_direct_call(problem)) {
      const cpu::Outcome outcome =
          attempt(problem, plan::direct_schedule(problem), stats, kernels, context, nullptr);
      if (outcome == cpu::Outcome::kDone) return std::nullopt;
    }

    const Machine machine = machine_of(context);
    cpu::consult_groups(problem, stats);
    if (problem.targets.present && problem.family != Family::kDot) {
      cpu::sample_targets(problem, plan::sample_size(problem), stats);
    }

    std::size_t most_scratch = 0;  // A plan that a wrong guess ended has held its scratch too.
    while (true) {
      plan::Schedule schedule =
          plan::choose_schedule({problem, machine, stats}, context.rules, context.strategy);
      if (!fits_workspace(schedule, context)) {
        stats = plan::cautious_stats(problem, stats);
        schedule =
            plan::choose_schedule({problem, machine, stats}, context.rules, context.strategy);
      }
      const cpu::Outcome outcome = attempt(problem, schedule, stats, kernels, context, &machine);
      if (context.plan) {
        most_scratch = std::max(most_scratch, context.plan->scratch_bytes);
        context.plan->scratch_bytes = most_scratch;
      }
      if (outcome == cpu::Outcome::kDone) return std::nullopt;
      if (outcome == cpu::Outcome::kBadIndex) return find_bad_index(problem);
      if (outcome == cpu::Outcome::kLongRow) {
        stats.has_long_row = true;
      } else {
        stats.sorted = stats.grouped = stats.out_is_zeroed = false;
      }
    }
  }

  std::variant<std::shared_ptr<const Grouping>, BadIndex> group(const Problem& problem,
                                                                bool compact,
                                                                const Context& context) override {
    const Machine machine = machine_of(context);
    plan::IndexStats stats;
    cpu::sample_targets(problem, 0, stats);
    const plan::Schedule schedule = plan::grouping_schedule({problem, machine, stats});
    const cpu::Scratch scratch(schedule.scratch.bytes, context);
    auto grouping = cpu::group_targets(
        {problem, schedule, stats, cpu::kernels_for(context.isa), context, scratch.data()},
        compact);
    if (grouping == nullptr) return find_bad_index(problem);
    return grouping;
  }

  void transfer(void* to, const void* from, std::size_t bytes, Device /*device*/,
                const Context& /*context*/) override {
    std::memcpy(to, from, bytes);
  }

  std::int64_t largest_index(const IndexArray& indices, std::int64_t count, Device /*device*/,
                             const Context& context) override {
    const cpu::Kernels& kernels = cpu::kernels_for(context.isa);
    const auto workers = static_cast<int>(std::clamp<std::int64_t>(
        count / plan::kTuning.least_scanned_per_worker, 1, machine_of(context).cores));
    std::atomic<std::int64_t> largest = -1;
    cpu::parallel_for(context, workers, [&](int worker) {
      const Range share = plan::share(count, workers, worker);
      const std::int64_t found = kernels.ids->largest(indices, share.begin, share.size());
      for (std::int64_t seen = largest;
           seen < found && !largest.compare_exchange_weak(seen, found);) {
      }
    });
    return largest;
  }

  std::shared_ptr<void> allocate(std::size_t bytes, bool zeroed, Device /*device*/,
                                 const Context& /*context*/) override {
    return cpu::allocate(bytes, zeroed);
  }

  std::shared_ptr<void> borrow_scratch(std::size_t bytes, Device /*device*/,
                                       const Context& context) override {
    const auto scratch = std::make_shared<cpu::Scratch>(bytes, context);
    return {scratch, scratch->data()};
  }

  /// A call has finished when it returns, so the host's lock is all that it needs.
  std::shared_ptr<void> lock(Device /*device*/, const Extent& /*out*/, const Extent& /*data*/,
                             const Context& /*context*/) override {
    return nullptr;
  }
};

}  // namespace

Backend& cpu_backend() {
  static CpuBackend backend;
  return backend;
}

}  // namespace strew::ops
