// The part of a GPU back end that does not depend on what runs its kernels.
#pragma once

#include "cuda/queue.h"
#include "ops/backend.h"

namespace strew::ops {

class GpuBackend : public Backend {
 public:
  using GroupingOrFault = std::variant<std::shared_ptr<const Grouping>, BadIndex>;

  /// Tests lower these numbers, so that a small call takes the paths of a large one.
  plan::GpuTuning tuning;

  std::shared_ptr<void> borrow_scratch(std::size_t bytes, Device device,
                                       const Context& context) final;

 protected:
  ~GpuBackend() = default;

  /// For a context without a source of scratch.
  virtual std::shared_ptr<void> own_scratch(std::size_t bytes, Device device,
                                            const Context& context) = 0;

  /// For a Groups: any stream may read it, until the pointer is dropped.
  virtual std::shared_ptr<void> lasting_memory(std::size_t bytes, Device device) = 0;

  GroupingOrFault group_on(cuda::Queue& queue, const Problem& problem, bool compact,
                           const Context& context);

  std::optional<BadIndex> run_on(cuda::Queue& queue, const Problem& problem,
                                 const Context& context);

  static std::int64_t largest_index_on(cuda::Queue& queue, const IndexArray& indices,
                                       std::int64_t count);
};

}  // namespace strew::ops
