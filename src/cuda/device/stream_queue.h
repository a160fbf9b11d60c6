// The Queue of a CUDA stream. Its methods are spread over the .cu files, which compile side by
// side.
#pragma once

#include "cuda/device/runtime.h"
#include "cuda/queue.h"

namespace strew::cuda {

class StreamQueue final : public Queue {
 public:
  explicit StreamQueue(Stream stream)
      : scope_(stream.device), stream_(stream), machine_(machine_of(stream.device)) {}

  plan::GpuMachine machine() const override { return machine_; }

  void launch(const UploadProblem& body) override;
  void launch(const CopyJob& job) override;
  void launch(const LastUpdatesJob& job) override;
  void launch(const AtomicsJob& job) override;
  void launch(const OwnedRowsJob& job) override;
  void launch(const FoldJob& job) override;
  void launch(const FullLoadJob& job) override;
  void launch(const JoinJob& job) override;
  void launch(const SoftmaxJob& job) override;
  void launch(const DotJob& job) override;
  void launch(const MakePairs& body) override;
  void launch(const FindSpans& body) override;
  void launch(const SortJob& job) override;
  void launch(const SurveyGroups& body) override;
  void launch(const KeepGroups& body) override;

  std::size_t sort_workspace_bytes(const plan::GpuSort& sort, std::int64_t entries) override;
  Pairs sort(const GroupJob& job) override;
  std::size_t running_sum_workspace_bytes(std::int64_t count) override;
  void running_sum(std::uint32_t* words, std::int64_t count, void* workspace,
                   std::size_t workspace_bytes) override;

  std::int64_t least(const FindBadEntry& body, const std::function<void()>& meanwhile) override;
  std::int64_t least(const FindLargestIndex& body) override;
  void transfer(void* to, const void* from, std::size_t bytes) override;
  void wait() override;

  // The launcher of Queue's description, defined in launch.cuh.
  template <class Body>
  void threads(const Body& body);
  template <class Body>
  void teams(const Body& body);

 private:
  struct Grid {
    std::int64_t blocks;
    int threads;
    std::size_t shared_bytes = 0;
    bool cooperative = false;
  };

  template <class... Parameters>
  void launch_kernel(void (*kernel)(Parameters...), const Grid& grid,
                     const Parameters&... arguments);
  void launch_kernel(const void* kernel, const Grid& grid, void** arguments);

  void fold_sums(const FoldJob& job);
  void fold_others(const FoldJob& job);
  void fold_positions(const FoldJob& job);

  template <class Body>
  std::int64_t search(const Body& body, const std::function<void()>& meanwhile);

  DeviceScope scope_;
  Stream stream_;
  plan::GpuMachine machine_;
  bool has_launched_ = false;
};

}  // namespace strew::cuda
