// The vector kernels. They see 32-bit row numbers and evenly spaced rows; index types, depths and
// other layouts are gone before one is chosen.
#pragma once

#include <strew/context.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>

#include "core/index_array.h"
#include "core/reduction.h"
#include "plan/schedule.h"

namespace strew::cpu {

/// Stands for the row of an entry that is out of bounds.
template <class Id>
inline constexpr Id kDropped = ~Id{0};

/// Kernels that compress a list may write this many values past the end of what they keep.
inline constexpr int kListPadding = 16;

using plan::kBlock;

template <class T>
struct alignas(64) BlockList : std::array<T, kBlock + kListPadding> {};

/// 0, 1, 2, ...: the list that names consecutive rows.
inline constexpr auto kConsecutive = [] {
  BlockList<std::uint32_t> list = {};
  std::iota(list.begin(), list.end(), 0);
  return list;
}();

/// What the block after this one will read in order. A kernel prefetches it as it goes; otherwise
/// memory would be idle while the kernel works, and the core while the indices arrive.
using Lookahead = std::array<std::span<const std::byte>, 2>;

struct Rows {
  std::byte* base = nullptr;
  std::int64_t stride = 0;

  std::byte* operator[](std::int64_t row) const { return base + row * stride; }
};

/// Rows that a list names, one per segment or entry.
struct ListedRows {
  Rows rows = {};
  const std::uint32_t* ids = nullptr;
  /// How far down the list to prefetch; 0 for not at all.
  int prefetch = 0;

  std::byte* operator[](std::int64_t position) const { return rows[ids[position]]; }
};

/// What a fold's accumulators start from.
enum class Origin : std::uint8_t { kZero, kIdentity, kOutRow, kPartialRow };

/// Folds each segment's source rows in registers, by the run rule, and writes one row for it.
/// Columns are dense. A segment has at most kRunLength^2 entries, and may be empty.
struct FoldJob {
  std::int64_t segments = 0;
  const std::uint32_t* starts = nullptr;  ///< segments + 1 positions in the source list.
  std::int64_t columns = 0;
  ListedRows source = {};
  const std::byte* weights = nullptr;  ///< For kWeightedAdd: an accumulator per listed source row.
  /// For Kernels::fold_heads, which divides nothing: a listed source row has `heads` weights, of
  /// which column c takes number column_heads[c]. A vector's worth past the last may be read.
  std::int64_t heads = 1;
  const std::uint32_t* column_heads = nullptr;
  Origin origin = Origin::kZero;
  ListedRows start = {};  ///< For an origin that is a row. It may be `out`.
  ListedRows out = {};
  bool writes_partials = false;  ///< `out` has Fold::partial_dtype() instead of out_dtype().
  /// Applied to a segment's mass: its count or, with weights, sum(w) or sum(w * w). 0 gives 0.
  Divisor divisor = Divisor::kNone;
  /// If set, an accumulator per segment. A job that writes partials divides nothing, and leaves the
  /// masses of its weights here. Any other job takes these in place of its own.
  Rows masses = {};
  /// For WinnerKernels::fold, whose segments are not empty: an int64 row beside each of `out`. A
  /// listed source row has the position first_position + positions[i].
  ListedRows winners = {};
  const std::uint32_t* positions = nullptr;
  std::int64_t first_position = 0;
  const Lookahead* lookahead = nullptr;
};

/// A count per table row, which wraps to 0 with the last entry of a run.
struct RunCounter {
  std::uint8_t* counts = nullptr;
  void (*end_run)(void* state, std::uint32_t row) = nullptr;
  void* state = nullptr;
};

/// Folds source rows into a table of Fold::partial_dtype(), one entry after another.
struct ApplyJob {
  std::int64_t entries = 0;
  std::int64_t columns = 0;
  ListedRows table = {};
  ListedRows source = {};
  std::int64_t table_step = 0;  ///< Bytes from one column to the next.
  std::int64_t source_step = 0;
  RunCounter runs = {};  ///< Optional.
  const Lookahead* lookahead = nullptr;
};

/// An ApplyJob for a max or min that notes which entry holds each element.
struct WinnerJob {
  std::int64_t entries = 0;
  std::int64_t columns = 0;
  ListedRows table = {};
  Rows winners = {};  ///< int64, with the rows of `table`.
  ListedRows source = {};
  std::int64_t table_step = 0;
  std::int64_t winner_step = 0;
  std::int64_t source_step = 0;
  std::int64_t first_position = 0;  ///< Of source row 0.
  Rows source_winners = {};         ///< If set: dense positions, one for each source element.
  bool first_entry_wins =
      false;  ///< An element without a winner holds the identity, and loses a tie.
  const Lookahead* lookahead = nullptr;
};

/// Per entry, the dot product of each of `heads` stretches of `width` dense columns of two rows.
struct DotJob {
  std::int64_t entries = 0;
  std::int64_t heads = 0;
  std::int64_t width = 0;
  ListedRows left = {};
  ListedRows right = {};
  ListedRows out = {};
  /// If set, for one entry and head: the kDotPartials of the columns before, which it adds to.
  std::byte* partials = nullptr;
  const Lookahead* lookahead = nullptr;
};

using DotRows = void (*)(const DotJob&);
using FoldRows = void (*)(const FoldJob&);
using ApplyRows = void (*)(const ApplyJob&);

struct WinnerKernels {
  FoldRows fold;
  void (*apply)(const WinnerJob&);
};

/// The steps of core/exponential.h on `count` dense elements. Terms and sums are accumulators, and
/// the rest has the data's type. `out` may be `first`.
struct SoftmaxKernels {
  using Step = void (*)(std::byte* out, const std::byte* first, const std::byte* second,
                        std::int64_t count);
  Step terms;     ///< Of values and maxima.
  Step shares;    ///< Of terms and sums.
  Step log_sums;  ///< Of maxima and sums.
};

struct IdKernels {
  /// Writes the rows of `count` entries, kDropped for one that is out of bounds. Returns whether
  /// all were in bounds.
  bool (*resolve)(const IndexArray& indices, std::int64_t first, std::int64_t count,
                  std::uint32_t* rows);

