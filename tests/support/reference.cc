#include "support/reference.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "support/elements.h"
#include "support/reference_folds.h"
#include "support/reference_indices.h"

namespace strew::test {
namespace {

using Entries = std::span<const std::int64_t>;

/// A copy of an array as rows of real numbers. The `count` axes from `first` on number the rows.
class Table {
 public:
  Table(const ConstView& view, int first, int count)
      : dtype(part_of(view.dtype())),
        columns(product(slice(view.shape(), 0, first)) *
                product(slice(view.shape(), first + count, view.rank())) *
                (dtype == view.dtype() ? 1 : 2)),
        first_(first),
        count_(count),
        bytes_(pack(ConstView(view.data(), view.dtype(), rows_first(view.shape()),
                              rows_first(view.strides())))) {}

  /// Writes the copy to an array of the same shape.
  void store(const Array& array) const {
    array.viewed_as(rows_first(array.shape()), rows_first(array.strides())).assign(bytes_);
  }

  std::byte* at(std::int64_t row, std::int64_t column) {
    return bytes_.data() + (row * columns + column) * item_size(dtype);
  }
  const std::byte* at(std::int64_t row, std::int64_t column) const {
    return bytes_.data() + (row * columns + column) * item_size(dtype);
  }
  double number(std::int64_t row, std::int64_t column) const {
    return read_number(dtype, at(row, column));
  }
  std::int64_t integer(std::int64_t row, std::int64_t column) const {
    return read_integer(dtype, at(row, column));
  }
  void copy_row(std::int64_t row, const Table& source, std::int64_t from) {
    std::memcpy(at(row, 0), source.at(from, 0), columns * item_size(dtype));
  }

  const DType dtype;
  const std::int64_t columns;

 private:
  Dims rows_first(const Dims& dims) const {
    return slice(dims, first_, first_ + count_) + slice(dims, 0, first_) +
           slice(dims, first_ + count_, dims.size());
  }

  int first_;
  int count_;
  Bytes bytes_;
};

/// What an index argument says about a table. The values, which are the updates of a scatter or the
/// result of a gather, have the axes `batch` where the table has its `axes` axes from `first` on.
struct Lookup {
  int first = 0;
  int axes = 1;
  Dims batch;
  std::vector<std::int64_t> rows;  ///< For each entry.

