// The kernels that fold with the help of shared memory.

#include "cuda/device/launch.cuh"

namespace strew::cuda {

void StreamQueue::launch(const AtomicsJob& job) { dispatch(job, *this); }
void StreamQueue::launch(const OwnedRowsJob& job) { dispatch(job, *this); }
void StreamQueue::launch(const FullLoadJob& job) { dispatch(job, *this); }
void StreamQueue::launch(const DotJob& job) { dispatch(job, *this); }

}  // namespace strew::cuda
