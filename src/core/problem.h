// What every operator becomes once its arguments are checked.
#pragma once

#include <array>

#include "core/index_array.h"
#include "core/layout.h"
#include "core/reduction.h"

namespace strew {

/// The published planning rules differ by family; the arithmetic does not.
enum class Family : std::uint8_t { kScatter, kSegment, kGather };

/// What an output element holds before its first contribution.
enum class Start : std::uint8_t {
  kZero,
  kData,     ///< The element of Problem::data, which does not overlap the output.
  kInPlace,  ///< What it holds now.
};

/// For each entry i, in order: fold row sources(i) of `source` into row targets(i) of `out`.
/// No input overlaps `out`.
struct Problem {
  Family family = Family::kScatter;
  Fold fold = {Reduction::kAdd, DType::kFloat32};
  Divisor divisor = Divisor::kNone;
  Start start = Start::kInPlace;
  Device device;

  std::int64_t entries = 0;
  std::int64_t rows = 0;  ///< Of `out`.
  std::int64_t source_rows = 0;
  std::int64_t columns = 0;

  IndexArray targets;  ///< Absent in a gather.
  IndexArray sources;  ///< Absent in a scatter.
  Matrix out;          ///< Of fold.out_dtype().
  Matrix source;       ///< Of fold.dtype.
  Matrix data;         ///< Of fold.out_dtype(); only for Start::kData.

  /// For kWeightedAdd: entries x heads. Each head weighs columns / heads neighbouring columns.
  Matrix weights;
  DType weight_dtype = DType::kFloat32;
  std::int64_t heads = 1;

  /// What a gather writes for a dropped entry: the fill value, repeated to 16 bytes.
  std::array<std::byte, 16> fill = {};

  /// The caller cannot see `out` yet, so it may be written before all indices are checked.
  bool out_is_fresh = false;
  /// `out` holds zeros already.
  bool out_is_zeroed = false;

  Bounds bounds() const { return targets.present ? targets.bounds : sources.bounds; }
  std::int64_t source_item_bytes() const { return item_size(fold.dtype); }
  std::int64_t out_item_bytes() const { return item_size(fold.out_dtype()); }
  std::int64_t partial_item_bytes() const { return item_size(fold.partial_dtype()); }
};

}  // namespace strew
