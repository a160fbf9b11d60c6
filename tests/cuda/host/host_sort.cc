// The Grid and the Team that the one-launch sort is written over, and a stand-in for CUB's sort.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <vector>

#include "cuda/host/host_queue.h"

namespace strew::test {
namespace {

using cuda::Items;
using cuda::SortLayout;

class HostTeam {
 public:
  template <class T>
  struct PerThread {
    PerThread() { std::memset(values, kJunk, sizeof(values)); }
    T& operator[](unsigned thread) { return values[thread]; }

    cuda::Several<T, SortLayout::kThreads> values;
  };

  HostTeam(unsigned index, Random& random) : index_(index), random_(random) {
    std::memset(&books_, kJunk, sizeof(books_));
    spoil_pairs();
  }

  unsigned index() const { return index_; }
  cuda::Pair* pairs() { return pairs_.data(); }
  cuda::DigitBooks& books() { return books_; }

  /// An odd step visits every thread once, and is cheaper to draw than a shuffle.
  void each(const std::function<void(unsigned)>& f) {
    const auto first = static_cast<unsigned>(random_.bits());
    const auto step = static_cast<unsigned>(random_.bits() | 1);
    for (unsigned turn = 0; turn < SortLayout::kThreads; ++turn) {
      f((first + turn * step) % SortLayout::kThreads);
    }
  }

  bool any(const std::function<bool(unsigned)>& f) {
    bool found = false;
    each([&](unsigned thread) { found |= f(thread); });
    return found;
  }

  void rank(PerThread<Items<std::uint32_t>>& keys, cuda::DigitOf digits,
            PerThread<Items<int>>& ranks, PerThread<int>& firsts) {
    ++HostQueue::tally.sorted_tiles;
    std::array<int, SortLayout::kThreads> next = {};
    for (const auto& items : keys.values) {
      for (const std::uint32_t key : items) ++next[digits.Digit(key)];
    }
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
    std::copy(next.begin(), next.end(), firsts.values);
    // CUB's order: warp by warp, then item by item, then lane by lane.
    for (unsigned warp = 0; warp < SortLayout::kThreads; warp += 32) {
      for (int item = 0; item < SortLayout::kItems; ++item) {
        for (unsigned thread = warp; thread < warp + 32; ++thread) {
          ranks[thread][item] = next[digits.Digit(keys[thread][item])]++;
        }
      }
    }
    spoil_pairs();
  }

  void exclusive_sum(PerThread<cuda::Position>& sums) {
    std::exclusive_scan(std::begin(sums.values), std::end(sums.values), sums.values, 0U);
    spoil_pairs();
  }

 private:
  void spoil_pairs() { std::memset(pairs_.data(), kJunk, sizeof(pairs_)); }

  unsigned index_;
  Random& random_;
  std::array<cuda::Pair, SortLayout::kTile> pairs_;
  cuda::DigitBooks books_;
};

class HostGrid {
 public:
  HostGrid(int teams, Random& random) : order_(counting(teams)), random_(random) {}

  template <class Step>
  void first(Step step) {
    random_.shuffle(order_);
    for (const std::int64_t index : order_) {
      HostTeam team(index, random_);
      step(team);
    }
  }

  template <class Step>
  auto then(Step step) {
    if constexpr (std::is_void_v<std::invoke_result_t<Step, HostTeam&>>) {
      first(step);
    } else {
      std::optional<bool> agreed;
      first([&](HostTeam& team) {
        const bool answer = step(team);
        if (agreed.value_or(answer) != answer) throw std::logic_error("a GPU would hang here");
        agreed = answer;
      });
      return *agreed;
    }
  }

 private:
  std::vector<std::int64_t> order_;
  Random& random_;
};

}  // namespace

void HostQueue::launch(const cuda::SortJob& job) {
  HostGrid grid(job.teams(), random_);
  job.run(grid);
}

std::size_t HostQueue::sort_workspace_bytes(const plan::GpuSort& /*sort*/,
                                            std::int64_t /*entries*/) {
  return 0;
}

/// Like a radix sort, this looks at key_bits only, and leaves nothing of use in the other buffer.
cuda::Pairs HostQueue::sort(const cuda::GroupJob& job) {
  ++tally.sorted_tiles;
  const cuda::Pairs& made = job.make.pairs;
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - job.sort.key_bits);
  std::vector<std::int64_t> order = counting(job.make.entries);
  const auto precedes = [&](std::int64_t a, std::int64_t b) {
    return (made.keys[a] & mask) < (made.keys[b] & mask);
  };
  if (!std::ranges::is_sorted(order, precedes)) std::ranges::stable_sort(order, precedes);
  for (std::int64_t position = 0; position < job.make.entries; ++position) {
    job.spare.keys.set(position, made.keys[order[position]]);
    job.spare.payloads[position] = made.payloads[order[position]];
  }
  std::memset(made.keys.base, kJunk, order.size() * (made.keys.wide ? 8 : 4));
  std::memset(made.payloads, kJunk, order.size() * sizeof(*made.payloads));
  return job.spare;
}

}  // namespace strew::test
