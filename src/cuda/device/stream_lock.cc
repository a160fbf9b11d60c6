#include "cuda/device/stream_lock.h"

#include <mutex>

#include "cuda/device/per_device.h"

namespace strew::cuda {
namespace {

using Claim = StreamLock::Claim;

struct Claims {
  std::mutex mutex;
  std::list<Claim> pending;
};

Claims& claims_on(int device) {
  return *once_per_device(device, [] { return new Claims; });
}

bool conflict(const Claim& a, const Claim& b) {
  return a.out.meets(b.out) || a.out.meets(b.data) || a.data.meets(b.out);
}

bool covers(const Extent& outer, const Extent& inner) {
  return inner.begin == inner.end || (outer.begin <= inner.begin && inner.end <= outer.end);
}

/// Whether whoever conflicts with `earlier` is bound to conflict with `later` too.
bool supersedes(const Claim& later, const Claim& earlier) {
  return covers(later.out, earlier.out) &&
         (covers(later.out, earlier.data) || covers(later.data, earlier.data));
}

template <class Predicate>
void forget_if(std::list<Claim>& claims, Predicate is_obsolete) {
  claims.remove_if([&](const Claim& claim) {
    if (!is_obsolete(claim)) return false;
    dismiss(cudaEventDestroy(claim.finished));
    return true;
  });
}

}  // namespace

StreamLock::StreamLock(Stream stream, Extent out, Extent data)
    : scope_(stream.device), stream_(stream), mine_{{out, data, nullptr}} {
  refuse_capture(stream, "a replay could not honour use_locking");
  const OutsideCapture outside;
  Claims& claims = claims_on(stream.device);
  const std::lock_guard guard(claims.mutex);
  forget_if(claims.pending, [](const Claim& earlier) {
    const cudaError_t status = cudaEventQuery(earlier.finished);
    if (status != cudaErrorNotReady) check(status, "query an event");
    return status == cudaSuccess;
  });
  for (const Claim& earlier : claims.pending) {
    if (!conflict(mine_.front(), earlier)) continue;
    check(cudaStreamWaitEvent(stream.handle, earlier.finished), "order two streams");
  }
  check(cudaEventCreateWithFlags(&mine_.front().finished, cudaEventDisableTiming),
        "create an event");
}

StreamLock::~StreamLock() {
  const Claim& mine = mine_.front();
  if (const cudaError_t status = cudaEventRecord(mine.finished, stream_.handle);
      status != cudaSuccess) {
    // With no event for the next call to wait for, this one has to finish now.
    dismiss(status);
    dismiss(cudaStreamSynchronize(stream_.handle));
  }
  Claims& claims = claims_on(stream_.device);
  const std::lock_guard guard(claims.mutex);
  // A host that runs far ahead of the device then keeps one claim per array, not one per call.
  forget_if(claims.pending, [&](const Claim& earlier) {
    return conflict(mine, earlier) && supersedes(mine, earlier);
  });
  claims.pending.splice(claims.pending.end(), mine_);
}

}  // namespace strew::cuda
