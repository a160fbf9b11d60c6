#include "plan/cost.h"

#include <cmath>

#include "plan/batches.h"
#include "plan/memory_cost.h"
#include "plan/pages.h"
#include "plan/scratch.h"
#include "plan/softmax_tables.h"

namespace strew::plan {
namespace {

constexpr const Tuning& kT = kTuning;
/// Of wider rows, a stream's pack holds only a short band.
constexpr double kWideRowBytes = 512;

/// The costs of one tile of a schedule.
class TileCosts {
 public:
  TileCosts(const Request& request, const Schedule& schedule)
      : request_(request),
        problem_(request.problem),
        machine_(request.machine),
        stats_(request.stats),
        schedule_(schedule),
        entries_(real(problem_.entries)),
        rows_(real(problem_.rows)),
        parts_(schedule.row_parts),
        columns_(real(ceil_div(problem_.columns, schedule.column_parts))),
        partial_bytes_(columns_ * real(problem_.partial_item_bytes())),
        vectors_(std::ceil(partial_bytes_ / machine_.vector_bytes)),
        touched_(touched_rows(request)),
        source_layout_(layout_of(problem_.source, problem_.source_item_bytes())),
        out_layout_(layout_of(problem_.out, problem_.out_item_bytes())) {}

  double stream() const {
    const bool owns = schedule_.picks_entries();
    const double scanned = owns ? entries_ : entries_ / parts_;
    double scan = schedule_.keeps_rows ? kT.shared_kept_row + sweep_cost(machine_, 4, 4 * entries_)
                                       : resolve_cost(request_);
    if (owns) scan += kT.select;

    const double source = stream_source();
    const double peeled = peeled_share();
    const double on_hot_row = peeled * (2 * kT.select + fold_entry() + source);
    const double on_others = (1 - peeled) * (stream_entry(schedule_.shadows) + source);
    double applied = on_hot_row + on_others;
    if (owns) {
      // The hot row has one owner.
      const double hot = peeled > 0 ? on_hot_row : stats_.hot_share * on_others;
      applied = std::max(applied / parts_, hot) + kT.owner_imbalance * (applied - hot) / parts_;
    }

    double total = kT.stream_setup + scanned * (scan + applied);
    if (schedule_.shadows) total += shadow();
    if (problem_.divisor != Divisor::kNone)
      total += own_rows() * (kT.divided_row + vectors_ * (kT.segment_vector + kT.apply_vector));
    if (schedule_.run_guard == RunGuard::kCounters) total += kT.counters_setup;
    if (schedule_.relays_runs()) total += relay();
    if (schedule_.has_copies()) {
      total += sweep_cost(machine_, rows_ * partial_bytes_, rows_ * partial_bytes_) +
               on_workers(merge(), schedule_.merge_workers);
      // Copies that overflow the shared cache share the memory bus too, however many the workers.
      const double spilled = parts_ * rows_ * partial_bytes_ - real(machine_.l3_bytes);
      total += std::max(spilled, 0.0) / kLine * kT.spilled_line;
    }
    return total;
  }

  /// Folding one source row, once it is at hand, into its table row.
  double stream_entry(bool shadows) const {
    const Layout table_layout = shadows ? Layout::kDense : out_layout_;
    const bool is_dense = table_layout == Layout::kDense &&
                          (source_layout_ == Layout::kDense || schedule_.packs_source);
    const double stepped = is_half(problem_.fold.dtype) ? kT.apply_stepped_half : kT.apply_stepped;
    const double rest = has_overlapping_vectors() ? 1 : 0;
    double cost = columns_ == 1 ? kT.apply_single
                                : kT.apply_entry +
                                      (is_dense ? vectors_ * kT.apply_vector + rest * kT.apply_rest
                                                : columns_ * stepped);
    if (problem_.fold.reduction == Reduction::kUpdate && is_dense) cost = copy_entry();
    if (schedule_.run_guard == RunGuard::kCounters) cost += kT.run_counter;
    if (problem_.divisor != Divisor::kNone) cost += kT.row_counter;
    if (schedule_.fills_empty_rows) cost += kT.row_mark;
    if (problem_.finds_positions) cost = kT.apply_entry + columns_ * kT.apply_winner;

    const double hot = stats_.hot_share - peeled_share();
    const double chained = stats_.sorted ? 1 - touched_ / entries_ : std::max(hot, 1 / touched_);
    if (problem_.fold.reduction != Reduction::kUpdate) {
      cost = std::max(cost, chained * (columns_ == 1 ? kT.chained_single
                                                     : kT.chained_row + rest * kT.chained_rest));
    }

    const double owners = schedule_.picks_entries() ? parts_ : 1;
    // Stacked tables are met one after another.
    const RowAccess table(machine_, table_layout,
                          rows_ / owners / real(problem_.entry_shape.tables), columns_,
                          real(problem_.partial_item_bytes() + (problem_.finds_positions ? 8 : 0)));
    const double misses = stats_.sorted ? touched_ / entries_
                                        : (1 - std::max(stats_.skew - peeled_share(), 0.0)) *
                                              (owners > 1 ? crowding() * owners : 1);
    cost += misses * table.at_random(touched_ / owners);
    return cost + (shadows ? 0 : contention());
  }

