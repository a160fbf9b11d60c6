// The kernels that fold sorted products and maxima, and those that widen.

#include "cuda/device/launch.cuh"

namespace strew::cuda {

void StreamQueue::fold_others(const FoldJob& job) { dispatch_others(job, *this); }

}  // namespace strew::cuda