  Dims values_shape(const Dims& table) const {
    return slice(table, 0, first) + batch + slice(table, first + axes, table.size());
  }
};

int axis_of(const Call& call, int rank) {
  if (!has_axis(call.op)) return 0;
  return call.axis < 0 ? call.axis + rank : call.axis;
}

/// Each element is a row of its own.
Lookup look_up_elements(const Call& call, const Dims& table) {
  const int indexed = axis_of(call, table.size());
  const Dims& shape = call.indices->shape();
  Lookup lookup = {0, table.size(), shape,
                   rows_named(*call.indices, product(shape), {table[indexed]}, call.bounds)};
  for (std::int64_t entry = 0; entry < std::ssize(lookup.rows); ++entry) {
    if (lookup.rows[entry] == kDropped) continue;
    std::int64_t element = 0;
    std::int64_t step = 1;
    std::int64_t rest = entry;
    for (int axis = table.size() - 1; axis >= 0; --axis) {
      element += step * (axis == indexed ? lookup.rows[entry] : rest % shape[axis]);
      step *= table[axis];
      rest /= shape[axis];
    }
    lookup.rows[entry] = element;
  }
  return lookup;
}

Lookup look_up_tuples(const Call& call, const Dims& table) {
  const Dims batch = slice(call.indices->shape(), 0, call.indices->rank() - 1);
  const int paired = call.op == Operator::kGatherNd ? call.batch_dims : 0;
  const int axes = paired + static_cast<int>(call.indices->shape()[batch.size()]);
  const Dims limits = slice(table, paired, axes);
  Lookup lookup = {0, axes, batch, rows_named(*call.indices, product(batch), limits, call.bounds)};
  const std::int64_t entries_per_table = product(slice(batch, paired, batch.size()));
  for (std::int64_t entry = 0; entry < std::ssize(lookup.rows); ++entry) {
    std::int64_t& row = lookup.rows[entry];
    if (row != kDropped) row += entry / entries_per_table * product(limits);
  }
  return lookup;
}

Lookup look_up(const Call& call, const Array& indices, const Grouped& grouped, const Dims& table) {
  if (grouped) {
    const PlainGroups groups = reference_groups(indices, grouped);
    const int axes = groups.shape.size();
    return {axis_of(call, table.size() - axes + 1), axes, {std::ssize(groups.ids)}, groups.ids};
  }
  if (is_elementwise(call.op)) return look_up_elements(call, table);
  if (is_nd(call.op)) return look_up_tuples(call, table);
  const int axis = axis_of(call, table.size());
  return {axis, 1, indices.shape(),
          rows_named(indices, indices.size(), {table[axis]}, call.bounds)};
}

Lookup look_up_indices(const Call& call, const Dims& table) {
  return look_up(call, *call.indices, call.grouped_indices, table);
}

/// The slice of `data` that each entry of a segment operator folds.
Lookup look_up_sources(const Call& call) {
  if (is_sparse(call.op)) return look_up_indices(call, call.data->shape());
  const int axis = axis_of(call, call.data->rank());
  Lookup lookup = {axis, 1, {call.data->shape()[axis]}, {}};
  lookup.rows.resize(lookup.batch[0]);
  std::iota(lookup.rows.begin(), lookup.rows.end(), 0);
  return lookup;
}

PlainGroups segments_of(const Call& call, int axis) {
  if (call.grouped_ids) return reference_groups(*call.segment_ids, call.grouped_ids);
  std::optional<std::int64_t> count = call.num_segments;
  if (!count && call.out && call.op != Operator::kSoftmax) count = call.out->shape()[axis];
  return reference_groups(*call.segment_ids, {Form::kIds, {count, false, call.bounds}});
}

/// Calls visit(row, its entries in input order) for each row that has any.
template <class Visit>
void for_each_row(const std::vector<std::int64_t>& rows, Visit visit) {
  std::vector<std::int64_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return rows[a] < rows[b]; });
  for (auto first = order.begin(); first != order.end();) {
    const std::int64_t row = rows[*first];
    const auto end =
        std::find_if(first, order.end(), [&](auto other) { return rows[other] != row; });
    if (row != kDropped) visit(row, Entries(first, end));
    first = end;
  }
}

/// Folds the rows of `source` that the entries name into an output. Those of a scatter start from
/// what the output holds.
class Folder {
 public:
  Folder(const Call& call, Table source, std::vector<std::int64_t> source_rows, const Array& result,
         int first, int axes)
      : call_(call),
        reduce_(call.reduction()),
        source_(std::move(source)),
        source_rows_(std::move(source_rows)),
        answer_(result),
        out_(result, first, axes) {
    if (call.weights && takes_weights(call.op)) weights_.emplace(*call.weights, 0, 1);
    if (!call.asks_for_positions()) return;
    answer_.positions = Array::full(DType::kInt64, result.shape(), -1);
    positions_.emplace(*answer_.positions, first, axes);
  }

  Answer fold(const std::vector<std::int64_t>& rows) {
    if (answer_.size() == 0) return answer_;
    for_each_row(rows, [&](std::int64_t row, Entries entries) {
      if (reduce_ == Reduce::kUpdate) return out_.copy_row(row, source_, entries.back());
      for (std::int64_t column = 0; column < out_.columns; ++column) {
        if (has_positions(reduce_)) {
          select(row, column, entries);
        } else if (kind_of(out_.dtype) != Kind::kFloat) {
          fold_integers(row, column, entries);
        } else if (out_.dtype == DType::kFloat64) {
          fold_floats<double>(row, column, entries);
        } else {
          fold_floats<float>(row, column, entries);
        }
      }
    });
    out_.store(answer_);
    if (positions_) positions_->store(*answer_.positions);
    return answer_;
  }

