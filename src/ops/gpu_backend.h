// The part of a GPU back end that does not depend on what runs its kernels.
#pragma once

#include "cuda/pipeline.h"
#include "ops/backend.h"

namespace strew::ops {

class GpuBackend : public Backend {
 public:
  /// Tests lower these numbers, so that a small call takes the paths of a large one.
  plan::GpuTuning tuning;

  std::variant<std::shared_ptr<const Grouping>, BadIndex> group(const Problem& problem,
                                                                bool compact,
                                                                const Context& context) final;
  void transfer(void* to, const void* from, std::size_t bytes, Device device,
                const Context& context) final;
  std::shared_ptr<void> borrow_scratch(std::size_t bytes, Device device,
                                       const Context& context) final;

 protected:
  ~GpuBackend() = default;

  /// For a context without a source of scratch.
  virtual std::shared_ptr<void> own_scratch(std::size_t bytes, Device device,
                                            const Context& context) = 0;

  std::optional<BadIndex> run_on(cuda::Queue& queue, const Problem& problem,
                                 const Context& context);

  static std::int64_t largest_index_on(cuda::Queue& queue, const IndexArray& indices,
                                       std::int64_t count);
};

}  // namespace strew::ops
