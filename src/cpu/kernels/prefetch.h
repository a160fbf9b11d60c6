// Software prefetching, for rows that come in no order and for the next block's indices.
#pragma once

#include <algorithm>
#include <climits>

#include "cpu/kernels/target.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu {
namespace {

using plan::kCacheLine;

/// The hardware's prefetcher takes over within a row that is longer than this.
constexpr std::int64_t kMostPrefetchedBytes = 1024;

/// Prefetches the lines of `bytes` <= kMostBytes bytes that start anywhere.
template <int kMostBytes>
HWY_INLINE void prefetch_span(const std::byte* address, std::int64_t bytes) {
  __builtin_prefetch(address);
  if constexpr (kMostBytes > kCacheLine) {
    for (std::int64_t offset = kCacheLine; offset < bytes; offset += kCacheLine) {
      __builtin_prefetch(address + offset);
    }
  }
  __builtin_prefetch(address + bytes - 1);
}

/// For an array that is gone through in order. The address may lie past its end.
HWY_INLINE void prefetch_ahead(const std::byte* address) {
  constexpr std::uintptr_t kAhead = 4096;
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) + kAhead));
}

/// Prefetches the rows at the first of `positions`, which no earlier entry has asked for.
HWY_NOINLINE HWY_MAYBE_UNUSED void prefetch_first(const ListedRows& rows, Range positions,
                                                  std::int64_t bytes) {
  const std::int64_t end = std::min(positions.end, positions.begin + rows.prefetch);
  for (std::int64_t position = positions.begin; position < end; ++position) {
    prefetch_span<INT_MAX>(rows[position], bytes);
  }
  // Without this the compiler finds that the function does nothing.
  asm volatile("");
}

/// The positions in a list of `length` from which `rows.prefetch` ahead is still in the list.
HWY_INLINE std::int64_t prefetch_end(const ListedRows& rows, std::int64_t length) {
  return rows.prefetch == 0 ? 0 : length - rows.prefetch;
}

/// Fetches a Lookahead in equal steps, so that it arrives while the kernel computes.
class LookaheadFetcher {
 public:
  HWY_INLINE LookaheadFetcher(const Lookahead* lookahead, std::int64_t steps) {
    if (lookahead == nullptr || steps == 0) return;
    const std::int64_t most_bytes = std::max((*lookahead)[0].size(), (*lookahead)[1].size());
    lines_ = ceil_div(most_bytes, steps * kCacheLine);
    for (std::size_t i = 0; lines_ > 0 && i < streams_.size(); ++i) {
      streams_[i] = {reinterpret_cast<std::uintptr_t>((*lookahead)[i].data()),
                     ceil_div(std::ssize((*lookahead)[i]), steps * lines_)};
    }
  }

  HWY_INLINE void step() {
    for (std::int64_t line = 0; line < lines_; ++line) {
      for (Stream& stream : streams_) {
        __builtin_prefetch(reinterpret_cast<const void*>(stream.next));
        stream.next += stream.stride;
      }
    }
  }

 private:
  struct Stream {
    std::uintptr_t next = 0;  ///< Not a pointer, because the last steps may pass the end.
    std::int64_t stride = 0;
  };

  std::int64_t lines_ = 0;
  std::array<Stream, std::tuple_size_v<Lookahead>> streams_;
};

}  // namespace
}  // namespace strew::cpu
HWY_AFTER_NAMESPACE();