  /// The largest of `count` one-coordinate indices, or -1 if that is larger.
  std::int64_t (*largest)(const IndexArray& indices, std::int64_t first, std::int64_t count);

  /// Keeps the pairs whose row is in `wanted`, and returns their number. It may work in place.
  std::int64_t (*select)(const std::uint32_t* rows, const std::uint32_t* sources,
                         std::int64_t count, Range wanted, std::uint32_t* kept_rows,
                         std::uint32_t* kept_sources);

  /// Adds 1 to counts[row] for each row, and meanwhile prefetches `next`.
  void (*count)(const std::uint32_t* rows, std::int64_t length, std::uint32_t* counts,
                std::span<const std::byte> next);

  /// Lists each stretch of equal rows among count >= 1, and where it starts. Returns their number,
  /// or 0 if the rows ever decrease.
  std::int64_t (*find_segments)(const std::uint32_t* rows, std::int64_t count,
                                std::uint32_t* segment_rows, std::uint32_t* starts);
};

using plan::kTransposedBytes;

struct MoveKernels {
  /// Element c of to[r] becomes element r of from[c].
  void (*transpose)(const Rows& to, const Rows& from, std::int64_t rows, std::int64_t columns,
                    std::int64_t item_bytes);

  /// Copies `count` listed rows of 1, 2, 4, ... or 64 bytes to consecutive places.
  void (*collect)(std::byte* to, const ListedRows& from, std::int64_t count, std::int64_t row_bytes,
                  const Lookahead* lookahead);

  /// A copy that neither reads its destination nor leaves it in a cache.
  void (*copy_past_caches)(std::byte* to, const std::byte* from, std::int64_t bytes);
};

/// The kernels of one instruction set.
struct Kernels {
  FoldRows (*fold)(Fold);    ///< For all but kUpdate.
  ApplyRows (*apply)(Fold);  ///< For all but kWeightedAdd.
  FoldRows (*fold_heads)(DType);
  WinnerKernels (*winners)(Fold);
  const SoftmaxKernels& (*softmax)(DType);
  DotRows (*dot)(DType);
  const IdKernels* ids;
  const MoveKernels* moves;
};

/// The kernels of the widest instruction set that the CPU, STREW_ISA and `cap` allow.
const Kernels& kernels_for(std::optional<Isa> cap);

// Each kernel file is compiled once per instruction set, and defines its part for that one.
template <Isa kIsa>
struct Target {
  static FoldRows fold(Fold fold);
  static ApplyRows apply(Fold fold);
  static FoldRows fold_heads(DType dtype);
  static WinnerKernels winners(Fold fold);
  static const SoftmaxKernels& softmax(DType dtype);
  static DotRows dot(DType dtype);
  static const IdKernels ids;
  static const MoveKernels moves;
};

}  // namespace strew::cpu
