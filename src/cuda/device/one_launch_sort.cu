// Groups entries in one cooperative launch: a radix sort on CUB's stable block ranking, which is
// skipped if the keys are in order already. Each block has one stretch of the entries in every
// pass.

#include <cooperative_groups.h>

#include <cub/block/block_radix_rank.cuh>
#include <cub/block/block_scan.cuh>

#include "cuda/device/launch.cuh"

namespace strew::cuda {
namespace {

constexpr int kMostDigitBits = 9;
/// Thread d of a block keeps the books for digit d.
constexpr int kThreads = 1 << kMostDigitBits;
constexpr int kItems = 8;
constexpr int kTile = kThreads * kItems;
constexpr int kBlocksPerMultiprocessor = 2;
/// Digit counts are also summed per squad of blocks, so that no block has to read those of all.
constexpr int kSquadBlocks = 16;

struct Layout {
  int blocks;
  int squads;
  int passes;
  int digit_bits;
  std::int64_t block_entries;
  /// The host tells the next kernel where the result is before it is known whether any pass runs.
  /// So if their number is odd, the less likely case ends with a copy.
  bool ends_in_spare;

  Layout(const plan::GpuSort& sort, std::int64_t entries, const plan::GpuMachine& machine) {
    const int most_blocks = kBlocksPerMultiprocessor * machine.multiprocessors;
    // Making pairs waits on memory, so a small call spreads that over more blocks than it has
    // tiles.
    const std::int64_t share = ceil_div(entries, most_blocks);
    block_entries = round_up(share, entries <= kTile || share > kTile ? kTile : sort.block_step);
    blocks = static_cast<int>(ceil_div(entries, block_entries));
    squads = static_cast<int>(ceil_div(blocks, kSquadBlocks));
    passes = static_cast<int>(ceil_div(sort.key_bits, kMostDigitBits));
    digit_bits = static_cast<int>(ceil_div(sort.key_bits, passes));
    ends_in_spare = passes % 2 == 1 && !sort.expects_order;
  }

  /// The workspace has counts per pass and squad, counts per block, and a flag per block.
  __host__ __device__ int squad_words() const { return passes * squads * kThreads; }
  __host__ __device__ int block_words() const { return blocks * kThreads; }
  std::size_t bytes() const { return sizeof(Position) * (squad_words() + block_words() + blocks); }
};

struct DigitOf {
  int shift;
  std::uint32_t mask;

  // CUB asks for this name.
  __device__ std::uint32_t Digit(std::uint32_t key) const { return key >> shift & mask; }
};

using Rank = cub::BlockRadixRankMatchEarlyCounts<kThreads, kMostDigitBits, false>;
using Scan = cub::BlockScan<Position, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;

struct Shared {
  union {
    Rank::TempStorage rank;
    Scan::TempStorage scan;
    uint2 pairs[kTile];
  };
  Position counts[kThreads + 1];
  Position offsets[kThreads];
};

class Sorter {
 public:
  __device__ Sorter(const Layout& layout, const GroupJob& job, Shared& shared)
      : layout_(layout), job_(job), shared_(shared) {}

  /// Returns whether all keys are in order.
  __device__ bool make_pairs() const {
    const std::int64_t last =
        lesser(job_.make.threads(), (begin() + layout_.block_entries) / kIndexBatch);
    for (std::int64_t thread = begin() / kIndexBatch + threadIdx.x; thread < last;
         thread += kThreads) {
      job_.make(thread);
    }
    __syncthreads();
    const std::uint32_t* keys = keys_of(job_.make.pairs);
    bool disorder = false;
    for (Position tile = begin(); tile < end(); tile += kTile) {
#pragma unroll
      for (int item = 0; item < kItems; ++item) {
        const Position position = position_in(tile, item);
        if (position + 1 < end()) disorder |= keys[position] > keys[position + 1];
      }
      // One pair out of order settles it.
      if (__any_sync(~0U, disorder)) break;
    }
    disorder = __syncthreads_or(disorder);
    if (layout_.blocks == 1) return !disorder;

    if (threadIdx.x == 0) flags()[blockIdx.x] = disorder;
    for (int word = blockIdx.x * kThreads + threadIdx.x; word < layout_.squad_words();
         word += layout_.block_words()) {
      squad_counts(0)[word] = 0;
    }
    synchronize();
    for (int block = threadIdx.x; block < layout_.blocks; block += kThreads) {
      const std::int64_t border = block * layout_.block_entries;
      disorder |= flags()[block] != 0;
      if (block > 0) disorder |= keys[border - 1] > keys[border];
    }
    return !__syncthreads_or(disorder);
  }

