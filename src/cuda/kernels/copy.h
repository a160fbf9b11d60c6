// Copies rows: gathers, updates, and the start values of an output.
#pragma once

#include "cuda/kernels/groups.h"
#include "cuda/kernels/index_reader.h"
#include "cuda/kernels/slabs.h"
#include "cuda/kernels/table.h"
#include "plan/gpu_plan.h"

namespace strew::cuda {

/// Two tables, cut into the same units.
struct Copier {
  Table out;
  Table source;
  int unit_bytes;
  int unit_columns = 1;
  Slabs units = {};
};

/// What item i of a CopyJob copies. The routes that read `ids` come last.
enum class Route : std::uint8_t {
  kFill,           ///< `fill` to row i.
  kFillNamed,      ///< `fill` to row indices(i).
  kFillDropped,    ///< `fill` to row i, if indices(i) is dropped.
  kGather,         ///< Row indices(i) to row i, or `fill` if it is dropped.
  kWinnerOfRow,    ///< Row ids[i] - 1 to row i, unless ids[i] is 0.
  kEntryIfWinner,  ///< Row i to row r = indices(i), if ids[r] is i + 1.
  kLastSorted,  ///< Row ids[i] to row keys[i], unless that is dropped or the next key is the same.
};

struct CopyJob {
  Copier copier;
  Route route;
  std::int64_t items;
  WideUnit fill = {};
  Order ids = {};
  Keys keys = {};
  std::int64_t dropped_key = 0;
  IndexReader indices = {};
};

inline CopyJob clearing(std::uint32_t* words, std::int64_t count) {
  return {{{reinterpret_cast<std::byte*>(words), sizeof(*words)}, {}, sizeof(*words)},
          Route::kFill,
          count};
}

/// A thread copies one unit of each of kIndexBatch rows.
template <class U>
struct CopyRows {
  CopyJob job;

  STREW_PORTABLE std::int64_t step() const { return ceil_div(job.items, kIndexBatch); }
  STREW_PORTABLE std::int64_t threads() const { return job.copier.units.threads(step()); }

  STREW_PORTABLE void operator()(std::int64_t thread) const {
    const auto& [out, source, unit_bytes, unit_columns, row_units] = job.copier;
    const auto [first, unit] = row_units.place(thread, step());
    if (unit >= row_units.blocks) return;
    IndexBatch to;
    IndexBatch from;
    find_rows({first, step(), job.items}, to, from);

    Several<U, kIndexBatch> units;
    const std::byte* values = source.column_base(unit * unit_columns);
    const U fill = fill_at(unit);
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) {
      units[k] = from[k] == kNoRow ? fill : source.get<U>(values + source.row_offset(from[k]));
    }
    std::byte* results = out.column_base(unit * unit_columns);
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) {
      if (to[k] != kNoRow) out.put(results + out.row_offset(to[k]), units[k]);
    }
  }

  STREW_PORTABLE void find_rows(const Entries& items, IndexBatch& to, IndexBatch& from) const {
    const Route route = job.route;
    IndexBatch named;
    job.indices.rows(items, named);
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) {
      to[k] = items.has(k) ? items[k] : kNoRow;
      from[k] = route == Route::kGather ? named[k] : kNoRow;
      if (route == Route::kFillNamed || route == Route::kEntryIfWinner) to[k] = named[k];
      if (route == Route::kFillDropped && named[k] != kNoRow) to[k] = kNoRow;
    }
    if (route < Route::kWinnerOfRow) return;
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) {
      if (to[k] != kNoRow) from[k] = job.ids[static_cast<Position>(to[k])];
    }
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) {
      if (to[k] == kNoRow) continue;
      bool copies = false;
      if (route == Route::kLastSorted) {
        to[k] = job.keys[items[k]];
        const bool is_last = items[k] + 1 == job.items || job.keys[items[k] + 1] != to[k];
        copies = is_last && to[k] != job.dropped_key;
      } else {
        --from[k];
        copies = route == Route::kWinnerOfRow ? from[k] != kNoRow : from[k] == items[k];
      }
      if (!copies) to[k] = from[k] = kNoRow;
    }
  }

  /// The two halves of a complex number differ.
  STREW_PORTABLE U fill_at(std::int64_t unit) const {
    const auto* fill = reinterpret_cast<const std::byte*>(&job.fill);
    return read<U>(fill + unit * sizeof(U) % sizeof(WideUnit));
  }
};

struct LastUpdatesJob {
  Copier copier;
  int entries;
  int teams_per_entry;
  IndexReader targets;
};

/// A small update in one launch: each team copies its entry unless a later one has the same row.
template <class U>
struct CopyLastUpdates {
  static constexpr int kThreads = plan::kTeamThreads;
  static constexpr int kPhases = 3;
  static constexpr int kResidentTeams = 4;

  struct Shared {
    std::int64_t row;
    std::uint32_t later_updates;
  };

  LastUpdatesJob job;

  STREW_PORTABLE std::int64_t teams() const {
    return std::int64_t{job.entries} * job.teams_per_entry;
  }
  STREW_PORTABLE std::size_t shared_bytes() const { return sizeof(Shared); }

  STREW_PORTABLE void operator()(int phase, std::int64_t team, int thread,
                                 std::byte* memory) const {
    Shared& shared = *reinterpret_cast<Shared*>(memory);
    const int entry = static_cast<int>(team) / job.teams_per_entry;
    if (phase == 0) {
      if (thread == 0) shared = {job.targets.row(entry), 0};
      return;
    }
    if (shared.row == kNoRow) return;
    if (phase == 1) return look_for_later_updates(entry + 1 + thread, shared);
    if (shared.later_updates != 0) return;

    const auto& [out, source, unit_bytes, unit_columns, row_units] = job.copier;
    const std::int64_t part = static_cast<int>(team) % job.teams_per_entry;
    const std::int64_t step = std::int64_t{job.teams_per_entry} * kThreads;
    STREW_NO_UNROLL
    for (std::int64_t unit = part * kThreads + thread; unit < row_units.blocks; unit += step) {
      const std::int64_t column = unit * unit_columns;
      out.put(out.at(shared.row, column), source.get<U>(source.at(entry, column)));
    }
  }

  STREW_PORTABLE void look_for_later_updates(int first, Shared& shared) const {
    bool found = false;
    STREW_NO_UNROLL
    for (; first < job.entries && !found; first += kThreads * kIndexBatch) {
      IndexBatch rows;
      job.targets.rows({first, kThreads, job.entries}, rows);
      STREW_UNROLL
      for (const std::int64_t row : rows) found |= row == shared.row;
    }
    if (found) add_atomically(&shared.later_updates, 1U);
  }
};

/// Calls visit(U{}) for the Unit of so many bytes.
template <class Visitor>
void visit_unit(int bytes, Visitor visit) {
  if (bytes == 1) visit(Unit<1>{});
  if (bytes == 2) visit(Unit<2>{});
  if (bytes == 4) visit(Unit<4>{});
  if (bytes == 8) visit(Unit<8>{});
  if (bytes == 16) visit(Unit<16>{});
}

template <class Launcher>
void dispatch(const CopyJob& job, Launcher& launcher) {
  visit_unit(job.copier.unit_bytes, [&]<class U>(U) { launcher.threads(CopyRows<U>{job}); });
}

template <class Launcher>
void dispatch(const LastUpdatesJob& job, Launcher& launcher) {
  visit_unit(job.copier.unit_bytes, [&]<class U>(U) { launcher.teams(CopyLastUpdates<U>{job}); });
}

}  // namespace strew::cuda
