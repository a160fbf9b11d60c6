// The operators. Each output element folds its contributions in input order, float sums and
// products in runs of 256; docs/semantics.md has the rules.
#pragma once

#include <strew/context.h>
#include <strew/scalar.h>
#include <strew/tensor.h>

#include <cstdint>
#include <optional>

namespace strew {

/// What becomes of an index or segment id outside [0, size).
enum class Bounds : std::uint8_t {
  kRaise,  ///< The call throws IndexError.
  kWrap,   ///< -size to -1 count from the end; anything further out throws.
  kDrop,   ///< The entry is skipped; a gather yields `fill`.
};

struct ScatterOptions {
  /// Where the result goes; `data` itself for an update in place. It may overlap any input.
  std::optional<View> out = std::nullopt;
  Bounds bounds = Bounds::kRaise;
  /// Calls that set this take effect one after another where they share an array.
  bool use_locking = false;
};

/// Zeros of `shape`, with `updates` added at `indices`.
Tensor scatter_nd(const ConstView& indices, const ConstView& updates, const Dims& shape,
                  Bounds bounds = Bounds::kRaise, const Context& context = {});

/// `data` with `updates` folded in at `indices`. `indices` has shape batch + (depth,), and names a
/// position on the first `depth` axes of `data`. `updates` has shape batch + data.shape[depth:], or
/// no axes if batch has one.
Tensor scatter_nd_add(const ConstView& data, const ConstView& indices, const ConstView& updates,
                      const ScatterOptions& options = {}, const Context& context = {});
/// Adds the negated updates.
Tensor scatter_nd_sub(const ConstView& data, const ConstView& indices, const ConstView& updates,
                      const ScatterOptions& options = {}, const Context& context = {});
Tensor scatter_nd_mul(const ConstView& data, const ConstView& indices, const ConstView& updates,
                      const ScatterOptions& options = {}, const Context& context = {});
/// Any NaN gives NaN, and -0 < +0.
Tensor scatter_nd_max(const ConstView& data, const ConstView& indices, const ConstView& updates,
                      const ScatterOptions& options = {}, const Context& context = {});
Tensor scatter_nd_min(const ConstView& data, const ConstView& indices, const ConstView& updates,
                      const ScatterOptions& options = {}, const Context& context = {});
/// The last update of an element wins.
Tensor scatter_nd_update(const ConstView& data, const ConstView& indices, const ConstView& updates,
                         const ScatterOptions& options = {}, const Context& context = {});

struct GatherNdOptions {
  /// This many leading axes of `data` and `indices` pair up, and are not indexed.
  int batch_dims = 0;
  std::optional<View> out = std::nullopt;
  Bounds bounds = Bounds::kRaise;
  /// The value of an entry that Bounds::kDrop skips.
  Scalar fill = {};
};

/// The slices of `data` at `indices`, of shape indices.shape[:-1] + data.shape[batch_dims+depth:].
Tensor gather_nd(const ConstView& data, const ConstView& indices,
                 const GatherNdOptions& options = {}, const Context& context = {});

struct SparseSegmentOptions {
  /// By default the height of `out`, else the largest segment id + 1.
  std::optional<std::int64_t> num_segments = std::nullopt;
  /// Of shape indices.shape + data.shape[1:k]: one per entry, or per entry and head.
  std::optional<ConstView> weights = std::nullopt;
  /// Overwritten, not folded into.
  std::optional<View> out = std::nullopt;
  Bounds bounds = Bounds::kRaise;
};

/// Adds data[indices[i]] into row segment_ids[i] of the result. The ids may come in any order;
/// sorted ones are faster. Integers sum to int64, or uint64 if unsigned.
Tensor sparse_segment_sum(const ConstView& data, const ConstView& indices,
                          const ConstView& segment_ids, const SparseSegmentOptions& options = {},
                          const Context& context = {});
/// The sum divided by the count, or by sum(w). Integers give float64; an empty segment gives 0.
Tensor sparse_segment_mean(const ConstView& data, const ConstView& indices,
                           const ConstView& segment_ids, const SparseSegmentOptions& options = {},
                           const Context& context = {});
/// The sum divided by the square root of the count, or by sqrt(sum(w * w)). Real floats only.
Tensor sparse_segment_sqrtn(const ConstView& data, const ConstView& indices,
                            const ConstView& segment_ids, const SparseSegmentOptions& options = {},
                            const Context& context = {});

}  // namespace strew
