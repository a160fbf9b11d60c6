// Method::kStream: split by column, owned rows and private copies. Each tile applies its entries in
// input order, so no sort is needed.

#include <optional>

#include "cpu/run_relay.h"
#include "cpu/stream_tables.h"

namespace strew::cpu {
namespace {

using Id = std::uint32_t;
using plan::ScratchLayout;

/// Some entries of a block: the table row and the source row of each.
struct Entries {
  const Id* rows;
  const Id* sources;
  std::int64_t count;
};

/// Removes the first `part` in `whole` from a lookahead, and returns it.
Lookahead take_share(Lookahead& rest, std::int64_t part, std::int64_t whole) {
  Lookahead taken;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    taken[i] = rest[i].first(rest[i].size() * part / whole);
    rest[i] = rest[i].subspan(taken[i].size());
  }
  return taken;
}

/// Tells `keeper` of each run that ends.
template <class Keeper>
RunCounter run_counter(const Execution& execution, const Tile& tile, Keeper& keeper) {
  return {stream_counts<std::uint8_t>(execution, tile, &ScratchLayout::run_counts),
          [](void* state, Id row) { static_cast<Keeper*>(state)->end_run(row); }, &keeper};
}

class StreamTile {
 public:
  /// The first tile of a relay keeps its runs in `first_totals`.
  StreamTile(const Execution& execution, int index, RunTotals* first_totals)
      : execution_(execution),
        problem_(execution.problem),
        schedule_(execution.schedule),
        tile_(execution.tile(index)),
        table_(stream_table(execution, tile_)) {
    if (problem_.divisor != Divisor::kNone) {
      row_counts_ = stream_counts<std::uint32_t>(execution, tile_, &ScratchLayout::row_counts);
      std::fill_n(row_counts_ + tile_.rows.begin, tile_.rows.size(), 0);
    }
    if (schedule_.fills_empty_rows && !problem_.finds_positions) {
      marks_ = stream_counts<std::uint8_t>(execution, tile_, &ScratchLayout::row_marks);
      std::fill_n(marks_ + tile_.rows.begin, tile_.rows.size(), 0);
    }
    if (first_totals && index > 0) {
      runs_ = run_counter(execution, tile_, relay_.emplace(execution, index));
      relay_->begin(runs_.counts);
    } else if (schedule_.run_guard == plan::RunGuard::kCounters) {
      runs_ = run_counter(
          execution, tile_,
          first_totals ? *first_totals
                       : run_totals_.emplace(execution, index, table_, tile_.columns.size()));
      std::fill_n(runs_.counts + tile_.rows.begin, tile_.rows.size(), 0);
    }
  }

  Outcome run() {
    if (schedule_.shadows || (schedule_.has_copies() && tile_.worker > 0)) {
      start_stream_table(execution_, tile_);
    }
    for (std::int64_t first = tile_.entries.begin; first < tile_.entries.end; first += kBlock) {
      const std::int64_t count = std::min(kBlock, tile_.entries.end - first);
      if (!stream_block(first, count)) return Outcome::kBadIndex;
    }
    if (run_totals_) run_totals_->finish();
    // Any other tile has met every index by now, so it may write the output.
    if (!schedule_.writes_out_later() &&
        (schedule_.shadows || row_counts_ || schedule_.fills_empty_rows)) {
      finish_stream_tile(execution_, tile_);
    }
    return Outcome::kDone;
  }

