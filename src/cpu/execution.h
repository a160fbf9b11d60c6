// What the executors share. Each runs a schedule in the scratch that it is given, and allocates
// nothing.
#pragma once

#include <atomic>

#include "cpu/kernels/scalar_ids.h"
#include "cpu/rows.h"
#include "cpu/threads.h"

namespace strew::cpu {

/// Unless it is kDone, the caller's arrays are as they were.
enum class Outcome : std::uint8_t {
  kDone,
  kBadIndex,
  kUnsorted,  ///< IndexStats::sorted was wrong.
  kLongRow,   ///< RunGuard::kProof failed.
};

/// What some entries' indices turn out to be.
enum class Found : std::uint8_t { kAll, kSomeDropped, kBadIndex };

struct Execution {
  const Problem& problem;
  const plan::Schedule& schedule;
  const plan::IndexStats& stats;
  const Kernels& kernels;
  const Context& context;
  std::byte* scratch;
  const Machine* machine = nullptr;  ///< For a schedule that runs others.

  template <class T = std::byte>
  T* piece(plan::Region plan::ScratchLayout::*region, std::int64_t index = 0) const {
    const auto& [offset, piece_bytes] = schedule.scratch.*region;
    return reinterpret_cast<T*>(scratch + offset + index * piece_bytes);
  }

  template <class Id>
  Id* kept_rows() const {
    return piece<Id>(&plan::ScratchLayout::kept_rows);
  }

  Tile tile(int index) const { return plan::tile_of(problem, schedule, stats, index); }
  Window out() const { return {problem.out, problem.out_item_bytes()}; }
  Window source() const { return {problem.source, problem.source_item_bytes()}; }
  /// Where start values are read, unless they are zero.
  Window start() const {
    return {problem.start == Start::kData ? problem.data : problem.out, problem.out_item_bytes()};
  }
  /// The same for a row with contributions, which the start pass may have copied already.
  Window start_of_segments() const { return schedule.start_workers > 0 ? out() : start(); }
  Window positions() const { return {problem.positions, sizeof(std::int64_t)}; }

  /// Sets `next` to what the first block of `entries` reads in order. Returns it, or null if there
  /// are none.
  const Lookahead* look_ahead(Range entries, Lookahead& next) const {
    return schedule.looks_ahead && entries.size() > 0 ? &(next = first_block_of(entries)) : nullptr;
  }
  Lookahead first_block_of(Range entries) const;

  /// parallel_for over tasks that may fail.
  template <class Task>
  Outcome attempt(int count, Task task) const {
    std::atomic<Outcome> outcome = Outcome::kDone;
    parallel_for(context, count, [&](int index) {
      if (const Outcome found = task(index); found != Outcome::kDone) outcome = found;
    });
    return outcome;
  }

  /// Calls task(rows, columns) on `workers` nearly equal parts of the output.
  template <class Task>
  void share_out(int workers, Task task) const {
    constexpr int kLeastRowsPerWorker = 8;
    const std::int64_t height = plan::out_rows(problem);
    const bool by_rows = height >= kLeastRowsPerWorker * workers || problem.columns < height;
    parallel_for(context, workers, [&](int worker) {
      const Range rows = by_rows ? plan::share(height, workers, worker) : Range{0, height};
      const Range columns =
          by_rows ? Range{0, problem.columns} : plan::share(problem.columns, workers, worker);
      if (rows.size() > 0 && columns.size() > 0) task(rows, columns);
    });
  }

  /// IdKernels::resolve for either width.
  template <class Id>
  bool resolve(const IndexArray& indices, std::int64_t first, std::int64_t count, Id* rows) const {
    if constexpr (sizeof(Id) == 4) {
      if (indices.present) return kernels.ids->resolve(indices, first, count, rows);
      std::iota(rows, rows + count, static_cast<Id>(first));
      return true;
    } else {
      return resolve_one_by_one(indices, first, count, rows);
    }
  }

  /// IdKernels::find_segments for either width.
  template <class Id>
  std::int64_t find_segments(const Id* rows, std::int64_t count, Id* segment_rows,
                             std::uint32_t* starts) const {
    if constexpr (sizeof(Id) == 4) {
      return kernels.ids->find_segments(rows, count, segment_rows, starts);
    } else {
      segment_rows[0] = rows[0];
      starts[0] = 0;
      return find_more_segments(rows, {1, count}, 1, segment_rows, starts);
    }
  }

  /// resolve(), judged by the array's own policy.
  template <class Id>
  Found find(const IndexArray& indices, std::int64_t first, std::int64_t count, Id* rows) const {
    if (resolve(indices, first, count, rows)) return Found::kAll;
    return indices.may_drop() ? Found::kSomeDropped : Found::kBadIndex;
  }

  /// The target rows of some entries, and their source rows if an array names those. The target of
  /// an entry that either array drops is kDropped.
  template <class Id>
  Found resolve_entries(std::int64_t first, std::int64_t count, Id* targets, Id* sources) const {
    const Found in_targets = find(problem.targets, first, count, targets);
    const Found in_sources =
        problem.sources.present ? find(problem.sources, first, count, sources) : Found::kAll;
    for (std::int64_t i = 0; in_sources != Found::kAll && i < count; ++i) {
      if (sources[i] == kDropped<Id>) targets[i] = kDropped<Id>;
    }
    return std::max(in_targets, in_sources);
  }
};

Outcome execute(const Execution& execution);

// The passes. Id is the type of row numbers.

/// Reads the indices, and verifies all that the schedule assumes of them.
Outcome check_indices(const Execution& execution);

/// Gives some of the outputs their start value.
void write_start(const Execution& execution, Range rows, Range columns);
/// The same for all of it, if the schedule has that pass.
void run_start_pass(const Execution& execution);

template <class Id>
Outcome gather_rows(const Execution& execution);
template <class Id>
Outcome fold_segments(const Execution& execution);
template <class Id>
Outcome multiply_rows(const Execution& execution);
Outcome softmax_by_tables(const Execution& execution);
Outcome run_batches(const Execution& execution);
Outcome run_directly(const Execution& execution);
Outcome stream_entries(const Execution& execution);
Outcome copy_last_writers(const Execution& execution);

}  // namespace strew::cpu