  __device__ void sort_by_digit(int pass, Pairs from, Pairs to) const {
    const DigitOf digit_of = {pass * layout_.digit_bits, (1U << layout_.digit_bits) - 1};
    Position next = layout_.blocks > 1 ? first_place(pass, digit_of, keys_of(from)) : 0;
    for (Position tile = begin(); tile < end(); tile += kTile)
      move_tile(tile, digit_of, from, to, next);
    synchronize();
  }

  __device__ void copy(Pairs from, Pairs to) const {
    for (Position tile = begin(); tile < end(); tile += kTile) {
      std::uint32_t keys[kItems];
      std::uint32_t payloads[kItems];
      read_tile(keys_of(from), tile, keys);
      read_tile(from.payloads, tile, payloads);
#pragma unroll
      for (int item = 0; item < kItems; ++item) {
        const Position position = position_in(tile, item);
        if (position >= end()) break;
        keys_of(to)[position] = keys[item];
        to.payloads[position] = payloads[item];
      }
    }
    synchronize();
  }

  __device__ void find_spans() const {
    for (std::int64_t thread = blockIdx.x * kThreads + threadIdx.x; thread < job_.find.threads();
         thread += layout_.block_words()) {
      job_.find(thread);
    }
  }

 private:
  __device__ Position begin() const { return blockIdx.x * layout_.block_entries; }
  __device__ Position end() const {
    return lesser(begin() + layout_.block_entries, job_.make.entries);
  }

  __device__ Position* squad_counts(int pass) const {
    return static_cast<Position*>(job_.workspace) + pass * layout_.squads * kThreads;
  }
  __device__ Position* block_counts() const { return squad_counts(layout_.passes); }
  __device__ Position* flags() const { return block_counts() + layout_.block_words(); }

  __device__ static std::uint32_t* keys_of(Pairs pairs) {
    return static_cast<std::uint32_t*>(pairs.keys.base);
  }

  /// The ranking is stable for this arrangement, in which each warp has one stretch of the tile.
  __device__ static Position position_in(Position tile, int item) {
    return tile + (threadIdx.x / 32 * kItems + item) * 32 + threadIdx.x % 32;
  }

  /// Pads with ones, which rank last.
  __device__ void read_tile(const std::uint32_t* words, Position tile,
                            std::uint32_t (&items)[kItems]) const {
#pragma unroll
    for (int item = 0; item < kItems; ++item) {
      const Position position = position_in(tile, item);
      items[item] = position < end() ? words[position] : ~0U;
    }
  }

  __device__ void synchronize() const {
    if (layout_.blocks == 1) return __syncthreads();
    cooperative_groups::this_grid().sync();
  }

  /// Where this block's first key with this thread's digit goes.
  __device__ Position first_place(int pass, DigitOf digit_of, const std::uint32_t* all_keys) const {
    const unsigned digit = threadIdx.x;
    shared_.counts[digit] = 0;
    __syncthreads();
    for (Position tile = begin(); tile < end(); tile += kTile) {
      std::uint32_t keys[kItems];
      read_tile(all_keys, tile, keys);
#pragma unroll
      for (int item = 0; item < kItems; ++item) {
        if (position_in(tile, item) < end())
          atomicAdd(&shared_.counts[digit_of.Digit(keys[item])], 1);
      }
    }
    __syncthreads();
    const bool in_use = digit <= digit_of.mask;
    const int squad = blockIdx.x / kSquadBlocks;
    if (in_use) {
      block_counts()[blockIdx.x * kThreads + digit] = shared_.counts[digit];
      atomicAdd(squad_counts(pass) + squad * kThreads + digit, shared_.counts[digit]);
    }
    synchronize();

    Position before = 0;
    Position total = 0;
    if (in_use) {
#pragma unroll
      for (int member = 0; member < kSquadBlocks - 1; ++member) {
        const unsigned block = squad * kSquadBlocks + member;
        before += block < blockIdx.x ? block_counts()[block * kThreads + digit] : 0;
      }
      for (int first = 0; first < layout_.squads; first += kSquadBlocks + 2) {
#pragma unroll
        for (int other = first; other < first + kSquadBlocks + 2; ++other) {
          const Position count =
              other < layout_.squads ? squad_counts(pass)[other * kThreads + digit] : 0;
          total += count;
          before += other < squad ? count : 0;
        }
      }
    }
    Position lower_digits = 0;
    Scan(shared_.scan).ExclusiveSum(total, lower_digits);
    return lower_digits + before;
  }