 private:
  /// Returns false for a bad index.
  bool stream_block(std::int64_t first, std::int64_t count) {
    const bool lists_sources = problem_.sources.present;
    Entries entries = {rows_.data(), lists_sources ? sources_.data() : kConsecutive.data(), count};
    bool all_wanted = !problem_.may_drop();
    if (schedule_.keeps_rows) {
      entries.rows = execution_.kept_rows<Id>() + first;
      if (lists_sources) execution_.resolve(problem_.sources, first, count, sources_.data());
    } else {
      const Found found = execution_.resolve_entries(first, count, rows_.data(), sources_.data());
      if (found == Found::kBadIndex) return false;
      all_wanted = found == Found::kAll;
    }
    Window source = execution_.source().from(lists_sources ? 0 : first, tile_.columns.begin);
    if (schedule_.picks_entries() && !lists_sources && !problem_.finds_positions &&
        is_like_a_list(source)) {
      entries.sources = reinterpret_cast<const Id*>(source.at(0, 0));
      entries = select(entries, tile_.rows, values_);
      entries.sources = kConsecutive.data();
      source = {reinterpret_cast<std::byte*>(values_.data()), sizeof(Id), sizeof(Id)};
    } else if (!all_wanted || schedule_.picks_entries()) {
      entries = select(entries, tile_.rows, sources_);
    }
    if (marks_) mark_rows(entries);
    if (relay_)
      relay_->note_heads(entries.rows, entries.sources, entries.count, lists_sources ? 0 : first);

    Lookahead next;
    const Lookahead* lookahead = execution_.look_ahead({first + count, tile_.entries.end}, next);
    if (problem_.finds_positions) {
      apply_with_positions(entries, source, first, lookahead);
      return true;
    }
    const std::int64_t hot = execution_.stats.hot_row;
    if (schedule_.peels_hot_row && hot >= tile_.rows.begin && hot < tile_.rows.end) {
      fold_hot_row(entries, source, next);
      // The range wraps around, and takes in every row but one.
      entries = select(entries, {hot + 1, hot + (std::int64_t{1} << 32)}, sources_);
    }
    if (row_counts_) {
      for (std::int64_t i = 0; i < entries.count; ++i) ++row_counts_[entries.rows[i]];
    }

    if (schedule_.packs_source) {
      apply_through_pack(entries, source);
    } else {
      apply(entries.rows, {source, entries.sources, schedule_.source_prefetch}, entries.count,
            lookahead);
    }
    return true;
  }

  /// In a small table, all rows are soon marked, and that is the end of it.
  void mark_rows(const Entries& entries) {
    std::uint8_t* const marks = marks_;
    while (first_unmarked_ < tile_.rows.end && marks[first_unmarked_] != 0) ++first_unmarked_;
    if (first_unmarked_ == tile_.rows.end) return;
    for (const Id row : std::span(entries.rows, entries.count)) marks[row] = 1;
  }

  void apply_with_positions(const Entries& entries, const Window& source, std::int64_t first,
                            const Lookahead* lookahead) {
    const Window winners = execution_.positions().from(0, tile_.columns.begin);
    execution_.kernels.winners(problem_.fold)
        .apply({.entries = entries.count,
                .columns = tile_.columns.size(),
                .table = {table_.rows(), entries.rows, schedule_.table_prefetch},
                .winners = winners.rows(),
                .source = {source.rows(), entries.sources},
                .table_step = table_.step(),
                .winner_step = winners.step(),
                .source_step = source.step(),
                .first_position = first,
                .first_entry_wins = problem_.start == Start::kIdentity,
                .lookahead = lookahead});
  }

  /// Values that look like row numbers can be selected in place of their positions.
  bool is_like_a_list(const Window& source) const {
    return problem_.columns == 1 && source.item_bytes() == sizeof(Id) && source.is_contiguous(1) &&
           reinterpret_cast<std::uintptr_t>(source.at(0, 0)) % alignof(Id) == 0;
  }

  Entries select(const Entries& entries, Range rows, BlockList<Id>& sources) {
    return {rows_.data(), sources.data(),
            execution_.kernels.ids->select(entries.rows, entries.sources, entries.count, rows,
                                           rows_.data(), sources.data())};
  }

