// Runs a SortJob as a cooperative launch, on CUB's block-wide ranking and scan.

#include <cooperative_groups.h>

#include <cub/block/block_radix_rank.cuh>
#include <cub/block/block_scan.cuh>

#include "cuda/device/launch.cuh"

namespace strew::cuda {
namespace {

constexpr int kThreads = SortLayout::kThreads;
using Rank = cub::BlockRadixRankMatchEarlyCounts<kThreads, SortLayout::kMostDigitBits, false>;
using Scan = cub::BlockScan<Position, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;

struct Shared {
  union {
    Rank::TempStorage rank;
    Scan::TempStorage scan;
    Pair pairs[SortLayout::kTile];
  };
  DigitBooks books;
};

/// Read anew each time. The compiler would hoist all that follows from threadIdx.x out of the loop
/// over passes, and then spill it.
__device__ unsigned this_thread() {
  unsigned thread = 0;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  return thread;
}

/// Both the Grid and the Team of radix_sort.h, as one thread sees them.
struct Block {
  template <class T>
  struct PerThread {
    T mine;
    __device__ T& operator[](unsigned /*thread*/) { return mine; }
  };

  Shared& shared;

  template <class Step>
  __device__ __forceinline__ auto first(Step step) {
    return step(*this);
  }

  template <class Step>
  __device__ __forceinline__ auto then(Step step) {
    // A step ends with the block's own barrier.
    if (gridDim.x > 1) cooperative_groups::this_grid().sync();
    return step(*this);
  }

  __device__ unsigned index() const { return blockIdx.x; }
  __device__ Pair* pairs() const { return shared.pairs; }
  __device__ DigitBooks& books() const { return shared.books; }

  template <class F>
  __device__ __forceinline__ void each(F f) const {
    f(this_thread());
    __syncthreads();
  }

  template <class F>
  __device__ __forceinline__ bool any(F f) const {
    return __syncthreads_or(f(this_thread()));
  }

  __device__ __forceinline__ void rank(PerThread<Items<std::uint32_t>>& keys, DigitOf digits,
                                       PerThread<Items<int>>& ranks, PerThread<int>& firsts) const {
    int first[1];
    Rank(shared.rank).RankKeys(keys.mine, ranks.mine, digits, first);
    firsts.mine = first[0];
  }

  __device__ void exclusive_sum(PerThread<Position>& values) const {
    Scan(shared.scan).ExclusiveSum(values.mine, values.mine);
  }
};

__global__ void __launch_bounds__(kThreads, SortLayout::kResidentTeams)
    group_entries(const __grid_constant__ SortJob job) {
  __shared__ Shared shared;
  follow_last_kernel();
  Block block = {shared};
  job.run(block);
}

}  // namespace

void StreamQueue::launch(const SortJob& job) {
  launch_kernel(group_entries, {job.teams(), kThreads, 0, job.teams() > 1}, job);
}

}  // namespace strew::cuda