 private:
  void select(std::int64_t row, std::int64_t column, Entries entries) {
    const DType dtype = out_.dtype;
    std::byte* best = out_.at(row, column);
    std::int64_t winner = -1;
    for (const std::int64_t entry : entries) {
      const std::byte* next = source_.at(source_rows_[entry], column);
      const bool wins = kind_of(dtype) == Kind::kFloat
                            ? beats(reduce_, read_number(dtype, next), read_number(dtype, best))
                            : beats(reduce_, kind_of(dtype), read_integer(dtype, next),
                                    read_integer(dtype, best));
      if (!wins && (winner >= 0 || is_scatter(call_.op))) continue;
      std::memcpy(best, next, item_size(dtype));
      winner = entry;
    }
    if (!positions_ || winner < 0) return;
    if (is_elementwise(call_.op) && !call_.grouped_indices) {
      const Dims& shape = call_.indices->shape();
      const int axis = axis_of(call_, shape.size());
      winner = winner / product(slice(shape, axis + 1, shape.size())) % shape[axis];
    }
    write_integer(DType::kInt64, positions_->at(row, column), winner);
  }

  /// A bool sum that is not 0 is stored as true.
  void fold_integers(std::int64_t row, std::int64_t column, Entries entries) {
    std::int64_t total = out_.integer(row, column);
    for (const std::int64_t entry : entries) {
      total = wrapping_step(reduce_, total, source_.integer(source_rows_[entry], column));
    }
    write_integer(out_.dtype, out_.at(row, column), total);
  }

  template <class Acc>
  void fold_floats(std::int64_t row, std::int64_t column, Entries entries) {
    std::vector<Acc> terms(entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i) {
      terms[i] = static_cast<Acc>(source_.number(source_rows_[entries[i]], column));
      if (reduce_ == Reduce::kSub) terms[i] = -terms[i];
      if (weights_) terms[i] *= weight<Acc>(entries[i], column);
    }
    if (call_.op == Operator::kSoftmax) {
      take_softmax(terms);
      for (std::size_t i = 0; i < entries.size(); ++i) {
        write_number(out_.dtype, out_.at(entries[i], column), terms[i]);
      }
      return;
    }
    auto total = static_cast<Acc>(out_.number(row, column));
    if (call_.op == Operator::kLogSumExp) {
      total = take_softmax(terms);
    } else if (reduce_ == Reduce::kMul) {
      total = fold_in_runs(total, std::move(terms), std::multiplies());
    } else {
      total = fold_in_runs(total, std::move(terms), std::plus());
    }
    if (call_.op == Operator::kSegmentMean || call_.op == Operator::kSparseMean ||
        call_.op == Operator::kSparseSqrtn) {
      const Acc by = divisor<Acc>(column, entries);
      total = by == 0 ? 0 : total / by;
    }
    write_number(out_.dtype, out_.at(row, column), total);
  }

  template <class Acc>
  Acc weight(std::int64_t entry, std::int64_t column) const {
    return static_cast<Acc>(weights_->number(entry, column / (out_.columns / weights_->columns)));
  }

  template <class Acc>
  Acc divisor(std::int64_t column, Entries entries) const {
    const bool is_sqrtn = call_.op == Operator::kSparseSqrtn;
    auto total = static_cast<Acc>(entries.size());
    if (weights_) {
      std::vector<Acc> terms;
      for (const std::int64_t entry : entries) {
        const Acc w = weight<Acc>(entry, column);
        terms.push_back(is_sqrtn ? w * w : w);
      }
      total = sum_in_runs(std::move(terms));
    }
    return is_sqrtn ? std::sqrt(total) : total;
  }

  const Call& call_;
  Reduce reduce_;
  Table source_;
  std::vector<std::int64_t> source_rows_;
  Answer answer_;
  Table out_;
  std::optional<Table> weights_;
  std::optional<Table> positions_;
};

Answer scattered(const Call& call) {
  const DType dtype = result_dtype(call);
  const Array start = call.op == Operator::kScatterNd ? Array::full(dtype, result_shape(call), 0)
                                                      : Array(*call.data, Layout::kContiguous);
  const Lookup targets = look_up_indices(call, start.shape());
  const Table updates(call.updates->broadcast_to(targets.values_shape(start.shape())), 0,
                      targets.batch.size());
  std::vector<std::int64_t> entries(targets.rows.size());
  std::iota(entries.begin(), entries.end(), 0);
  return Folder(call, updates, entries, start, 0, targets.axes).fold(targets.rows);
}

