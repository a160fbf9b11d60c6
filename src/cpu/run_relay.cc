#include "cpu/run_relay.h"

#include "cpu/stream_tables.h"

namespace strew::cpu {
namespace {

using Id = std::uint32_t;
using plan::ScratchLayout;

Id* slice_counts(const Execution& execution, int slice) {
  return execution.piece<Id>(&ScratchLayout::earlier_counts, slice);
}

}  // namespace

Outcome count_earlier_entries(const Execution& execution) {
  const int slices = plan::slices_per_share(execution.schedule);
  return execution.attempt((execution.schedule.row_parts - 1) * slices, [&](int slice) {
    const Range share = execution.tile(slice / slices).entries;
    const Range part = plan::share(share.size(), slices, slice % slices);
    Id* const counts = slice_counts(execution, slice);
    std::fill_n(counts, execution.problem.rows, 0);
    BlockList<Id> rows;
    BlockList<Id> sources;
    for (std::int64_t first = part.begin; first < part.end; first += kBlock) {
      std::int64_t count = std::min(kBlock, part.end - first);
      const Found found =
          execution.resolve_entries(share.begin + first, count, rows.data(), sources.data());
      if (found == Found::kBadIndex) return Outcome::kBadIndex;
      if (found == Found::kSomeDropped) {
        count = std::remove(rows.data(), rows.data() + count, kDropped<Id>) - rows.data();
      }
      Lookahead next;
      execution.look_ahead({share.begin + first + kBlock, share.begin + part.end}, next);
      execution.kernels.ids->count(rows.data(), count, counts, next[0]);
    }
    return Outcome::kDone;
  });
}

RunRelay::RunRelay(const Execution& execution, int part)
    : execution_(execution),
      part_(part),
      table_(stream_table(execution, execution.tile(part))),
      sizes_(*execution.piece<plan::RelaySizes>(&ScratchLayout::relay_sizes, part - 1)),
      head_states_(execution.piece<std::uint16_t>(&ScratchLayout::head_states, part - 1)),
      head_rows_(execution.piece<Id>(&ScratchLayout::head_lists, 2 * (part - 1))),
      head_sources_(execution.piece<Id>(&ScratchLayout::head_lists, 2 * part - 1)),
      run_rows_(execution.piece<Id>(&ScratchLayout::run_rows, part - 1)),
      run_values_(execution.piece(&ScratchLayout::run_values, part - 1),
                  plan::partial_row_bytes(execution.problem), table_.item_bytes()),
      drain_(drain_for(execution.problem.fold)) {}

void RunRelay::begin(std::uint8_t* run_counts) {
  sizes_ = {};
  const int slices = part_ * plan::slices_per_share(execution_.schedule);
  for (std::int64_t row = 0; row < execution_.problem.rows; ++row) {
    Id earlier = 0;
    for (int slice = 0; slice < slices; ++slice) earlier += slice_counts(execution_, slice)[row];
    run_counts[row] = static_cast<std::uint8_t>(earlier);
    // A row's first run begins from its start value, which only the first worker has.
    const std::int64_t head = earlier == 0 ? kRunLength : -earlier % kRunLength;
    head_states_[row] = static_cast<std::uint16_t>(head == 0 ? 0 : head + 1);
    lacking_ += head;
  }
}

void RunRelay::note_heads(const Id* rows, const Id* sources, std::int64_t count,
                          std::int64_t first_source) {
  if (lacking_ == 0) return;
  std::int64_t heads = sizes_.heads;
  for (std::int64_t i = 0; i < count; ++i) {
    const Id row = rows[i];
    const bool is_head = head_states_[row] > 1;
    head_states_[row] -= is_head;
    head_rows_[heads] = row;
    head_sources_[heads] = static_cast<Id>(first_source) + sources[i];
    heads += is_head;
  }
  lacking_ -= heads - std::exchange(sizes_.heads, heads);
}

void RunRelay::end_run(Id row) {
  // What was folded of a head is thrown away: the next run takes its place in the list.
  drain_(run_values_.from(sizes_.runs, 0), table_.from(row, 0), execution_.problem.columns, true);
  run_rows_[sizes_.runs] = row;
  sizes_.runs += std::exchange(head_states_[row], 0) == 0;
}

void RunRelay::hand_over(const Window& table, const RunCounter& runs, RunTotals& totals) const {
  const Problem& problem = execution_.problem;
  apply_rows<Id>(execution_.kernels.apply(problem.fold), {table, head_rows_},
                 {execution_.source(), head_sources_, execution_.schedule.source_prefetch},
                 sizes_.heads, problem.columns, nullptr, runs);
  for (std::int64_t run = 0; run < sizes_.runs; ++run) {
    totals.add_run(run_rows_[run], run_values_.from(run, 0));
  }
  const auto* counts = execution_.piece<std::uint8_t>(&ScratchLayout::run_counts, part_);
  for (std::int64_t row = 0; row < problem.rows; ++row) {
    if (head_states_[row] != 0) continue;
    drain_(table.from(row, 0), table_.from(row, 0), problem.columns, true);
    runs.counts[row] = counts[row];
  }
}

}  // namespace strew::cpu
