// Brings the least of the threads' answers to the host.

#include <algorithm>

#include "cuda/device/launch.cuh"
#include "cuda/device/mailbox.h"

namespace strew::cuda {
namespace {

constexpr int kThreads = 512;

template <class Body>
__global__ void __launch_bounds__(kThreads)
    find_least(std::int64_t* answers, const __grid_constant__ Body body) {
  __shared__ long long block_least;
  follow_last_kernel();
  if (threadIdx.x == 0) block_least = kNotFound;
  __syncthreads();
  long long least = kNotFound;
  for (std::int64_t thread = blockIdx.x * kThreads + threadIdx.x; thread < body.threads();
       thread += gridDim.x * kThreads) {
    least = lesser<long long>(least, body(thread));
  }
  for (int lanes = 16; lanes > 0; lanes /= 2)
    least = min(least, __shfl_xor_sync(~0U, least, lanes));
  if (threadIdx.x % 32 == 0 && least != kNotFound) atomicMin(&block_least, least);
  __syncthreads();
  if (threadIdx.x == 0) answers[blockIdx.x] = block_least;
}

}  // namespace

template <class Body>
std::int64_t StreamQueue::search(const Body& body, const std::function<void()>& meanwhile) {
  refuse_capture(stream_,
                 "it has to wait for its indices. Pass bounds=\"drop\", and num_segments or out");
  const std::int64_t blocks = std::min<std::int64_t>(
      {ceil_div(body.threads(), kThreads), 2 * machine_.multiprocessors, Mailbox::kAnswers});
  Mailbox mailbox(stream_);
  launch_kernel(find_least<Body>, {blocks, kThreads}, mailbox.answers(), body);
  mailbox.post();
  meanwhile();
  mailbox.wait();
  return *std::min_element(mailbox.answers(), mailbox.answers() + blocks);
}

std::int64_t StreamQueue::least(const FindBadEntry& body, const std::function<void()>& meanwhile) {
  return search(body, meanwhile);
}

std::int64_t StreamQueue::least(const FindLargestIndex& body) {
  return search(body, [] {});
}

}  // namespace strew::cuda