  /// Each write to a row must wait for the last, so the commonest row is folded in registers.
  /// It takes its share out of `next`.
  void fold_hot_row(const Entries& entries, const Window& source, Lookahead& next) {
    const auto row = static_cast<Id>(execution_.stats.hot_row);
    BlockList<Id> rows;
    BlockList<Id> sources;
    const std::int64_t count =
        execution_.kernels.ids->select(entries.rows, entries.sources, entries.count,
                                       {row, row + std::int64_t{1}}, rows.data(), sources.data());
    if (row_counts_) row_counts_[row] += count;

    const FoldRows kernel = execution_.kernels.fold(problem_.fold);
    std::array<std::uint32_t, 2> starts = {0, 0};
    const ListedRows cells = {table_.rows(), &row};
    while (starts[1] < count) {
      const std::int64_t room = kRunLength - (runs_.counts ? runs_.counts[row] : 0);
      starts = {starts[1], static_cast<std::uint32_t>(std::min(starts[1] + room, count))};
      const Lookahead lookahead =
          take_share(next, starts[1] - starts[0], entries.count - starts[0]);
      kernel({.segments = 1,
              .starts = starts.data(),
              .columns = tile_.columns.size(),
              .source = {source.rows(), sources.data(), schedule_.source_prefetch},
              .origin = Origin::kPartialRow,
              .start = cells,
              .out = cells,
              .writes_partials = true,
              .lookahead = &lookahead});
      if (runs_.counts && (runs_.counts[row] += starts[1] - starts[0]) == 0) {
        runs_.end_run(runs_.state, row);
      }
    }
  }

  /// Strided source rows are made dense, so that they can be applied as vectors.
  void apply_through_pack(const Entries& entries, const Window& source) {
    const std::int64_t row_bytes = tile_.columns.size() * source.item_bytes();
    const Selection<Id> pack = {
        {execution_.piece(&ScratchLayout::packs, tile_.worker), row_bytes, source.item_bytes()}};
    const Selection<Id> rows = {source,
                                entries.sources == kConsecutive.data() ? nullptr : entries.sources,
                                schedule_.source_prefetch};
    const std::int64_t at_once = schedule_.scratch.packs.piece_bytes / row_bytes;
    for (std::int64_t first = 0; first < entries.count; first += at_once) {
      const std::int64_t count = std::min(at_once, entries.count - first);
      copy_rows(execution_.kernels, pack, rows.from_position(first), count, tile_.columns.size());
      apply(entries.rows + first, pack, count, nullptr);
    }
  }

  void apply(const Id* rows, const Selection<Id>& source, std::int64_t count,
             const Lookahead* lookahead) {
    const Selection<Id> table = {table_, rows, schedule_.table_prefetch};
    if (problem_.fold.reduction == Reduction::kUpdate) {
      return copy_rows(execution_.kernels, table, source, count, tile_.columns.size(), lookahead);
    }
    apply_rows(execution_.kernels.apply(problem_.fold), table, source, count, tile_.columns.size(),
               lookahead, runs_);
  }

  const Execution& execution_;
  const Problem& problem_;
  const plan::Schedule& schedule_;
  Tile tile_;
  Window table_;
  std::uint32_t* row_counts_ = nullptr;
  std::uint8_t* marks_ = nullptr;
  std::int64_t first_unmarked_ = tile_.rows.begin;
  RunCounter runs_;
  std::optional<RunTotals> run_totals_;
  std::optional<RunRelay> relay_;
  BlockList<Id> rows_;
  BlockList<Id> sources_;
  BlockList<Id> values_;
};

}  // namespace

Outcome stream_entries(const Execution& execution) {
  const plan::Schedule& schedule = execution.schedule;
  std::optional<RunTotals> first_totals;
  const Tile first = execution.tile(0);
  if (schedule.relays_runs()) {
    if (count_earlier_entries(execution) != Outcome::kDone) return Outcome::kBadIndex;
    first_totals.emplace(execution, 0, stream_table(execution, first), first.columns.size());
  }
  run_start_pass(execution);
  const Outcome found = execution.attempt(schedule.tiles(), [&](int index) {
    return StreamTile(execution, index, first_totals ? &*first_totals : nullptr).run();
  });
  if (found != Outcome::kDone || !schedule.writes_out_later()) return found;

  if (first_totals) {
    for (int part = 1; part < schedule.row_parts; ++part) {
      RunRelay(execution, part)
          .hand_over(stream_table(execution, first), run_counter(execution, first, *first_totals),
                     *first_totals);
    }
    first_totals->finish();
  }
  if (schedule.has_copies()) {
    execution.share_out(schedule.merge_workers, [&](Range rows, Range columns) {
      finish_stream_copies(execution, rows, columns);
    });
  } else {
    parallel_for(execution.context, schedule.tiles(),
                 [&](int index) { finish_stream_tile(execution, execution.tile(index)); });
  }
  return found;
}

}  // namespace strew::cpu
