#include "support/reference_indices.h"

#include <algorithm>
#include <stdexcept>

#include "support/elements.h"

namespace strew::test {
namespace {

std::vector<std::int64_t> integers(const ConstView& view) {
  const Bytes packed = pack(view);
  std::vector<std::int64_t> values(view.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = read_integer(view.dtype(), &packed[i * item_size(view.dtype())]);
  }
  return values;
}

PlainGroups groups_of_offsets(const std::vector<std::int64_t>& offsets) {
  PlainGroups groups = {{}, {std::ssize(offsets) - 1}};
  for (std::int64_t segment = 0; segment < groups.shape[0]; ++segment) {
    groups.ids.resize(offsets[segment + 1], segment);
  }
  return groups;
}

void make_compact(PlainGroups& groups, bool keys_are_tuples) {
  std::vector<std::int64_t> present = groups.ids;
  std::erase(present, kDropped);
  std::sort(present.begin(), present.end());
  present.erase(std::unique(present.begin(), present.end()), present.end());
  for (std::int64_t& id : groups.ids) {
    if (id != kDropped) id = std::lower_bound(present.begin(), present.end(), id) - present.begin();
  }

  const Dims grid = std::exchange(groups.shape, {std::ssize(present)});
  groups.keys.emplace(DType::kInt64,
                      keys_are_tuples ? groups.shape + Dims{grid.size()} : groups.shape);
  const std::span<std::int64_t> keys = groups.keys->values<std::int64_t>();
  for (std::size_t segment = 0; segment < present.size(); ++segment) {
    std::int64_t rest = present[segment];
    for (int axis = grid.size() - 1; axis >= 0; rest /= grid[axis--]) {
      keys[segment * grid.size() + axis] = rest % grid[axis];
    }
  }
}

}  // namespace

std::vector<std::int64_t> rows_named(const ConstView& indices, std::int64_t entries,
                                     const Dims& limits, Bounds bounds) {
  const std::vector<std::int64_t> tuples = integers(indices);
  const bool wraps = bounds == Bounds::kWrap && kind_of(indices.dtype()) == Kind::kSigned;
  std::vector<std::int64_t> rows(entries, 0);
  for (std::int64_t entry = 0; entry < entries; ++entry) {
    for (int axis = 0; axis < limits.size() && rows[entry] != kDropped; ++axis) {
      std::int64_t index = tuples[entry * limits.size() + axis];
      if (wraps && index < 0) index += limits[axis];
      const bool inside = index >= 0 && index < limits[axis];
      if (!inside && bounds != Bounds::kDrop) throw std::logic_error("the call has a bad index");
      rows[entry] = inside ? rows[entry] * limits[axis] + index : kDropped;
    }
  }
  return rows;
}

std::int64_t count_segments(const ConstView& ids) {
  std::int64_t largest = -1;
  for (const std::int64_t id : integers(ids)) largest = std::max(largest, id);
  return largest + 1;
}

PlainGroups reference_groups(const ConstView& array, const Grouped& grouped) {
  if (grouped.form == Form::kOffsets) return groups_of_offsets(integers(array));
  const bool has_tuples = grouped.form == Form::kCoords;
  const GroupsOptions& options = grouped.options;
  Dims shape = grouped.shape;
  if (!has_tuples) shape = {options.num_segments ? *options.num_segments : count_segments(array)};
  const std::int64_t entries =
      product(slice(array.shape(), 0, array.rank() - (has_tuples ? 1 : 0)));
  PlainGroups groups = {rows_named(array, entries, shape, options.bounds), shape};
  if (options.compact) make_compact(groups, has_tuples);
  return groups;
}

}  // namespace strew::test
