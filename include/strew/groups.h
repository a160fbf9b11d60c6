// Indices that are checked and sorted once, for many calls.
#pragma once

#include <strew/bounds.h>
#include <strew/context.h>
#include <strew/tensor.h>

#include <cstdint>
#include <memory>
#include <optional>

namespace strew {

struct Grouping;

struct GroupsOptions {
  /// The ids lie below this. By default the largest id + 1.
  std::optional<std::int64_t> num_segments = std::nullopt;
  /// Makes one segment for each id that occurs, in ascending order; keys() lists them.
  bool compact = false;
  /// Applied now. Calls do not check the ids again.
  Bounds bounds = Bounds::kRaise;
};

/// Assigns each of size() entries to a segment. It is immutable and owns its data, on the device of
/// the array that it was made from. Copies share that data, and any thread may use them.
class Groups {
 public:
  /// `ids` has one axis.
  explicit Groups(const ConstView& ids, const GroupsOptions& options = {},
                  const Context& context = {});

  /// Segment s has the entries from offsets[s] up to offsets[s + 1]. The offsets start at 0, and
  /// never decrease.
  static Groups from_offsets(const ConstView& offsets, const Context& context = {});

  /// `indices` has shape batch + (shape.size(),), and each tuple names a cell of `shape`. Entries
  /// count through the batch in row-major order. `options.num_segments` must not be set.
  static Groups from_coords(const ConstView& indices, const Dims& shape,
                            const GroupsOptions& options = {}, const Context& context = {});

  /// The Groups that has these ids(), shape() and keys().
  static Groups from_parts(const ConstView& ids, const Dims& shape,
                           const std::optional<ConstView>& keys, const Context& context = {});

  /// The number of entries, dropped ones included.
  std::int64_t size() const { return ids().shape()[0]; }
  std::int64_t num_segments() const;
  Device device() const { return ids().device(); }

  /// The axes that segments take up in a result: (num_segments,), or the shape of from_coords
  /// unless that was compact.
  const Dims& shape() const;

  /// The segment of each entry, or -1 if it was dropped: int32 where that holds them, else int64.
  /// This view and the next last as long as any copy of the Groups.
  const ConstView& ids() const;

  /// If compact, the int64 id of each segment; after from_coords, a row of coordinates for each.
  const std::optional<ConstView>& keys() const;

  /// The int64 number of entries in each segment, as a new array of shape().
  Tensor counts(const Context& context = {}) const;

  /// The same groups on another device.
  Groups to(Device device, const Context& context = {}) const;

  /// What the back ends read.
  const Grouping& grouping() const;

 private:
  struct State;
  explicit Groups(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// An argument that is an array of indices, or Groups. Groups stand for their ids(), one entry
/// each, and index as many axes as their shape() has. They give the same bits as the array would.
class Indices : public ConstView {
 public:
  using ConstView::ConstView;
  Indices(const ConstView& array) : ConstView(array) {}
  Indices(const Groups& groups) : ConstView(groups.ids()), groups_(&groups) {}

  /// Null for an array.
  const Groups* groups() const { return groups_; }

 private:
  const Groups* groups_ = nullptr;
};

}  // namespace strew