  /// Copying the tile's part of the table into scratch, and back.
  double shadow() const {
    const double rows = own_rows();
    // Rows with gaps between them are converted one by one.
    const bool has_gaps =
        problem_.out.rows.stride() != problem_.columns * problem_.out_item_bytes() ||
        (problem_.start == Start::kData &&
         problem_.data.rows.stride() != problem_.out.rows.stride());
    const double converting =
        has_gaps && !out_holds_partials(problem_) ? 2 * rows * kT.fold_segment : 0;
    return kT.shadow_setup + converting + 2 * out(rows).whole() +
           sweep_cost(machine_, kT.shadow_passes * rows * partial_bytes_, rows * partial_bytes_);
  }

  /// Counting the earlier shares, and what one worker does to take over the later ones.
  double relay() const {
    const double counted = entries_ / parts_ / slices_per_share(schedule_);
    const double heads = std::min(touched_ * kRunLength / 2, entries_ / parts_);
    // Rare rows leave their heads open, so that all entries are searched.
    const double searched =
        stats_.is_uniform ? std::min(2 * heads, entries_ / parts_) : entries_ / parts_;
    const double taking_over =
        heads * (stream_entry(true) + source(source_layout_).at_random(heads)) +
        rows_ * kT.relay_row + entries_ / parts_ / kRunLength * kT.relay_run;
    return fork_cost(schedule_.tiles()) + counted * (resolve_cost(request_) + kT.relay_count) +
           searched * kT.relay_search + (parts_ - 1) * taking_over;
  }

  double merge() const {
    const double bytes = parts_ * rows_ * partial_bytes_;
    return bytes / kLine * kT.merged_line + sweep_cost(machine_, bytes, bytes);
  }

  /// What folding row by row costs for each entry, and for each row that has any.
  struct SegmentCosts {
    double per_entry;
    double per_segment;
  };

  SegmentCosts segment_costs() const {
    const bool sorts = !stats_.sorted;
    const bool copies = problem_.fold.reduction == Reduction::kUpdate;
    const bool in_order = !problem_.sources.present && !sorts && !copies;
    double per_entry = (copies ? copy_entry() : fold_entry()) + cut_row() + source_row(in_order);
    if (!copies && source_layout_ != Layout::kDense && schedule_.strip_columns == 0) {
      per_entry += kT.packed_row * vectors_;
    }
    if (problem_.softmax == Softmax::kShares) {
      // A row that is written at random is read first.
      const RowAccess shares = out(entries_);
      per_entry += shares.packing(in_order) +
                   (in_order ? shares.in_order() : 2 * shares.at_random(entries_));
    }

    const RowAccess out_rows = out(rows_ / parts_);
    const double varied = std::min(1.0, 2 * (1 - touched_ / entries_));
    double per_segment = 2 * out_rows.packing(false) + shared_line(kT.shared_segment_line) +
                         (4 * touched_ > rows_ && out_layout_ != Layout::kColumnMajor
                              ? out_rows.in_order()
                              : out_rows.at_random(touched_ / parts_));
    if (!copies) {
      per_segment +=
          kT.fold_segment + kT.mispredicted_segment * varied + vectors_ * kT.segment_vector;
    }
    if (problem_.finds_positions) {
      per_segment +=
          RowAccess(machine_, layout_of(problem_.positions, 8), rows_, columns_, 8).whole() / rows_;
    }
    double listing =
        schedule_.uses_groups ? 0 : kT.segment_entry + (sorts ? 0 : resolve_cost(request_));
    if (problem_.sources.present && sorts &&
        (schedule_.uses_groups ? !problem_.sources.grouping : needs_positions(problem_))) {
      listing += kT.looked_up_source + line_cost(machine_, kT.random_line, 8 * entries_);
    }
    return copies ? SegmentCosts{listing, per_segment + per_entry}
                  : SegmentCosts{listing + per_entry, per_segment};
  }

  /// The part of the segments' time that goes by output rows, and not by entries.
  double row_work(double per_segment) const {
    const bool starts_rows = needs_start(problem_, stats_) && schedule_.start_workers == 0;
    const double empty_rows = starts_rows ? start_cost(request_) * (1 - touched_ / rows_) : 0;
    return touched_ * per_segment + empty_rows / schedule_.column_parts;
  }

  double row_weight() const {
    const auto [per_entry, per_segment] = segment_costs();
    return row_work(per_segment) / rows_ / per_entry;
  }

