// What every operator becomes once its arguments are checked.
#pragma once

#include <algorithm>
#include <array>

#include "core/index_array.h"
#include "core/layout.h"
#include "core/reduction.h"

namespace strew {

/// The published planning rules differ between scatters and segments; the arithmetic does not.
enum class Family : std::uint8_t {
  kScatter,
  kSegment,
  kGather,
  /// Element (i, h) of `out` is the dot product of head h of two rows: row sources(i) of `source`,
  /// and row targets(i) of `data`, which has `rows` rows. A dropped entry gives 0.
  kDot,
};

/// What an output element holds before its first contribution.
enum class Start : std::uint8_t {
  kZero,
  kData,      ///< The element of Problem::data, which does not overlap the output.
  kInPlace,   ///< What it holds now.
  kIdentity,  ///< That of the fold. An element without contributions gets Problem::fill.
};

/// What is made of each row's max and its sum of exponentials; see core/exponential.h. The fold is
/// that of a sum, and the start kIdentity.
enum class Softmax : std::uint8_t {
  kNone,
  kShares,     ///< `out` has a row per entry, and that of a dropped entry is 0.
  kLogSumExp,  ///< `out` has `rows` rows, as usual.
};

/// Where each element has an index of its own, the entries form an array of shape (tables, along,
/// inner), and `along` is the indexed axis.
struct EntryShape {
  /// If over 1, so many equal parts of the entries index equal parts of the rows, in order.
  std::int64_t tables = 1;
  std::int64_t along = INT64_MAX;
  std::int64_t inner = 1;

  /// What Problem::positions reports for an entry.
  STREW_PORTABLE std::int64_t position(std::int64_t entry) const { return entry / inner % along; }
};

/// For each entry i, in order: fold row sources(i) of `source` into row targets(i) of `out`.
/// No input overlaps an output.
struct Problem {
  Family family = Family::kScatter;
  Fold fold = {Reduction::kAdd, DType::kFloat32};
  Divisor divisor = Divisor::kNone;
  Softmax softmax = Softmax::kNone;
  Start start = Start::kInPlace;
  Device device;

  std::int64_t entries = 0;
  std::int64_t rows = 0;  ///< Of `out`.
  std::int64_t source_rows = 0;
  std::int64_t columns = 0;
  /// The columns are so many equal blocks, one for each position on the axes before the indexed.
  std::int64_t batches = 1;
  EntryShape entry_shape;

  IndexArray targets;  ///< Absent in a gather.
  IndexArray sources;  ///< Absent in a scatter, and in a segment operator that is not sparse.
  Matrix out;          ///< Of fold.out_dtype().
  Matrix source;       ///< Of fold.dtype.
  Matrix data;         ///< Of fold.out_dtype(); only for Start::kData.

  /// For a max or min: int64, like `out`. Each is the position of the first entry that attains the
  /// result; -1 if there is none, or the start value from `data` or `out` attains it.
  bool finds_positions = false;
  Matrix positions;

  /// For kWeightedAdd: entries x heads. Each head weighs columns / heads neighbouring columns.
  Matrix weights;
  DType weight_dtype = DType::kFloat32;
  std::int64_t heads = 1;

  /// For a gather's dropped entries, and Start::kIdentity: an element, repeated to 16 bytes.
  std::array<std::byte, 16> fill = {};

  /// The caller cannot see the outputs yet, so they may be written before all indices are checked.
  bool out_is_fresh = false;
  /// `out` holds zeros already.
  bool out_is_zeroed = false;

  bool may_drop() const { return targets.may_drop() || sources.may_drop(); }
  bool may_fail() const { return targets.may_fail() || sources.may_fail(); }
  /// No row has more contributions.
  std::int64_t longest_row() const {
    return targets.grouping ? targets.grouping->longest : std::min(entries, entry_shape.along);
  }
  std::int64_t source_item_bytes() const { return item_size(fold.dtype); }
  std::int64_t out_item_bytes() const { return item_size(fold.out_dtype()); }
  std::int64_t partial_item_bytes() const { return item_size(fold.partial_dtype()); }
};

}  // namespace strew