  /// `next` is the place of the next key with this thread's digit.
  __device__ void move_tile(Position tile, DigitOf digit_of, Pairs from, Pairs to,
                            Position& next) const {
    std::uint32_t keys[kItems];
    read_tile(keys_of(from), tile, keys);
    // Ranking leaves no registers for what is read next. A thread fetches the sector of its items.
    if (const Position ahead = tile + threadIdx.x * kItems; ahead < end()) {
      prefetch(from.payloads + ahead);
      if (ahead + kTile < end()) prefetch(keys_of(from) + ahead + kTile);
    }
    int ranks[kItems];
    int first_rank[1];
    __syncthreads();
    Rank(shared_.rank).RankKeys(keys, ranks, digit_of, first_rank);
    std::uint32_t payloads[kItems];
    read_tile(from.payloads, tile, payloads);
    shared_.counts[threadIdx.x] = first_rank[0];
    if (threadIdx.x == 0) shared_.counts[kThreads] = kTile;
    // A single tile has its ranks for places.
    shared_.offsets[threadIdx.x] = layout_.blocks > 1 ? next - first_rank[0] : 0;
    __syncthreads();
    next += shared_.counts[threadIdx.x + 1] - first_rank[0];

    // In the order of their ranks, neighbouring threads write to neighbouring places.
#pragma unroll
    for (int item = 0; item < kItems; ++item)
      shared_.pairs[ranks[item]] = {keys[item], payloads[item]};
    __syncthreads();
#pragma unroll
    for (int item = 0; item < kItems; ++item) {
      const Position rank = item * kThreads + threadIdx.x;
      if (tile + rank >= end()) break;
      const uint2 pair = shared_.pairs[rank];
      const Position place = shared_.offsets[digit_of.Digit(pair.x)] + rank;
      keys_of(to)[place] = pair.x;
      to.payloads[place] = pair.y;
    }
  }

  const Layout& layout_;
  const GroupJob& job_;
  Shared& shared_;
};

__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    group_entries(const __grid_constant__ Layout layout, const __grid_constant__ GroupJob job) {
  __shared__ Shared shared;
  const Sorter sorter(layout, job, shared);
  follow_last_kernel();
  const int passes = sorter.make_pairs() ? 0 : layout.passes;
  const auto buffer = [&](int turn) { return turn % 2 == 0 ? job.make.pairs : job.spare; };
  for (int pass = 0; pass < passes; ++pass) {
    sorter.sort_by_digit(pass, buffer(pass), buffer(pass + 1));
  }
  if ((passes % 2 == 1) != layout.ends_in_spare) sorter.copy(buffer(passes), buffer(passes + 1));
  sorter.find_spans();
}

}  // namespace

std::size_t StreamQueue::one_launch_workspace_bytes(const plan::GpuSort& sort,
                                                    std::int64_t entries) const {
  return Layout(sort, entries, machine_).bytes();
}

Pairs StreamQueue::group_in_one_launch(const GroupJob& job) {
  Layout layout(job.sort, job.make.entries, machine_);
  const Pairs sorted = layout.ends_in_spare ? job.spare : job.make.pairs;
  GroupJob placed = job;
  placed.find.groups.keys = sorted.keys;
  launch_kernel(group_entries, {layout.blocks, kThreads, 0, layout.blocks > 1}, layout, placed);
  return sorted;
}

}  // namespace strew::cuda
