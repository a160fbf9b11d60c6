// The two kernels that run bodies.
#pragma once

#include <algorithm>

#include "cuda/device/stream_queue.h"

namespace strew::cuda {

/// A block holds its place until its slowest warp is done, so uneven rows want small blocks.
inline constexpr int kBlockThreads = 128;
/// Left to itself, the compiler spills a few registers to fit one more block.
inline constexpr int kLeastBlocks = 5;

/// Comes first in every kernel. From sm_90 on, a kernel's blocks can be set up while the last one
/// still runs: this waits until that one is done, and gives the next the same head start.
__device__ __forceinline__ void follow_last_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// __grid_constant__ lets a body point into itself without a copy on each thread's stack.
template <class Body>
__global__ void __launch_bounds__(kBlockThreads, kLeastBlocks)
    run_threads(std::int64_t first, std::int64_t end, const __grid_constant__ Body body) {
  follow_last_kernel();
  const std::int64_t thread = first + std::int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  if (thread < end) body(thread);
}

template <class Body>
__global__ void __launch_bounds__(Body::kThreads, Body::kResidentTeams)
    run_teams(const __grid_constant__ Body body) {
  extern __shared__ WideUnit shared[];
  follow_last_kernel();
#pragma unroll
  for (int phase = 0; phase < Body::kPhases; ++phase) {
    if (phase > 0) __syncthreads();
    body(phase, blockIdx.x, threadIdx.x, reinterpret_cast<std::byte*>(shared));
  }
}

template <class... Parameters>
void StreamQueue::launch_kernel(void (*kernel)(Parameters...), const Grid& grid,
                                const Parameters&... arguments) {
  const void* addresses[] = {&arguments...};
  launch_kernel(reinterpret_cast<const void*>(kernel), grid, const_cast<void**>(addresses));
}

template <class Body>
void StreamQueue::threads(const Body& body) {
  constexpr std::int64_t kMostThreads = std::int64_t{INT32_MAX} * kBlockThreads;
  const std::int64_t end = body.threads();
  for (std::int64_t first = 0; first < end; first += kMostThreads) {
    const std::int64_t blocks = ceil_div(std::min(end - first, kMostThreads), kBlockThreads);
    launch_kernel(run_threads<Body>, {blocks, kBlockThreads}, first, end, body);
  }
}

template <class Body>
void StreamQueue::teams(const Body& body) {
  if (body.shared_bytes() > plan::GpuMachine{}.shared_bytes) {
    // Always the same value, since other threads may be launching this kernel too.
    check(cudaFuncSetAttribute(run_teams<Body>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(machine_.shared_bytes)),
          "reserve shared memory");
  }
  launch_kernel(run_teams<Body>, {body.teams(), Body::kThreads, body.shared_bytes()}, body);
}

}  // namespace strew::cuda
