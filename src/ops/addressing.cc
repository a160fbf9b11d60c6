#include "ops/addressing.h"

#include <algorithm>

#include "ops/checks.h"

namespace strew::ops {
namespace {

Addressing address_by_groups(std::string_view op, const char* argument, const Groups& groups,
                             Named<Dims> table, int axis) {
  const Dims& shape = groups.shape();
  const AxisRange axes = {axis, axis + shape.size()};
  // Plain ids may leave a table's last rows out. Ranks of keys in a table of another height would
  // be taken for the keys themselves.
  const bool fits = axes.end <= table.value.size() &&
                    (shape.size() == 1 && !groups.keys()
                         ? shape[0] <= table.value[axis]
                         : std::ranges::equal(shape, sizes_of(table.value, axes)));
  if (!fits) {
    fail<ValueError>(op, argument, " is a ", groups.keys() ? "compact " : "",
                     "Groups whose segments have shape ", shape, ", but must index ", table.name,
                     " of shape ", table.value, " from axis ", axis);
  }
  return {axes, axes, {0, 1}};
}

}  // namespace

Addressing address_tuples(std::string_view op, const Indices& indices, Named<Dims> table,
                          int paired) {
  const int entry_axes = indices.rank() - 1;
  if (paired < 0 || paired > std::clamp(entry_axes, 0, table.value.size())) {
    fail<ValueError>(op, "batch_dims is ", paired, ", but data has shape ", table.value,
                     " and indices ", indices.shape());
  }
  if (indices.groups()) return address_by_groups(op, "indices", *indices.groups(), table, 0);
  const int depth = check_depth(op, indices, table.value.size() - paired, table.name);
  if (!std::equal(table.value.begin(), table.value.begin() + paired, indices.shape().begin())) {
    fail<ValueError>(op, "batch_dims is ", paired, ", but data of shape ", table.value,
                     " and indices of shape ", indices.shape(), " differ on those axes");
  }
  return {{0, paired + depth}, {paired, paired + depth}, {0, entry_axes}};
}

Addressing address_slices(std::string_view op, Named<Indices> indices, Named<Dims> table,
                          int axis) {
  const Groups* groups = indices.value.groups();
  // A grid without axes takes up none of the table's, so it may stand after the last of them.
  const int rank = table.value.size();
  if (groups && groups->shape().empty() && axis >= -rank - 1 && axis <= rank) {
    return address_by_groups(op, indices.name, *groups, table, axis < 0 ? axis + rank + 1 : axis);
  }
  const int found = find_axis(op, table, axis);
  if (groups == nullptr) return {{found, found + 1}, {found, found + 1}, {0, indices.value.rank()}};
  // A negative axis counts as in the values, where the entries take up one.
  const int first = axis < 0 ? std::max(found + 1 - groups->shape().size(), 0) : found;
  return address_by_groups(op, indices.name, *groups, table, first);
}

Addressing address_elements(std::string_view op, const Indices& indices, const Dims& data,
                            int axis) {
  axis = find_axis(op, {"data", data}, axis);
  const Dims& shape = indices.shape();
  bool fits = shape.size() == data.size();
  for (int other = 0; fits && other < data.size(); ++other) {
    fits = other == axis || shape[other] <= data[other];
  }
  if (!fits) {
    fail<ValueError>(op, "indices has shape ", shape, ", but needs the rank of data, of shape ",
                     data, ", and must be no larger except on axis ", axis);
  }
  if (indices.groups()) {
    return address_by_groups(op, "indices", *indices.groups(), {"data", data}, 0);
  }

  const auto is_broadcast = [&](int other) {
    return shape[other] == data[other] &&
           (shape[other] == 1 || (shape[other] > 1 && indices.strides()[other] == 0));
  };
  AxisRange rows = {0, data.size()};
  while (rows.end > axis + 1 && is_broadcast(rows.end - 1)) --rows.end;
  while (rows.begin < axis && is_broadcast(rows.begin)) ++rows.begin;
  return {rows, {axis, axis + 1}, rows};
}

int find_axis(std::string_view op, Named<Dims> table, int axis) {
  const int rank = table.value.size();
  if (rank == 0) fail<ValueError>(op, table.name, " has shape (), but needs an axis to index");
  if (axis < -rank || axis >= rank) {
    fail<ValueError>(op, "axis is ", axis, ", but ", table.name, " has shape ", table.value);
  }
  return axis < 0 ? axis + rank : axis;
}

Dims replace_axes(std::string_view op, const Dims& shape, AxisRange replaced,
                  std::span<const std::int64_t> sizes) {
  const std::int64_t rank = shape.size() - replaced.size() + std::ssize(sizes);
  if (rank > kMaxRank) {
    fail<ValueError>(op, "shapes ", Dims(sizes), " and ", shape, " call for an array of ", rank,
                     " axes, but the limit is ", kMaxRank);
  }
  Dims result(sizes_of(shape, {0, replaced.begin}));
  result.append(sizes);
  result.append(sizes_of(shape, {replaced.end, shape.size()}));
  return result;
}

}  // namespace strew::ops
