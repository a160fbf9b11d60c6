// The kernels that copy rows, join totals, and go before and after a sort.

#include "cuda/device/launch.cuh"

namespace strew::cuda {

void StreamQueue::launch(const UploadProblem& body) { threads(body); }
void StreamQueue::launch(const MakePairs& body) { threads(body); }
void StreamQueue::launch(const FindSpans& body) { threads(body); }
void StreamQueue::launch(const SurveyGroups& body) { threads(body); }
void StreamQueue::launch(const KeepGroups& body) { threads(body); }
void StreamQueue::launch(const CopyJob& job) { dispatch(job, *this); }
void StreamQueue::launch(const LastUpdatesJob& job) { dispatch(job, *this); }
void StreamQueue::launch(const JoinJob& job) { dispatch(job, *this); }

}  // namespace strew::cuda
