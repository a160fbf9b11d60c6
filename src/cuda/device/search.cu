// Brings the least of the threads' answers to the host.

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "cuda/device/launch.cuh"

namespace strew::cuda {
namespace {

constexpr int kThreads = 512;
constexpr int kMostBlocks = 512;

/// Host memory that kernels write to. With an answer per block, nothing needs clearing or copying.
class Mailbox {
 public:
  Mailbox() {
    Spares& spares = all_spares();
    const std::lock_guard guard(spares.mutex);
    if (spares.boxes.empty()) {
      const OutsideCapture outside;
      spares.boxes.reserve(++spares.made);
      check(cudaHostAlloc(&answers_, kMostBlocks * sizeof(*answers_), cudaHostAllocPortable),
            "allocate pinned memory");
    } else {
      answers_ = spares.boxes.back();
      spares.boxes.pop_back();
    }
  }
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  /// Freeing pinned memory would wait for every stream.
  ~Mailbox() {
    const std::lock_guard guard(all_spares().mutex);
    all_spares().boxes.push_back(answers_);
  }

  std::int64_t* answers() const { return answers_; }

 private:
  struct Spares {
    std::mutex mutex;
    std::vector<std::int64_t*> boxes;  ///< Has room for all that were made.
    std::size_t made = 0;
  };

  static Spares& all_spares() {
    static Spares& spares = *new Spares;
    return spares;
  }

  std::int64_t* answers_ = nullptr;
};

template <class Body>
__global__ void __launch_bounds__(kThreads)
    find_least(std::int64_t* answers, const __grid_constant__ Body body) {
  __shared__ long long block_least;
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
std::int64_t StreamQueue::search(const Body& body) const {
  refuse_capture(stream_,
                 "it has to wait for its indices. Pass bounds=\"drop\", and num_segments or out");
  const std::int64_t blocks = std::min<std::int64_t>(
      {ceil_div(body.threads(), kThreads), 3 * machine_.multiprocessors, kMostBlocks});
  const Mailbox mailbox;
  launch_kernel(find_least<Body>, blocks, kThreads, 0, stream_, mailbox.answers(), body);
  check(cudaStreamSynchronize(stream_.handle), "read the indices");
  return *std::min_element(mailbox.answers(), mailbox.answers() + blocks);
}

std::int64_t StreamQueue::least(const FindBadEntry& body) { return search(body); }
std::int64_t StreamQueue::least(const FindLargestIndex& body) { return search(body); }

void StreamQueue::download(void* to, const void* from, std::size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_.handle), "read an index");
  check(cudaStreamSynchronize(stream_.handle), "read an index");
}

}  // namespace strew::cuda
