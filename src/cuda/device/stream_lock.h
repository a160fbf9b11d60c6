// use_locking across streams.
#pragma once

#include <list>

#include "core/extent.h"
#include "cuda/device/runtime.h"

namespace strew::cuda {

/// Work that is queued while this lives runs after that of every earlier lock which shares its
/// arrays. It is the stream that waits, not the host.
class StreamLock {
 public:
  /// The caller holds the host's lock on the same extents for as long.
  StreamLock(Stream stream, Extent out, Extent data);
  StreamLock(const StreamLock&) = delete;
  StreamLock& operator=(const StreamLock&) = delete;
  ~StreamLock();

  /// A call that may still be running.
  struct Claim {
    Extent out;
    Extent data;
    cudaEvent_t finished;
  };

 private:
  DeviceScope scope_;
  Stream stream_;
  /// One claim, which the destructor can hand on without allocating.
  std::list<Claim> mine_;
};

}  // namespace strew::cuda
