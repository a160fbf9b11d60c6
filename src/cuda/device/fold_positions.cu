// The kernels that fold sorted maxima with their positions, and softmax.

#include "cuda/device/launch.cuh"

namespace strew::cuda {

void StreamQueue::fold_positions(const FoldJob& job) { dispatch_positions(job, *this); }
void StreamQueue::launch(const SoftmaxJob& job) { dispatch(job, *this); }

}  // namespace strew::cuda