Array gathered(const Call& call) {
  const Lookup sources = look_up_indices(call, call.data->shape());
  Array result = Array::full(result_dtype(call), result_shape(call), call.fill);
  if (result.size() == 0) return result;
  const Table data(*call.data, sources.first, sources.axes);
  Table out(result, sources.first, sources.batch.size());
  for (std::int64_t entry = 0; entry < std::ssize(sources.rows); ++entry) {
    if (sources.rows[entry] != kDropped) out.copy_row(entry, data, sources.rows[entry]);
  }
  out.store(result);
  return result;
}

template <class Acc>
Array dotted(const Call& call) {
  const Lookup in_a = look_up_indices(call, call.data->shape());
  const Lookup in_b = look_up(call, *call.segment_ids, call.grouped_ids, call.updates->shape());
  const Table a(*call.data, 0, in_a.axes);
  const Table b(*call.updates, 0, in_b.axes);
  Array result = Array::full(a.dtype, result_shape(call), 0);
  Table out(result, 0, 1);
  std::vector<Acc> terms(call.data->shape()[call.data->rank() - 1]);
  for (std::int64_t entry = 0; entry < std::ssize(in_a.rows); ++entry) {
    if (in_a.rows[entry] == kDropped || in_b.rows[entry] == kDropped) continue;
    for (std::int64_t head = 0; head < out.columns; ++head) {
      for (std::size_t j = 0; j < terms.size(); ++j) {
        const std::int64_t column = head * terms.size() + j;
        terms[j] = static_cast<Acc>(a.number(in_a.rows[entry], column)) *
                   static_cast<Acc>(b.number(in_b.rows[entry], column));
      }
      write_number(out.dtype, out.at(entry, head), sum_in_partials(terms));
    }
  }
  out.store(result);
  return result;
}

Answer reduced(const Call& call) {
  const Lookup sources = look_up_sources(call);
  PlainGroups segments = segments_of(call, sources.first);
  for (std::size_t entry = 0; entry < sources.rows.size(); ++entry) {
    if (sources.rows[entry] == kDropped) segments.ids[entry] = kDropped;
  }
  double empty = has_positions(call.reduction()) ? call.fill : 0;
  if (call.op == Operator::kSegmentProd) empty = 1;
  if (call.op == Operator::kLogSumExp) empty = -std::numeric_limits<double>::infinity();
  return Folder(call, Table(*call.data, sources.first, sources.axes), sources.rows,
                Array::full(result_dtype(call), result_shape(call), empty), sources.first,
                call.op == Operator::kSoftmax ? 1 : segments.shape.size())
      .fold(segments.ids);
}

}  // namespace

DType result_dtype(const Call& call) {
  const DType dtype = (is_scatter(call.op) ? call.updates : call.data)->dtype();
  const Kind kind = kind_of(dtype);
  if (!is_segment(call.op) || has_positions(call.reduction())) return dtype;
  if (kind == Kind::kFloat || kind == Kind::kComplex) return dtype;
  if (call.op == Operator::kSegmentMean || call.op == Operator::kSparseMean) return DType::kFloat64;
  return kind == Kind::kUnsigned ? DType::kUInt64 : DType::kInt64;
}

Dims result_shape(const Call& call) {
  if (call.op == Operator::kScatterNd) return call.out ? call.out->shape() : call.shape;
  const Dims& table = call.data->shape();
  if (is_scatter(call.op) || call.op == Operator::kSoftmax) return table;
  if (is_segment(call.op)) {
    Lookup sources = look_up_sources(call);
    sources.batch = segments_of(call, sources.first).shape;
    return sources.values_shape(table);
  }
  const Dims shape = look_up_indices(call, table).values_shape(table);
  return call.op == Operator::kGatherDot ? slice(shape, 0, shape.size() - 1) : shape;
}

Answer reference(const Call& call) {
  if (is_scatter(call.op)) return scattered(call);
  if (is_gather(call.op)) return gathered(call);
  if (is_segment(call.op)) return reduced(call);
  return call.data->dtype() == DType::kFloat64 ? dotted<double>(call) : dotted<float>(call);
}

}  // namespace strew::test
