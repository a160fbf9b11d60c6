// A small float sum in one launch: each team picks its own row's entries out of all the indices.
#pragma once

#include "cuda/kernels/index_reader.h"
#include "cuda/kernels/run_reader.h"
#include "plan/gpu_plan.h"

namespace strew::cuda {

struct OwnedRowsJob {
  Fold fold;  ///< Mirrored.
  int entries;
  /// Each owner is a row. Or each is an entry, and has that entry's row unless an earlier one does.
  bool owners_are_rows;
  int owners;
  int teams_per_owner;
  int team_columns;
  Output output;
  Input input;
  EntryReader indices;
};

template <class Rule>
struct FoldOwnedRows {
  static constexpr int kThreads = plan::kTeamThreads;
  static constexpr int kPhases = 5;
  static constexpr int kResidentTeams = 2;
  static constexpr int kBatch = 16;
  using Sums = Totals<Rule, 1>;

  struct Shared {
    std::int64_t row;
    int count;  ///< Of its entries; -1 if the row is not this team's.
    Several<std::uint32_t, plan::kMostOwnedEntries / 32> is_mine;
    Several<Sums, kThreads> runs;
  };

  OwnedRowsJob job;

  STREW_PORTABLE std::int64_t teams() const {
    return std::int64_t{job.owners} * job.teams_per_owner;
  }

  /// Then come the id of each entry, and the ids of the row's entries in order.
  STREW_PORTABLE std::size_t shared_bytes() const {
    return sizeof(Shared) + 2 * sizeof(std::uint32_t) * job.entries;
  }

  STREW_PORTABLE void operator()(int phase, std::int64_t team, int thread,
                                 std::byte* memory) const {
    Shared& shared = *reinterpret_cast<Shared*>(memory);
    auto* all_ids = reinterpret_cast<std::uint32_t*>(memory + sizeof(Shared));
    std::uint32_t* my_ids = all_ids + job.entries;
    const int owner = static_cast<int>(team) / job.teams_per_owner;
    const std::int64_t part = static_cast<int>(team) % job.teams_per_owner;
    if (phase == 0) return prepare(owner, thread, shared);
    if (phase == 1) return mark_entries(part * job.team_columns, thread, shared, all_ids);
    if (phase == 2) return list_entries(owner, thread, shared, all_ids, my_ids);

    const std::int64_t column = part * job.team_columns + thread % job.team_columns;
    const int run = thread / job.team_columns;
    if (shared.count < 0 || column >= job.output.columns) return;
    if (phase == 3) return fold_run(run, column, shared, my_ids, shared.runs[thread]);
    if (run == 0) join_runs(thread, column, shared);
  }

  STREW_PORTABLE int words() const { return (job.entries + 31) / 32; }

  STREW_PORTABLE void prepare(int owner, int thread, Shared& shared) const {
    if (thread < words()) shared.is_mine[thread] = 0;
    if (thread != 0) return;
    IndexBatch to = {owner};
    IndexBatch from;
    if (!job.owners_are_rows) job.indices.rows({owner, 1, owner + 1}, to, from);
    shared.row = to[0];
  }

  STREW_PORTABLE void mark_entries(std::int64_t column, int thread, Shared& shared,
                                   std::uint32_t* all_ids) const {
    if (shared.row == kNoRow) return;
    STREW_NO_UNROLL
    for (int first = thread; first < job.entries; first += kThreads * kIndexBatch) {
      const Entries batch = {first, kThreads, job.entries};
      IndexBatch to;
      IndexBatch from;
      job.indices.rows(batch, to, from);
      STREW_UNROLL
      for (int k = 0; k < kIndexBatch; ++k) {
        if (to[k] != shared.row) continue;
        const auto entry = static_cast<std::uint32_t>(batch[k]);
        add_atomically(&shared.is_mine[entry / 32], 1U << entry % 32);
        all_ids[entry] = Sums::kWeighs ? entry : static_cast<std::uint32_t>(from[k]);
        prefetch_row(from[k], column);
      }
    }
  }

  /// The few threads that fold a long row would otherwise wait for memory once per batch.
  STREW_PORTABLE void prefetch_row(std::int64_t row, std::int64_t column) const {
    const Table& source = job.input.source;
    if (!source.is_linear()) return;
    const std::int64_t end = lesser(column + job.team_columns, job.output.columns);
    STREW_NO_UNROLL
    for (; column < end; column += 32 / sizeof(typename Rule::In)) {
      prefetch(source.base + row * source.row_stride + column * source.column_stride);
    }
  }

  STREW_PORTABLE static int marked_before(const Shared& shared, int entry) {
    int count = count_bits(shared.is_mine[entry / 32] & ((1U << entry % 32) - 1));
    for (int word = 0; word < entry / 32; ++word) count += count_bits(shared.is_mine[word]);
    return count;
  }

  STREW_PORTABLE void list_entries(int owner, int thread, Shared& shared,
                                   const std::uint32_t* all_ids, std::uint32_t* my_ids) const {
    if (thread == kThreads - 1) {
      const int last = job.entries - 1;
      const bool mine =
          job.owners_are_rows || (shared.row != kNoRow && marked_before(shared, owner) == 0);
      shared.count =
          mine ? marked_before(shared, last) + count_bits(shared.is_mine[last / 32] >> last % 32)
               : -1;
    }
    if (thread >= words() || shared.is_mine[thread] == 0) return;
    std::uint32_t* next = my_ids + marked_before(shared, 32 * thread);
    for (std::uint32_t bits = shared.is_mine[thread]; bits != 0; bits &= bits - 1) {
      *next++ = all_ids[32 * thread + count_bits(~bits & (bits - 1))];
    }
  }

  STREW_PORTABLE void fold_run(int run, std::int64_t column, const Shared& shared,
                               const std::uint32_t* ids, Sums& totals) const {
    const auto begin = static_cast<Position>(run * kRunLength);
    const auto end = lesser<Position>(begin + kRunLength, shared.count);
    if (begin >= end) return;
    totals = total_of_run<Rule, 1, kBatch>(job.input, job.input.source, job.output, {ids},
                                           {begin, end}, run == 0, shared.row, column);
  }

  STREW_PORTABLE void join_runs(int thread, std::int64_t column, const Shared& shared) const {
    if (shared.count == 0) return Sums::keep(job.output, shared.row, column);
    Sums totals = shared.runs[thread];
    STREW_NO_UNROLL
    for (int run = 1; run * kRunLength < shared.count; ++run) {
      const Sums& next = shared.runs[run * job.team_columns + thread];
      totals.lanes[0] = Rule::join(totals.lanes[0], next.lanes[0]);
      totals.weight = Rule::join(totals.weight, next.weight);
    }
    totals.finish(job.output, shared.row, column, shared.count);
  }
};

template <class Launcher>
void dispatch(const OwnedRowsJob& job, Launcher& launcher) {
  visit_rule<Reduction::kAdd, Reduction::kWeightedAdd>(job.fold, [&]<class Rule>(Rule) {
    if constexpr (RealFloat<typename Rule::In>) launcher.teams(FoldOwnedRows<Rule>{job});
  });
}

}  // namespace strew::cuda