  double segments() const {
    const auto [per_entry, per_segment] = segment_costs();
    // A cut moves back to the start of its row or run.
    const double longest_segment = std::max(entries_ / touched_, stats_.hot_share * entries_);
    const double piece = real(piece_length(problem_));
    const double unit = std::min(piece, longest_segment);
    const double share = parts_ == 1 ? 1 : std::min(1.0, 1 / parts_ + unit / entries_ / 2);
    double total = kT.segments_setup + (entries_ * per_entry + row_work(per_segment)) * share +
                   (schedule_.strip_columns > 0 ? strips() : 0);
    if (longest_segment > (parts_ > 1 ? 2 * piece : kBlock)) total += fork_cost(schedule_.tiles());
    return total;
  }

  double gather() const {
    const double per_entry = (schedule_.keeps_rows ? 0 : resolve_cost(request_)) + copy_entry() +
                             source_row(false) + cut_row() + out(rows_ / parts_).in_order() +
                             (schedule_.transposes_out ? out(rows_ / parts_).packing(true)
                                                       : 2 * out(rows_ / parts_).packing(false)) +
                             shared_line(kT.shared_segment_line);
    return real(ceil_div(problem_.entries, schedule_.row_parts)) * per_entry +
           (schedule_.strip_columns > 0 ? strips() : 0);
  }

  double last_writer() const {
    const double noting =
        resolve_cost(request_) + kT.last_writer +
        line_cost(machine_, kT.random_line, std::min(4 * rows_, touched_ * kLine));
    const RowAccess out_rows = out(rows_ / parts_);
    const double copying = copy_entry() + source_row(false) + out_rows.packing(false) +
                           out_rows.at_random(touched_ / parts_);
    return (entries_ * noting + touched_ * copying) / parts_ + rows_ * kT.last_writer_row +
           fork_cost(schedule_.tiles());
  }

  bool strips_pay() const {
    const double saved = listed_source(source_layout_) - listed_source(Layout::kDense);
    return strips() < entries_ / parts_ * saved;
  }

 private:
  double peeled_share() const { return schedule_.peels_hot_row ? stats_.hot_share : 0; }

  /// The largest share of the touched rows in a row part, when parts have equally many entries.
  double crowding() const { return 1 / std::max(parts_ * (1 - kT.skewed_rows * stats_.skew), 1.0); }

  bool has_overlapping_vectors() const {
    const auto bytes = static_cast<std::uint64_t>(partial_bytes_);
    return bytes % machine_.vector_bytes != 0 && !std::has_single_bit(bytes);
  }

  double own_rows() const { return schedule_.owns_rows() ? rows_ / parts_ : rows_; }

  RowAccess out(double rows) const {
    return {machine_, out_layout_, rows, columns_, real(problem_.out_item_bytes())};
  }
  RowAccess source(Layout layout) const {
    return {machine_, layout, real(problem_.source_rows), columns_,
            real(problem_.source_item_bytes())};
  }

  double fold_entry() const {
    if (problem_.softmax != Softmax::kNone) {
      return kT.softmax_entry + partial_bytes_ / machine_.vector_bytes * kT.softmax_vector;
    }
    if (problem_.finds_positions) return kT.fold_entry + vectors_ * kT.fold_winner;
    const bool is_weighted = problem_.fold.reduction == Reduction::kWeightedAdd;
    return kT.fold_entry + vectors_ * kT.fold_vector + (is_weighted ? kT.weight : 0);
  }
  double copy_entry() const { return kT.copy_entry + vectors_ * kT.copy_vector; }

  /// Reading a source row out of order, and making it dense.
  double listed_source(Layout layout) const {
    return source(layout).at_random(entries_ / parts_) + source(layout).packing(false);
  }

  double source_row(bool in_order) const {
    if (schedule_.strip_columns > 0) return listed_source(Layout::kDense);
    if (!in_order) return listed_source(source_layout_);
    return source(source_layout_).in_order() + source(source_layout_).packing(true);
  }

  /// What a tile loses by reading a piece of each source row, rather than the rows whole.
  double cut_row() const {
    if (schedule_.column_parts == 1) return 0;
    const double bytes =
        real(problem_.source_rows * problem_.columns * problem_.source_item_bytes());
    return kT.cut_row * sweep_cost(machine_, std::min(partial_bytes_, kT.overrun_bytes), bytes);
  }

  double strips() const { return source(source_layout_).whole() + source(Layout::kDense).whole(); }

