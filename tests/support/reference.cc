#include "support/reference.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <map>
#include <stdexcept>
#include <vector>

#include "support/elements.h"

namespace strew::test {
namespace {

constexpr std::int64_t kDropped = -1;

/// A row-major copy of an array, as rows of real numbers.
struct Table {
  Table(const ConstView& view, std::int64_t elements_per_row)
      : bytes(pack(view)),
        dtype(part_of(view.dtype())),
        columns(elements_per_row * item_size(view.dtype()) / item_size(dtype)) {}

  std::byte* at(std::int64_t row, std::int64_t column) {
    return bytes.data() + (row * columns + column) * item_size(dtype);
  }
  const std::byte* at(std::int64_t row, std::int64_t column) const {
    return bytes.data() + (row * columns + column) * item_size(dtype);
  }
  double number(std::int64_t row, std::int64_t column) const {
    return read_number(dtype, at(row, column));
  }
  std::int64_t integer(std::int64_t row, std::int64_t column) const {
    return read_integer(dtype, at(row, column));
  }

  Bytes bytes;
  DType dtype;
  std::int64_t columns;
};

/// The row that each tuple of `indices` names in a table whose indexed axes are `limits`.
std::vector<std::int64_t> rows_named(const Array& indices, std::int64_t entries, const Dims& limits,
                                     Bounds bounds) {
  const Table tuples(indices, limits.size());
  const bool wraps = bounds == Bounds::kWrap && kind_of(indices.dtype()) == Kind::kSigned;
  std::vector<std::int64_t> rows(entries, 0);
  for (std::int64_t entry = 0; entry < entries; ++entry) {
    for (int axis = 0; axis < limits.size() && rows[entry] != kDropped; ++axis) {
      std::int64_t index = tuples.integer(entry, axis);
      if (wraps && index < 0) index += limits[axis];
      const bool inside = index >= 0 && index < limits[axis];
      if (!inside && bounds != Bounds::kDrop) throw std::logic_error("the call has a bad index");
      rows[entry] = inside ? rows[entry] * limits[axis] + index : kDropped;
    }
  }
  return rows;
}

/// The entries of each row that has any, in input order.
std::map<std::int64_t, std::vector<std::int64_t>> group(const std::vector<std::int64_t>& rows) {
  std::map<std::int64_t, std::vector<std::int64_t>> entries;
  for (std::int64_t entry = 0; entry < std::ssize(rows); ++entry) {
    if (rows[entry] != kDropped) entries[rows[entry]].push_back(entry);
  }
  return entries;
}

/// The run rule, for a list that is not empty. The list is used up.
template <class Acc, class Step>
Acc fold_in_runs(Acc start, std::vector<Acc>& list, Step step) {
  constexpr std::size_t kRun = 256;
  list[0] = step(start, list[0]);
  while (list.size() > 1) {
    std::size_t runs = 0;
    for (std::size_t first = 0; first < list.size(); first += kRun) {
      Acc total = list[first];
      for (std::size_t i = first + 1; i < std::min(first + kRun, list.size()); ++i) {
        total = step(total, list[i]);
      }
      list[runs++] = total;
    }
    list.resize(runs);
  }
  return list[0];
}

template <class Acc>
Acc extreme(Operator op, Acc a, Acc b) {
  if (std::isnan(a) || std::isnan(b)) return std::numeric_limits<Acc>::quiet_NaN();
  const bool a_is_less = a < b || (a == b && std::signbit(a));
  return a_is_less == (op == Operator::kMin) ? a : b;
}

std::int64_t integer_step(Operator op, Kind kind, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  const bool a_is_less = kind == Kind::kSigned ? a < b : x < y;
  switch (op) {
    case Operator::kSub:
      return static_cast<std::int64_t>(x - y);
    case Operator::kMul:
      return static_cast<std::int64_t>(x * y);
    case Operator::kMax:
      return a_is_less ? b : a;
    case Operator::kMin:
      return a_is_less ? a : b;
    default:
      return static_cast<std::int64_t>(x + y);
  }
}

/// Folds rows of `source` into a row of `out`. A bool sum that is not 0 is stored as true.
void fold_integers(Operator op, const Table& source, const std::vector<std::int64_t>& source_rows,
                   Table& out, std::int64_t row) {
  const Kind kind = kind_of(out.dtype);
  for (std::int64_t column = 0; column < out.columns; ++column) {
    std::int64_t total = out.integer(row, column);
    for (const std::int64_t from : source_rows) {
      total = integer_step(op, kind, total, source.integer(from, column));
    }
    write_integer(out.dtype, out.at(row, column), total);
  }
}

template <class Acc>
void scatter_floats(Operator op, const Table& updates, const std::vector<std::int64_t>& entries,
                    Table& out, std::int64_t row) {
  std::vector<Acc> list;
  for (std::int64_t column = 0; column < out.columns; ++column) {
    list.clear();
    for (const std::int64_t entry : entries) {
      const auto update = static_cast<Acc>(updates.number(entry, column));
      list.push_back(op == Operator::kSub ? -update : update);
    }
    auto total = static_cast<Acc>(out.number(row, column));
    if (op == Operator::kMax || op == Operator::kMin) {
      for (const Acc update : list) total = extreme(op, total, update);
    } else if (op == Operator::kMul) {
      total = fold_in_runs(total, list, std::multiplies());
    } else {
      total = fold_in_runs(total, list, std::plus());
    }
    write_number(out.dtype, out.at(row, column), total);
  }
}

Array scatter(const Call& call) {
  const DType dtype = call.updates->dtype();
  Array result = call.op == Operator::kScatterNd ? Array::full(dtype, call.shape, 0)
                                                 : Array(*call.data, Layout::kContiguous);
  const int batch_rank = call.indices->rank() - 1;
  const int depth = static_cast<int>(call.indices->shape()[batch_rank]);
  const std::int64_t entries = product(slice(call.indices->shape(), 0, batch_rank));
  const std::int64_t columns = product(slice(result.shape(), depth, result.rank()));
  if (columns == 0) return result;

  View update_rows = *call.updates;
  if (update_rows.rank() == 0) {
    update_rows = {update_rows.data(), dtype, {entries, columns}, {0, 0}};
  }
  const Table updates(update_rows, columns);
  Table out(result, columns);
  const auto rows =
      rows_named(*call.indices, entries, slice(result.shape(), 0, depth), call.bounds);
  for (const auto& [row, members] : group(rows)) {
    if (call.op == Operator::kUpdate) {
      std::memcpy(out.at(row, 0), updates.at(members.back(), 0), columns * item_size(dtype));
    } else if (kind_of(out.dtype) != Kind::kFloat) {
      fold_integers(call.op, updates, members, out, row);
    } else if (out.dtype == DType::kFloat64) {
      scatter_floats<double>(call.op, updates, members, out, row);
    } else {
      scatter_floats<float>(call.op, updates, members, out, row);
    }
  }
  result.assign(out.bytes);
  return result;
}

Array gather(const Call& call) {
  const Array& data = *call.data;
  const Dims batch = slice(call.indices->shape(), 0, call.indices->rank() - 1);
  const int row_axis = call.batch_dims + static_cast<int>(call.indices->shape()[batch.size()]);
  const Dims limits = slice(data.shape(), call.batch_dims, row_axis);
  const Dims row_shape = slice(data.shape(), row_axis, data.rank());
  Array result = Array::full(data.dtype(), batch + row_shape, call.fill);
  if (result.size() == 0) return result;

  const std::int64_t entries_per_table = product(slice(batch, call.batch_dims, batch.size()));
  const std::int64_t row_bytes = product(row_shape) * item_size(data.dtype());
  const Table source(data, product(row_shape));
  const auto rows = rows_named(*call.indices, product(batch), limits, call.bounds);
  for (std::int64_t entry = 0; entry < std::ssize(rows); ++entry) {
    if (rows[entry] == kDropped) continue;
    const std::int64_t row = entry / entries_per_table * product(limits) + rows[entry];
    std::memcpy(&result.storage()[entry * row_bytes], source.at(row, 0), row_bytes);
  }
  return result;
}

template <class Acc>
void reduce_floats(Operator op, const Table& data, const std::vector<std::int64_t>& data_rows,
                   const std::optional<Table>& weights, const std::vector<std::int64_t>& entries,
                   Table& out, std::int64_t segment) {
  const bool is_sqrtn = op == Operator::kSegmentSqrtn;
  std::vector<Acc> terms;
  std::vector<Acc> divisor_terms;
  for (std::int64_t column = 0; column < out.columns; ++column) {
    terms.clear();
    divisor_terms.clear();
    const std::int64_t head = weights ? column / (out.columns / weights->columns) : 0;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      terms.push_back(static_cast<Acc>(data.number(data_rows[i], column)));
      if (!weights) continue;
      const auto weight = static_cast<Acc>(weights->number(entries[i], head));
      terms.back() *= weight;
      divisor_terms.push_back(is_sqrtn ? weight * weight : weight);
    }
    Acc total = fold_in_runs(Acc{0}, terms, std::plus());
    if (op != Operator::kSegmentSum) {
      Acc divisor = weights ? fold_in_runs(Acc{0}, divisor_terms, std::plus())
                            : static_cast<Acc>(entries.size());
      if (is_sqrtn) divisor = std::sqrt(divisor);
      total = divisor == 0 ? 0 : total / divisor;
    }
    write_number(out.dtype, out.at(segment, column), total);
  }
}

std::int64_t segment_count(const Call& call) {
  if (call.num_segments) return *call.num_segments;
  if (call.out) return call.out->shape()[0];
  double largest = -1;
  for (const double id : numbers(*call.segment_ids)) largest = std::max(largest, id);
  return static_cast<std::int64_t>(largest) + 1;
}

Array reduce_segments(const Call& call) {
  const Dims row_shape = slice(call.data->shape(), 1, call.data->rank());
  const std::int64_t entries = call.indices->size();
  const std::int64_t segments = segment_count(call);
  Array result = Array::full(result_dtype(call), Dims{segments} + row_shape, 0);
  if (result.size() == 0 || entries == 0) return result;

  const Table data(*call.data, product(row_shape));
  Table out(result, product(row_shape));
  std::optional<Table> weights;
  if (call.weights) weights.emplace(*call.weights, call.weights->size() / entries);
  const auto sources = rows_named(*call.indices, entries, {call.data->shape()[0]}, call.bounds);
  auto ids = rows_named(*call.segment_ids, entries, {segments}, call.bounds);
  for (std::int64_t entry = 0; entry < entries; ++entry) {
    if (sources[entry] == kDropped) ids[entry] = kDropped;
  }
  for (const auto& [segment, members] : group(ids)) {
    std::vector<std::int64_t> data_rows;
    for (const std::int64_t entry : members) data_rows.push_back(sources[entry]);
    if (kind_of(out.dtype) != Kind::kFloat) {
      fold_integers(Operator::kAdd, data, data_rows, out, segment);
    } else if (out.dtype == DType::kFloat64) {
      reduce_floats<double>(call.op, data, data_rows, weights, members, out, segment);
    } else {
      reduce_floats<float>(call.op, data, data_rows, weights, members, out, segment);
    }
  }
  result.assign(out.bytes);
  return result;
}

}  // namespace

DType result_dtype(const Call& call) {
  const DType dtype = (is_scatter(call.op) ? call.updates : call.data)->dtype();
  const Kind kind = kind_of(dtype);
  if (!is_segment(call.op) || kind == Kind::kFloat || kind == Kind::kComplex) return dtype;
  if (call.op == Operator::kSegmentMean) return DType::kFloat64;
  return kind == Kind::kUnsigned ? DType::kUInt64 : DType::kInt64;
}

Array reference(const Call& call) {
  if (is_scatter(call.op)) return scatter(call);
  return is_segment(call.op) ? reduce_segments(call) : gather(call);
}

}  // namespace strew::test
