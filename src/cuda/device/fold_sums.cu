// The kernels that fold sorted sums.

#include "cuda/device/launch.cuh"

namespace strew::cuda {

void StreamQueue::fold_sums(const FoldJob& job) { dispatch_sums(job, *this); }

void StreamQueue::launch(const FoldJob& job) {
  fold_sums(job);
  fold_others(job);
  fold_positions(job);
}

}  // namespace strew::cuda