  double stream_source() const {
    const RowAccess rows = source(source_layout_);
    const bool is_listed = problem_.sources.present || schedule_.picks_entries();
    double packing = schedule_.packs_source ? rows.packing(!is_listed) : 0;
    if (source_layout_ == Layout::kColumnMajor && partial_bytes_ > kWideRowBytes)
      packing *= 1 + kT.short_transposed;
    const bool is_cut = schedule_.column_parts > 1 && source_layout_ != Layout::kColumnMajor;
    if (!is_listed && !is_cut) return packing + rows.in_order();
    if (problem_.sources.present) return packing + rows.at_random(entries_);
    // A tile that skips short pieces still fetches their cache lines.
    return packing +
           std::min(schedule_.tiles() * rows.in_order(), rows.at_random(entries_) + cut_row());
  }

  /// Column parts pass the line in which they meet back and forth.
  double shared_line(double cost) const {
    return schedule_.column_parts > 1 && out_layout_ != Layout::kColumnMajor ? cost : 0;
  }

  /// What an entry of a stream loses to lines of the output that other tiles write too.
  double contention() const {
    if (!schedule_.owns_rows()) {
      // A core's prefetcher runs on into the next tile's columns, and takes those lines too.
      if (out_layout_ == Layout::kColumnMajor)
        return schedule_.column_parts > 1 ? kT.shared_strided_row : 0;
      const double lines = 1 + std::min(partial_bytes_, kT.overrun_bytes) / kLine;
      return shared_line(lines * kT.shared_stream_line);
    }
    // Owners of rows meet in one line, but in a column-major table in one line per column.
    const double borders = out_layout_ == Layout::kColumnMajor ? columns_ : 1;
    const double border_rows = std::max(kLine * borders / partial_bytes_, 1.0);
    return kT.shared_border_line * borders * std::min(1.0, border_rows * parts_ / rows_);
  }

  const Request& request_;
  const Problem& problem_;
  const Machine& machine_;
  const IndexStats& stats_;
  const Schedule& schedule_;
  double entries_;
  double rows_;
  double parts_;
  double columns_;
  double partial_bytes_;
  double vectors_;
  double touched_;
  Layout source_layout_;
  Layout out_layout_;
};

}  // namespace

double estimate(const Request& request, const Schedule& schedule) {
  const Problem& problem = request.problem;
  double total = fork_cost(schedule.tiles()) + paging_cost(request, schedule);
  if (schedule.check_workers > 0) {
    const double extra = (schedule.run_guard == RunGuard::kProof ? kT.proof : 0) +
                         (schedule.keeps_rows ? kT.kept_row : 0);
    total += kT.check_setup + on_workers(real(problem.entries) * (resolve_cost(request) + extra),
                                         schedule.check_workers);
  }
  if (schedule.start_workers > 0) total += start_pass_cost(request, schedule.start_workers);
  if (schedule.digit_bits > 0) {
    const auto passes =
        static_cast<int>(ceil_div(std::max(key_bits(problem), 1), schedule.digit_bits));
    total += sort_cost(request, schedule.sort_workers, passes, schedule.digit_bits);
  }
  if (real(schedule.scratch.bytes) >= kMostKeptBytes) {
    total += real(schedule.scratch.bytes) / kHugePage * kT.huge_page / schedule.tiles();
  }
  const TileCosts tile(request, schedule);
  switch (schedule.method) {
    case Method::kStream:
      return total + tile.stream();
    case Method::kSegments:
      return total + tile.segments();
    case Method::kSoftmaxTables:
      return total + softmax_tables_cost(request, schedule);
    case Method::kBatches:
      return total + batched_cost(request, schedule);
    case Method::kLastWriter:
      return total + tile.last_writer();
    default:
      return total + tile.gather();
  }
}

double dot_cost(const Request& request) {
  const Problem& problem = request.problem;
  const double entries = real(problem.entries);
  const auto reading = [&](const Matrix& matrix, std::int64_t rows) {
    const RowAccess access(request.machine, layout_of(matrix, problem.source_item_bytes()),
                           real(rows), real(problem.columns), real(problem.source_item_bytes()));
    return access.at_random(entries) + access.packing(false);
  };
  return entries *
         (resolve_cost(request) + real(problem.heads) * kT.dot_head +
          reading(problem.source, problem.source_rows) + reading(problem.data, problem.rows));
}

bool shadow_pays(const Request& request, const Schedule& schedule, bool saves_check) {
  const TileCosts tile(request, schedule);
  const double entries = real(request.problem.entries);
  double gain = entries / schedule.row_parts * (tile.stream_entry(false) - tile.stream_entry(true));
  if (saves_check) gain += on_workers(entries * resolve_cost(request), check_workers(request));
  return tile.shadow() < gain;
}

bool strips_pay(const Request& request, const Schedule& schedule) {
  return TileCosts(request, schedule).strips_pay();
}

double row_weight(const Request& request, const Schedule& schedule) {
  return TileCosts(request, schedule).row_weight();
}

int merge_workers(const Request& request, const Schedule& schedule) {
  return best_workers(TileCosts(request, schedule).merge(), schedule.tiles());
}

}  // namespace strew::plan
