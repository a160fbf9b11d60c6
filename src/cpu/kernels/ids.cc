// IdKernels: from the caller's indices to lists of rows. The plain loops here are written for the
// compiler to vectorise, which it does well even where coordinates are interleaved.

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "cpu/kernels/lanes.h"
#include "cpu/kernels/prefetch.h"
#include "cpu/kernels/scalar_ids.h"

HWY_BEFORE_NAMESPACE();
namespace strew::cpu {
namespace {

using Id = std::uint32_t;

constexpr hn::ScalableTag<Id> kIds;
constexpr auto kIdLanes = static_cast<std::int64_t>(hn::MaxLanes(kIds));
static_assert(kIdLanes <= kListPadding);

/// The commonest form: at least a vector of dense indices on one axis. Returns whether all are
/// below `limit` as they stand.
template <class Index>
bool narrow_dense(const std::byte* values, std::int64_t count, std::int64_t limit, Id* rows) {
  auto largest = hn::Zero(kIds);
  auto all_bits = hn::Zero(kIds);
  for (std::int64_t next = 0; next < count; next += kIdLanes) {
    const std::int64_t i = std::min(next, count - kIdLanes);
    const auto first = load_lanes(kIds, values + i * sizeof(Index));
    auto row = first;
    if constexpr (sizeof(Index) == 8) {
      const auto second = load_lanes(kIds, values + i * sizeof(Index) + HWY_MAX_BYTES);
      row = hn::ConcatEven(kIds, second, first);
      hn::StoreU(row, kIds, rows + i);
      all_bits = hn::Or3(all_bits, first, second);
    } else {
      hn::StoreU(row, kIds, rows + i);
    }
    largest = hn::Max(largest, row);
  }
  return hn::AllTrue(kIds, hn::Lt(largest, hn::Set(kIds, static_cast<Id>(limit)))) &&
         hn::AllTrue(kIds, hn::Eq(hn::ConcatOdd(kIds, all_bits, all_bits), hn::Zero(kIds)));
}

/// Tuples of kDepth coordinates, `tuple_step` and `coordinate_step` bytes apart.
template <class Index, int kDepth, bool kWraps>
HWY_INLINE bool resolve_tuples(const IndexArray& indices, const std::byte* HWY_RESTRICT tuples,
                               std::int64_t tuple_step, std::int64_t coordinate_step,
                               std::int64_t count, Id* HWY_RESTRICT rows) {
  using Unsigned = std::make_unsigned_t<Index>;
  constexpr int kSignBit = std::numeric_limits<Index>::digits;
  std::array<Unsigned, kDepth> limits;
  for (int axis = 0; axis < kDepth; ++axis) limits[axis] = indices.limits[axis];

  // The sign of `inside` stays set while 0 <= coordinate < limit, without comparisons or branches.
  Unsigned all_inside = ~Unsigned{0};
  for (std::int64_t i = 0; i < count; ++i) {
    Id row = 0;
    for (int axis = 0; axis < kDepth; ++axis) {
      auto coordinate = load<Unsigned>(tuples + i * tuple_step + axis * coordinate_step);
      if (kWraps) coordinate += limits[axis] & -(coordinate >> kSignBit);
      all_inside &= (coordinate - limits[axis]) & ~coordinate;
      row = row * static_cast<Id>(limits[axis]) + static_cast<Id>(coordinate);
    }
    rows[i] = row;
  }
  if (all_inside >> kSignBit) return true;

  for (std::int64_t i = 0; i < count; ++i) {
    Unsigned inside = ~Unsigned{0};
    for (int axis = 0; axis < kDepth; ++axis) {
      auto coordinate = load<Unsigned>(tuples + i * tuple_step + axis * coordinate_step);
      if (kWraps) coordinate += limits[axis] & -(coordinate >> kSignBit);
      inside &= (coordinate - limits[axis]) & ~coordinate;
    }
    rows[i] |= static_cast<Id>(inside >> kSignBit) - 1;
  }
  return false;
}

template <class Index, int kDepth = 4>
bool resolve_as(const IndexArray& indices, const std::byte* tuples, std::int64_t count, Id* rows) {
  if constexpr (kDepth > 1) {
    if (indices.depth < kDepth) return resolve_as<Index, kDepth - 1>(indices, tuples, count, rows);
  }
  constexpr std::int64_t kItem = sizeof(Index);
  const std::int64_t step = indices.entries.stride();
  if (step != kDepth * kItem || (kDepth > 1 && indices.coordinate_stride != kItem)) {
    const std::int64_t inner = indices.coordinate_stride;
    return indices.bounds == Bounds::kWrap
               ? resolve_tuples<Index, kDepth, true>(indices, tuples, step, inner, count, rows)
               : resolve_tuples<Index, kDepth, false>(indices, tuples, step, inner, count, rows);
  }
  if (kDepth == 1 && count >= kIdLanes &&
      narrow_dense<Index>(tuples, count, indices.limits[0], rows)) {
    return true;
  }
  constexpr std::int64_t kStep = kDepth * kItem;
  return indices.bounds == Bounds::kWrap
             ? resolve_tuples<Index, kDepth, true>(indices, tuples, kStep, kItem, count, rows)
             : resolve_tuples<Index, kDepth, false>(indices, tuples, kStep, kItem, count, rows);
}

/// The row-major numbers of the coordinates, a stretch of evenly spaced tuples at a time.
bool resolve_coordinates(const IndexArray& indices, std::int64_t first, std::int64_t count,
                         Id* rows) {
  const auto resolve_stretch =
      indices.dtype == DType::kInt64 ? &resolve_as<std::int64_t> : &resolve_as<std::int32_t>;
  const Axes& entries = indices.entries;
  if (entries.is_linear()) {
    return resolve_stretch(indices, indices.base + first * entries.stride(), count, rows);
  }
  const std::int64_t stretch = entries.sizes[entries.rank - 1];
  bool all_inside = true;
  for (std::int64_t i = 0, length = stretch - first % stretch; i < count;
       i += std::exchange(length, stretch)) {
    all_inside &= resolve_stretch(indices, indices.base + entries.offset(first + i),
                                  std::min(length, count - i), rows + i);
  }
  return all_inside;
}

/// Counts through the last two axes of the origins, so that few entries need a division.
void add_origins(const IndexArray& indices, std::int64_t first, std::int64_t count,
                 Id* HWY_RESTRICT rows) {
  const Axes& origins = indices.origins;
  const int last = origins.rank - 1;
  const std::int64_t stretch = last >= 0 ? origins.sizes[last] : INT64_MAX;
  const std::int64_t stretches = last >= 1 ? origins.sizes[last - 1] : 1;
  const auto step = static_cast<Id>(last >= 0 ? origins.strides[last] : 0);
  const auto stretch_step = static_cast<Id>(last >= 1 ? origins.strides[last - 1] : 0);
  const auto row_step = static_cast<Id>(indices.row_step);
  for (std::int64_t i = 0; i < count;) {
    std::int64_t inner = (first + i) % stretch;
    auto base = static_cast<Id>(origins.offset(first + i - inner));
    for (std::int64_t outer = (first + i) / stretch % stretches; outer < stretches && i < count;
         ++outer, inner = 0, base += stretch_step) {
      const std::int64_t end = i + std::min(stretch - inner, count - i);
      for (Id origin = base + static_cast<Id>(inner) * step; i < end; ++i, origin += step) {
        rows[i] = rows[i] == kDropped<Id> ? kDropped<Id> : origin + rows[i] * row_step;
      }
    }
  }
}

bool has_fast_form(const IndexArray& indices) {
  if (indices.depth < 1 || indices.depth > 4) return false;
  if (indices.dtype != DType::kInt32) return indices.dtype == DType::kInt64;
  std::int64_t all_limits = 0;
  for (int axis = 0; axis < indices.depth; ++axis) all_limits |= indices.limits[axis];
  return all_limits <= std::numeric_limits<std::int32_t>::max();
}

bool resolve(const IndexArray& indices, std::int64_t first, std::int64_t count, Id* rows) {
  if (!has_fast_form(indices)) return resolve_one_by_one(indices, first, count, rows);
  const bool all_inside = resolve_coordinates(indices, first, count, rows);
  if (indices.has_origins()) add_origins(indices, first, count, rows);
  return all_inside;
}

template <class Index>
std::int64_t largest_of_dense(const std::byte* values, std::int64_t count) {
  Index most = -1;
  for (std::int64_t i = 0; i < count; ++i) {
    most = std::max(most, load<Index>(values + i * sizeof(Index)));
  }
  return most;
}

std::int64_t largest(const IndexArray& indices, std::int64_t first, std::int64_t count) {
  if (indices.entries.is_dense(item_size(indices.dtype))) {
    const std::byte* values = indices.base + indices.entries.offset(first);
    if (indices.dtype == DType::kInt64) return largest_of_dense<std::int64_t>(values, count);
    if (indices.dtype == DType::kInt32) return largest_of_dense<std::int32_t>(values, count);
  }
  std::int64_t most = -1;
  for (std::int64_t entry = first; entry < first + count; ++entry) {
    most = std::max(most, indices.coordinate_at(indices.base + indices.entries.offset(entry)));
  }
  return most;
}

std::int64_t select(const Id* rows, const Id* sources, std::int64_t count, Range wanted,
                    Id* kept_rows, Id* kept_sources) {
  const auto lowest = static_cast<Id>(wanted.begin);
  const auto span = static_cast<Id>(wanted.size());
  std::int64_t kept = 0;
  std::int64_t i = 0;
  for (; i + kIdLanes <= count; i += kIdLanes) {
    const auto row = hn::LoadU(kIds, rows + i);
    const auto keep = hn::Lt(hn::Sub(row, hn::Set(kIds, lowest)), hn::Set(kIds, span));
    // Compressing straight to memory is microcoded, and far slower, on some CPUs.
    hn::StoreU(hn::Compress(hn::LoadU(kIds, sources + i), keep), kIds, kept_sources + kept);
    hn::StoreU(hn::Compress(row, keep), kIds, kept_rows + kept);
    kept += static_cast<std::int64_t>(hn::CountTrue(kIds, keep));
  }
  for (; i < count; ++i) {
    const Id row = rows[i];
    std::memmove(&kept_sources[kept], &sources[i], sizeof(Id));
    kept_rows[kept] = row;
    kept += row - lowest < span;
  }
  return kept;
}

void count_rows(const Id* rows, std::int64_t length, Id* counts, std::span<const std::byte> next) {
  constexpr std::int64_t kGroup = 16;
  const Lookahead lookahead = {next};
  LookaheadFetcher fetcher(&lookahead, length / kGroup);
  std::int64_t i = 0;
  for (; i + kGroup <= length; i += kGroup) {
    fetcher.step();
    STREW_UNROLLED for (int k = 0; k < kGroup; ++k)++ counts[rows[i + k]];
  }
  for (; i < length; ++i) ++counts[rows[i]];
}

std::int64_t find_segments(const Id* rows, std::int64_t count, Id* segment_rows, Id* starts) {
  segment_rows[0] = rows[0];
  starts[0] = 0;
  std::int64_t segments = 1;
  std::int64_t i = 1;
  auto positions = hn::Iota(kIds, 1);
  auto decreases = hn::Zero(kIds);
  for (; i + kIdLanes <= count; i += kIdLanes) {
    const auto row = hn::LoadU(kIds, rows + i);
    const auto before = hn::LoadU(kIds, rows + i - 1);
    const auto begins = hn::Not(hn::Eq(row, before));
    decreases = hn::Or(decreases, hn::Xor(hn::Max(row, before), row));
    hn::StoreU(hn::Compress(row, begins), kIds, segment_rows + segments);
    hn::StoreU(hn::Compress(positions, begins), kIds, starts + segments);
    segments += static_cast<std::int64_t>(hn::CountTrue(kIds, begins));
    positions = hn::Add(positions, hn::Set(kIds, kIdLanes));
  }
  if (!hn::AllTrue(kIds, hn::Eq(decreases, hn::Zero(kIds)))) return 0;
  return find_more_segments(rows, {i, count}, segments, segment_rows, starts);
}

}  // namespace
}  // namespace strew::cpu
HWY_AFTER_NAMESPACE();

namespace strew::cpu {

template <>
const IdKernels Target<kThisIsa>::ids = {&resolve, &largest, &select, &count_rows, &find_segments};

}  // namespace strew::cpu
