// MoveKernels: copies that a row-by-row loop would do badly.

#include <cstring>

#include "cpu/kernels/lanes.h"
#include "cpu/kernels/prefetch.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu {
namespace {

/// Transposes a square whose side is one 128-bit vector.
template <class T>
HWY_INLINE void transpose_square(const Rows& to, const Rows& from) {
  constexpr int kSide = kTransposedBytes / sizeof(T);
  const hn::Full128<T> d;
  // On Arm, the constructor of a std::array cannot inline that of a vector.
  hn::Vec128<T> rows[kSide];
  STREW_UNROLLED for (int i = 0; i < kSide; ++i) rows[i] = load_lanes(d, from[i]);
  // Each perfect shuffle rotates the bits of (row, column) by one.
  STREW_UNROLLED for (int rotated = 1; rotated < kSide; rotated *= 2) {
    hn::Vec128<T> before[kSide];
    STREW_UNROLLED for (int i = 0; i < kSide; ++i) before[i] = rows[i];
    STREW_UNROLLED for (int i = 0; i < kSide / 2; ++i) {
      rows[2 * i] = hn::InterleaveLower(d, before[i], before[i + kSide / 2]);
      rows[2 * i + 1] = hn::InterleaveUpper(d, before[i], before[i + kSide / 2]);
    }
  }
  STREW_UNROLLED for (int i = 0; i < kSide; ++i) store_lanes(rows[i], to[i]);
}

/// Each step takes kSquares squares down the rows.
template <class T, int kSquares = kCacheLine / kTransposedBytes>
void transpose_as(const Rows to, const Rows from, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kItem = sizeof(T);
  constexpr std::int64_t kSide = kTransposedBytes / kItem;
  constexpr std::int64_t kStep = kSquares * kSide;
  if constexpr (kSquares > 1) {
    if (rows < kStep) return transpose_as<T, 1>(to, from, rows, columns);
  }
  // A band of the destination stays in the cache while it is filled, a line's width at a time.
  constexpr std::int64_t kBandRows = 256;
  constexpr std::int64_t kLineColumns = kCacheLine / kItem;
  for (std::int64_t band = 0; band < rows; band += kBandRows) {
    const std::int64_t band_end = std::min(band + kBandRows, rows);
    for (std::int64_t strip = 0; strip < columns; strip += kLineColumns) {
      const std::int64_t strip_end = std::min(strip + kLineColumns, columns);
      // What is read next: the same band of the next strip, or else the next band of the first.
      const bool is_last = strip_end == columns;
      const std::int64_t later_column = is_last ? 0 : strip_end;
      const std::int64_t later_end = std::min(later_column + kLineColumns, columns);
      const std::int64_t later_rows = is_last ? kBandRows : 0;
      for (std::int64_t r = band; r < band_end; r += kStep) {
        if (r % kLineColumns == 0 && r + later_rows < rows) {
          for (std::int64_t c = later_column; c < later_end; ++c) {
            __builtin_prefetch(from[c] + (r + later_rows) * kItem);
          }
        }
        // The last squares overlap the ones before them.
        const std::int64_t row = std::min(r, rows - kStep);
        for (std::int64_t c = strip; c < strip_end; c += kSide) {
          const std::int64_t column = std::min(c, columns - kSide);
          for (std::int64_t top = row; top < row + kStep; top += kSide) {
            transpose_square<T>({to[top] + column * kItem, to.stride},
                                {from[column] + top * kItem, from.stride});
          }
        }
      }
    }
  }
}

void transpose(const Rows& to, const Rows& from, std::int64_t rows, std::int64_t columns,
               std::int64_t item_bytes) {
  switch (item_bytes) {
    case 1:
      return transpose_as<std::uint8_t>(to, from, rows, columns);
    case 2:
      return transpose_as<std::uint16_t>(to, from, rows, columns);
    case 4:
      return transpose_as<std::uint32_t>(to, from, rows, columns);
    default:
      return transpose_as<std::uint64_t>(to, from, rows, columns);
  }
}

template <int kBytes = kCacheLine>
void collect(std::byte* to, const ListedRows& shared_from, std::int64_t count,
             std::int64_t row_bytes, const Lookahead* lookahead) {
  if constexpr (kBytes > 1) {
    if (row_bytes < kBytes)
      return collect<kBytes / 2>(to, shared_from, count, row_bytes, lookahead);
  }
  constexpr std::int64_t kGroup = 16;
  // The compiler must assume that a store to a row changes the caller's list, but not a copy.
  const ListedRows from = shared_from;
  const auto address = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(from.rows.base));
  const bool is_aligned = (address | from.rows.stride) % kBytes == 0;
  prefetch_first(from, {0, count}, kBytes);
  const auto run = [&](auto stride) HWY_ATTR __attribute__((always_inline)) {
    const auto row = [&](std::int64_t i)
                         HWY_ATTR { return from.rows.base + from.ids[i] * std::int64_t{stride}; };
    const std::int64_t prefetching_end = prefetch_end(from, count);
    LookaheadFetcher fetcher(lookahead, count / kGroup);
    std::int64_t i = 0;
    for (; i + kGroup <= count; i += kGroup) {
      fetcher.step();
      // Narrow stores would fill the store queue while they wait for a few lines.
      STREW_UNROLLED for (int line = 0; line < kGroup * kBytes; line += kCacheLine) {
        prefetch_ahead(to + i * kBytes + line);
      }
      if (i + kGroup <= prefetching_end) {
        STREW_UNROLLED for (int k = 0; k < kGroup; ++k) {
          __builtin_prefetch(row(i + k + from.prefetch));
          if (kBytes >= 16 && !is_aligned)
            __builtin_prefetch(row(i + k + from.prefetch) + kBytes - 1);
        }
      }
      STREW_UNROLLED for (int k = 0; k < kGroup; ++k)
          std::memcpy(to + (i + k) * kBytes, row(i + k), kBytes);
    }
    for (; i < count; ++i) std::memcpy(to + i * kBytes, row(i), kBytes);
  };
  if (kBytes <= 8 && from.rows.stride == kBytes)
    return run(std::integral_constant<std::int64_t, kBytes>());
  run(from.rows.stride);
}

void copy_past_caches(std::byte* to, const std::byte* from, std::int64_t bytes) {
  const hn::ScalableTag<std::uint8_t> d;
  const auto to_line =
      static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(to) % kCacheLine);
  const std::int64_t begin = std::min(to_line, bytes);
  const std::int64_t end = bytes - (bytes - begin) % kCacheLine;
  std::memcpy(to, from, begin);
  for (std::int64_t offset = begin; offset < end; offset += HWY_MAX_BYTES) {
    hn::Stream(load_lanes(d, from + offset), d, reinterpret_cast<std::uint8_t*>(to + offset));
  }
  std::memcpy(to + end, from + end, bytes - end);
  hwy::FlushStream();
}

}  // namespace
}  // namespace strew::cpu
HWY_AFTER_NAMESPACE();

namespace strew::cpu {

template <>
const MoveKernels Target<kThisIsa>::moves = {&transpose, &collect<>, &copy_past_caches};

}  // namespace strew::cpu
