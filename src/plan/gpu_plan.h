// Chooses how a GPU runs a problem, from shapes, strides, alignment and Groups alone.
#pragma once

#include <strew/plan.h>

#include <cstdint>

#include "core/problem.h"
#include "plan/gpu_tuning.h"

namespace strew::plan {

/// The widest load or store of one thread.
inline constexpr int kWideBytes = 16;
/// The threads of a block in Strategy::kOwnedRows and kPrivateCopies.
inline constexpr int kTeamThreads = 256;
/// Strategy::kOwnedRows lists a row's entries in shared memory.
inline constexpr std::int64_t kMostOwnedEntries = 4096;
/// The threads of a block of dot products, each of which finishes one.
inline constexpr int kMostTeamProducts = 128;
/// Positions in sorted order have 32 bits, with room to step past the end.
inline constexpr std::int64_t kMostSortedEntries = (std::int64_t{1} << 32) - (1 << 16);

/// What travels with each key through the sort.
enum class Payload : std::uint8_t {
  kEntry,
  kSourceRow,
  kValue,  ///< The row itself, if it has at most 4 bytes: it is then read in input order.
};

struct GpuSort {
  int key_bits = 0;
  bool wide_keys = false;
  /// One kernel groups the entries, and skips the sort if it finds them in order.
  bool in_one_launch = false;
  bool expects_order = false;
  std::int64_t team_step = 0;  ///< See GpuTuning::sorted_entries_step.
  Payload payload = Payload::kEntry;
};

struct GpuPlan {
  Strategy strategy = Strategy::kGrid;
  const char* rule = "";
  /// No entry contributes anything, so only the start values are written.
  bool is_idle = false;
  /// The entries are taken in the order of their rows: that of a Groups, unless the call sorts.
  bool is_grouped = false;
  bool sorts = false;
  /// A launch of its own lists the source rows in that order.
  bool lists_sources = false;
  /// Work goes by output row. If not, it goes by entry, and leaves all other rows alone.
  bool visits_every_row = false;
  /// How much of a source row one thread takes.
  int block_bytes = 0;

  /// Grouped rows are folded in slabs of so many such blocks.
  std::int64_t slab_blocks = 0;
  /// Rows longer than 2^run_bits entries are cut, and joined by later launches.
  int run_bits = 0;

  GpuSort sort = {};
  /// Blocks of threads in kFullLoad and kPrivateCopies, or per row in kOwnedRows.
  std::int64_t teams = 0;
  /// Rows in each team's shared memory in kPrivateCopies; a power of two.
  int cached_rows = 0;
  int team_products = 0;  ///< In Family::kDot.
};

/// Throws ValueError if the problem needs a sort and has over kMostSortedEntries.
GpuPlan plan_gpu(const Problem& problem, const GpuMachine& machine, const GpuTuning& tuning,
                 Strategy forced);

/// The sort that makes a Groups of a problem's targets. It throws likewise.
GpuSort plan_grouping(const Problem& problem, const GpuTuning& tuning);

/// Whether a Groups has the span of every segment.
constexpr bool keeps_row_spans(const Grouping& grouping) {
  return grouping.segments <= grouping.entries;
}

/// The plan as its caller sees it.
Plan describe(const GpuPlan& plan, const Problem& problem, const GpuMachine& machine);

/// The most bytes, up to kWideBytes, into which all rows divide as aligned pieces of memory. It is
/// under `item_bytes` if the elements themselves are not aligned.
int piece_bytes(const Matrix& matrix, int item_bytes);

/// The matrix whose rows the entries go through in order, as far as one does.
const Matrix& sequential_matrix(const Problem& problem);

/// How many neighbouring columns lie closer together than the rows: all of a row-major matrix,
/// those after a middle axis, or one if the last axis is indexed.
std::int64_t inner_columns(const Matrix& matrix);

constexpr bool weighs(const Problem& problem) {
  return problem.fold.reduction == Reduction::kWeightedAdd;
}

/// The size of one column's total in a row that is cut, with its position if that is sought.
inline std::int64_t total_bytes(const Problem& problem) {
  const std::int64_t bytes = problem.partial_item_bytes();
  return problem.finds_positions ? 2 * std::max<std::int64_t>(bytes, 4) : bytes;
}

/// Whether there are kernels that fold kWideBytes at a time.
constexpr bool has_wide_kernels(Fold fold, bool finds_positions) {
  if (is_real_float(fold.dtype)) return true;
  return fold.out_dtype() == fold.dtype && fold.reduction != Reduction::kMul && !finds_positions;
}

/// The columns that a team of kOwnedRows folds. It has a thread for each run of each.
constexpr std::int64_t owned_columns(std::int64_t entries) {
  return kTeamThreads / ceil_div(entries, kRunLength);
}

}  // namespace strew::plan
