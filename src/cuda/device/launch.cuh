// The two kernels that run bodies.
#pragma once

#include <algorithm>

#include "cuda/device/stream_queue.h"

namespace strew::cuda {

/// A block holds its place until its slowest warp is done, so uneven rows want small blocks.
inline constexpr int kBlockThreads = 128;
/// Left to itself, the compiler spills a few registers to fit one more block.
inline constexpr int kLeastBlocks = 5;

/// __grid_constant__ lets a body point into itself without a copy on each thread's stack.
template <class Body>
__global__ void __launch_bounds__(kBlockThreads, kLeastBlocks)
    run_threads(std::int64_t first, std::int64_t end, const __grid_constant__ Body body) {
  const std::int64_t thread = first + std::int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  if (thread < end) body(thread);
}

template <class Body>
__global__ void __launch_bounds__(Body::kThreads, 1) run_teams(const __grid_constant__ Body body) {
  extern __shared__ WideUnit shared[];
#pragma unroll
  for (int phase = 0; phase < Body::kPhases; ++phase) {
    if (phase > 0) __syncthreads();
    body(phase, blockIdx.x, threadIdx.x, reinterpret_cast<std::byte*>(shared));
  }
}

/// Unlike <<<>>>, this returns its own status and no earlier one.
template <class... Parameters>
void launch_kernel(void (*kernel)(Parameters...), std::int64_t blocks, int threads,
                   std::size_t shared_bytes, Stream stream, const Parameters&... arguments) {
  const void* addresses[] = {&arguments...};
  check(cudaLaunchKernel(kernel, static_cast<unsigned>(blocks), threads,
                         const_cast<void**>(addresses), shared_bytes, stream.handle),
        "launch a kernel");
}

template <class Body>
void StreamQueue::threads(const Body& body) const {
  constexpr std::int64_t kMostThreads = std::int64_t{INT32_MAX} * kBlockThreads;
  const std::int64_t end = body.threads();
  for (std::int64_t first = 0; first < end; first += kMostThreads) {
    const std::int64_t blocks = ceil_div(std::min(end - first, kMostThreads), kBlockThreads);
    launch_kernel(run_threads<Body>, blocks, kBlockThreads, 0, stream_, first, end, body);
  }
}

template <class Body>
void StreamQueue::teams(const Body& body) const {
  if (body.shared_bytes() > plan::GpuMachine{}.shared_bytes) {
    // Always the same value, since other threads may be launching this kernel too.
    check(cudaFuncSetAttribute(run_teams<Body>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(machine_.shared_bytes)),
          "reserve shared memory");
  }
  launch_kernel(run_teams<Body>, body.teams(), Body::kThreads, body.shared_bytes(), stream_, body);
}

}  // namespace strew::cuda
