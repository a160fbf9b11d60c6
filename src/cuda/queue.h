// All that a call asks of a device. Work runs in the order in which it is queued.
#pragma once

#include <cstddef>
#include <functional>

#include "cuda/kernels/atomics.h"
#include "cuda/kernels/copy.h"
#include "cuda/kernels/dot.h"
#include "cuda/kernels/fold.h"
#include "cuda/kernels/full_load.h"
#include "cuda/kernels/grouping.h"
#include "cuda/kernels/join.h"
#include "cuda/kernels/keep_groups.h"
#include "cuda/kernels/owned_rows.h"
#include "cuda/kernels/radix_sort.h"
#include "cuda/kernels/search.h"
#include "cuda/kernels/softmax.h"
#include "cuda/kernels/upload.h"
#include "plan/gpu_plan.h"

namespace strew::cuda {

/// A job's dispatch() picks the kernel body for its types, and hands that to a launcher:
///
///   launcher.threads(body)  calls body(thread) for each of body.threads(), in any order
///   launcher.teams(body)    for each of body.teams(), and each of Body::kPhases in turn, calls
///                           body(phase, team, thread, shared) for each of Body::kThreads
///
/// A team is a block of threads with a barrier between its phases, and body.shared_bytes() of
/// memory. Body::kResidentTeams fit on a multiprocessor. No body has a barrier or shuffle of its
/// own, so a host can run them all.
class Queue {
 public:
  virtual plan::GpuMachine machine() const = 0;

  virtual void launch(const UploadProblem& body) = 0;
  virtual void launch(const CopyJob& job) = 0;
  virtual void launch(const LastUpdatesJob& job) = 0;
  virtual void launch(const AtomicsJob& job) = 0;
  virtual void launch(const OwnedRowsJob& job) = 0;
  virtual void launch(const FoldJob& job) = 0;
  virtual void launch(const FullLoadJob& job) = 0;
  virtual void launch(const JoinJob& job) = 0;
  virtual void launch(const SoftmaxJob& job) = 0;
  virtual void launch(const DotJob& job) = 0;
  virtual void launch(const MakePairs& body) = 0;
  virtual void launch(const FindSpans& body) = 0;
  virtual void launch(const SortJob& job) = 0;
  virtual void launch(const SurveyGroups& body) = 0;
  virtual void launch(const KeepGroups& body) = 0;

  // The device-wide sort.
  virtual std::size_t sort_workspace_bytes(const plan::GpuSort& sort, std::int64_t entries) = 0;
  /// Sorts the pairs that job.make has made, and returns the result: those, or job.spare.
  virtual Pairs sort(const GroupJob& job) = 0;

  // Replaces each word with the sum of those up to and including it.
  virtual std::size_t running_sum_workspace_bytes(std::int64_t count) = 0;
  virtual void running_sum(std::uint32_t* words, std::int64_t count, void* workspace,
                           std::size_t workspace_bytes) = 0;

  // These wait for the device, but not for the work that `meanwhile` queues.
  virtual std::int64_t least(const FindBadEntry& body, const std::function<void()>& meanwhile) = 0;
  virtual std::int64_t least(const FindLargestIndex& body) = 0;
  /// Each side is on the host or the device.
  virtual void transfer(void* to, const void* from, std::size_t bytes) = 0;
  virtual void wait() = 0;

 protected:
  ~Queue() = default;
};

}  // namespace strew::cuda
