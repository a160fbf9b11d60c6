// The resources that a call runs on.
#pragma once

#include <strew/plan.h>
#include <strew/tensor.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace strew {

/// Instruction sets, narrowest first. kBaseline has 128-bit vectors: SSE4.2, or NEON on Arm.
enum class Isa : std::uint8_t { kBaseline, kAvx2, kAvx512 };

/// "baseline", "avx2" or "avx512".
std::string_view name(Isa isa);

/// The widest instruction set that this CPU has and STREW_ISA allows.
Isa widest_isa();

/// The default worker count: at first STREW_NUM_THREADS, else OMP_NUM_THREADS, else the number of
/// CPUs that this process may use.
int get_num_threads();

/// Throws ValueError unless `count` is positive. It may exceed the number of CPUs.
void set_num_threads(int count);

/// Runs strew's tasks on the caller's threads.
class ThreadPool {
 public:
  using Task = void (*)(void* state, int index);

  virtual ~ThreadPool() = default;

  /// Calls task(state, i) once for each i in [0, count), and returns when all have finished. Tasks
  /// never throw or wait for each other, so any order and any number of threads will do.
  virtual void parallel_for(int count, Task task, void* state) = 0;
};

/// Supplies a call's working memory, on the device of its arrays. A call acquires it before its
/// first write, and releases it before it returns; on a GPU, both in the order of its stream.
class ScratchSource {
 public:
  virtual ~ScratchSource() = default;

  /// Returns memory aligned to 64 bytes (256 on a GPU), or throws.
  virtual void* acquire(std::size_t bytes) = 0;
  virtual void release(void* memory, std::size_t bytes) noexcept = 0;
};

/// Supplies the array that a call without `out` returns.
class ResultSource {
 public:
  virtual ~ResultSource() = default;

  /// Returns memory for a row-major array, which the caller then owns, or throws. Null leaves an
  /// array that has elements to strew, as if there were no source. `zeroed` memory is asked for
  /// only when it is so large that calloc would map fresh pages.
  virtual void* allocate(DType dtype, const Dims& shape, Device device, bool zeroed) = 0;
};

/// Every operator takes one last. No field changes a bit of the result.
struct Context {
  int workers = 0;                   ///< 0: the cores of `machine`, else get_num_threads().
  ThreadPool* pool = nullptr;        ///< Null: OpenMP.
  ScratchSource* scratch = nullptr;  ///< Null: strew's own, which keeps at most 64 MiB.
  ResultSource* results = nullptr;   ///< Null: the returned Tensor owns its memory.
  void* stream = nullptr;            ///< The cudaStream_t for arrays on a GPU.

  std::optional<Isa> isa = std::nullopt;  ///< A cap below widest_isa().
  const Machine* machine = nullptr;       ///< Null: Machine::current().
  Rules rules = Rules::kMeasured;
  /// Forces a strategy, on all workers. If it cannot serve the call, the planner chooses.
  Strategy strategy = Strategy::kAuto;

  Plan* plan = nullptr;    ///< Receives the plan of the call.
  bool plan_only = false;  ///< Stops after planning, with nothing written; see explain().

  /// Working memory in place of `scratch`, aligned as that would be; see workspace_bytes(). A call
  /// that is given this and its outputs allocates nothing. It throws ValueError if the memory is
  /// too small or holds an argument, or if an output overlaps an input, except as `out` = `data`.
  std::optional<std::span<std::byte>> workspace = std::nullopt;
  bool shapes_only = false;  ///< With `plan_only`, no array is read; see workspace_bytes().
};

/// The plan of the operator that `call` invokes with the context that it is given. The indices are
/// read and checked; nothing is written, and a new result has its shape but no data.
///
///   std::cout << explain([&](const Context& c) { scatter_nd_max(data, indices, updates, {}, c); },
///                        {.workers = 64});
template <class Call>
Plan explain(Call&& call, Context context = {}) {
  Plan plan;
  context.plan = &plan;
  context.plan_only = true;
  std::forward<Call>(call)(std::as_const(context));
  return plan;
}

/// A size of Context::workspace that serves the operator which `call` invokes, for any values of
/// its indices, in place or not. No array is read, so `data` pointers may be null, and a segment
/// operator must be told `num_segments`. The size holds for these shapes, strides, dtypes, options,
/// Groups and workers; without `out`, for a row-major one.
template <class Call>
std::size_t workspace_bytes(Call&& call, Context context = {}) {
  context.shapes_only = true;
  return explain(std::forward<Call>(call), context).scratch_bytes;
}

}  // namespace strew
