// The kernels that copy rows and join totals.

#include "cuda/device/launch.cuh"

namespace strew::cuda {

void StreamQueue::launch(const UploadProblem& body) { threads(body); }
void StreamQueue::launch(const CopyJob& job) { dispatch(job, *this); }
void StreamQueue::launch(const LastUpdatesJob& job) { dispatch(job, *this); }
void StreamQueue::launch(const JoinJob& job) { dispatch(job, *this); }

}  // namespace strew::cuda
