// Folds from a copy of the whole source table in each team's shared memory.
#pragma once

#include "cuda/kernels/fold.h"

namespace strew::cuda {

struct FullLoadJob {
  std::int64_t teams;
  int source_rows;
  FoldJob fold;
};

template <class Rule, int kLanes>
struct FoldLoadedTable {
  static constexpr int kThreads = 1024;
  static constexpr int kPhases = 2;
  static constexpr int kResidentTeams = 1;
  // Shared memory answers so soon that a deeper batch would only cost registers.
  static constexpr int kBatch = 4;
  using Storage = typename Totals<Rule, kLanes>::Values::Storage;

  FullLoadJob job;

  STREW_PORTABLE std::int64_t teams() const { return job.teams; }
  STREW_PORTABLE int row_units() const { return static_cast<int>(job.fold.slabs.blocks); }
  STREW_PORTABLE std::size_t shared_bytes() const {
    return sizeof(Storage) * job.source_rows * row_units();
  }

  STREW_PORTABLE void operator()(int phase, std::int64_t team, int thread,
                                 std::byte* shared) const {
    if (phase == 0) {
      const Table& source = job.fold.input.source;
      for (int unit = thread; unit < job.source_rows * row_units(); unit += kThreads) {
        const std::byte* address = source.at(unit / row_units(), unit % row_units() * kLanes);
        write(shared + unit * sizeof(Storage), source.get<Storage>(address));
      }
      return;
    }
    const Table copy = {shared, row_units() * std::int64_t{sizeof(Storage)},
                        sizeof(typename Rule::In)};
    // Warps are dealt out in turn, so that every team has work even if there is little.
    const std::int64_t first = (thread / 32 * job.teams + team) * 32 + thread % 32;
    const std::int64_t items = job.fold.threads();
    STREW_NO_UNROLL
    for (std::int64_t item = first; item < items; item += job.teams * kThreads) {
      fold_run<Rule, kLanes, kBatch, true>(job.fold, copy, item);
    }
  }
};

template <class Launcher>
void dispatch(const FullLoadJob& job, Launcher& launcher) {
  visit_float_lanes(job.fold.fold.dtype, job.fold.wide,
                    [&]<class T, int kLanes>(Packet<T, kLanes>) {
                      launcher.teams(FoldLoadedTable<Arithmetic<Reduction::kAdd, T>, kLanes>{job});
                    });
}

}  // namespace strew::cuda
