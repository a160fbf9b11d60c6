// The operators. Each output element folds its contributions in input order, float sums and
// products in runs of 256; docs/semantics.md has the rules.
//
// Every max and min can also give, per output element, the int64 position of the first entry that
// attains the result: -1 if there is none, or if the element of `data` attains it. Either of two
// options asks for them: `return_arg` receives the array, and `arg_out` says where it goes. Other
// operators refuse both.
#pragma once

#include <strew/bounds.h>
#include <strew/context.h>
#include <strew/groups.h>
#include <strew/scalar.h>
#include <strew/tensor.h>

#include <cstdint>
#include <optional>

namespace strew {

// Scatters.

struct ScatterOptions {
  /// Where the result goes; `data` itself for an update in place. It may overlap any input.
  std::optional<View> out = std::nullopt;
  Bounds bounds = Bounds::kRaise;
  /// Calls that set this take effect one after another where they share an array.
  bool use_locking = false;
  /// Positions count through the batch of `indices` in row-major order.
  std::optional<Tensor>* return_arg = nullptr;
  std::optional<View> arg_out = std::nullopt;
};

/// Zeros of `shape`, with `updates` added at `indices`.
Tensor scatter_nd(const Indices& indices, const ConstView& updates, const Dims& shape,
                  Bounds bounds = Bounds::kRaise, const Context& context = {});
/// The same in the shape of `out`, which is overwritten.
Tensor scatter_nd_into(const View& out, const Indices& indices, const ConstView& updates,
                       Bounds bounds = Bounds::kRaise, const Context& context = {});

/// `data` with `updates` folded in at `indices`. `indices` has shape batch + (depth,), and names a
/// position on the first `depth` axes of `data`. `updates` has shape batch + data.shape[depth:], or
/// no axes if batch has one.
Tensor scatter_nd_add(const ConstView& data, const Indices& indices, const ConstView& updates,
                      const ScatterOptions& options = {}, const Context& context = {});
/// Adds the negated updates.
Tensor scatter_nd_sub(const ConstView& data, const Indices& indices, const ConstView& updates,
                      const ScatterOptions& options = {}, const Context& context = {});
Tensor scatter_nd_mul(const ConstView& data, const Indices& indices, const ConstView& updates,
                      const ScatterOptions& options = {}, const Context& context = {});
/// Any NaN gives NaN, and -0 < +0.
Tensor scatter_nd_max(const ConstView& data, const Indices& indices, const ConstView& updates,
                      const ScatterOptions& options = {}, const Context& context = {});
Tensor scatter_nd_min(const ConstView& data, const Indices& indices, const ConstView& updates,
                      const ScatterOptions& options = {}, const Context& context = {});
/// The last update of an element wins.
Tensor scatter_nd_update(const ConstView& data, const Indices& indices, const ConstView& updates,
                         const ScatterOptions& options = {}, const Context& context = {});

/// The reductions of scatter_nd_update, scatter_nd_add and so on.
enum class Reduce : std::uint8_t { kUpdate, kAdd, kSub, kMul, kMax, kMin };

struct ScatterElementsOptions {
  int axis = 0;  ///< A negative axis counts from the last, here and below.
  Reduce reduce = Reduce::kUpdate;
  std::optional<View> out = std::nullopt;
  Bounds bounds = Bounds::kRaise;
  /// Positions count along `axis` of `updates`.
  std::optional<Tensor>* return_arg = nullptr;
  std::optional<View> arg_out = std::nullopt;
};

/// ONNX's ScatterElements: each element of `updates` goes to its own position, but on `axis` to the
/// one that `indices` gives. `indices` has the rank of `data`, and is no larger on the other axes.
/// `updates` has the shape of `indices`, or no axes.
Tensor scatter_elements(const ConstView& data, const Indices& indices, const ConstView& updates,
                        const ScatterElementsOptions& options = {}, const Context& context = {});

// Gathers.

struct GatherNdOptions {
  /// This many leading axes of `data` and `indices` pair up, and are not indexed.
  int batch_dims = 0;
  std::optional<View> out = std::nullopt;
  Bounds bounds = Bounds::kRaise;
  /// The value of an entry that is dropped.
  Scalar fill = {};
};

/// The slices of `data` at `indices`, of shape indices.shape[:-1] + data.shape[batch_dims+depth:].
Tensor gather_nd(const ConstView& data, const Indices& indices, const GatherNdOptions& options = {},
                 const Context& context = {});

struct GatherOptions {
  int axis = 0;
  std::optional<View> out = std::nullopt;
  Bounds bounds = Bounds::kRaise;
  /// The value of an entry that is dropped.
  Scalar fill = {};
};

/// The slices of `data` along an axis, whose place the axes of `indices` take. The adjoint of
/// segment_sum.
Tensor gather(const ConstView& data, const Indices& indices, const GatherOptions& options = {},
              const Context& context = {});

/// ONNX's GatherElements, the adjoint of scatter_elements. The result has the shape of `indices`.
Tensor gather_elements(const ConstView& data, const Indices& indices,
                       const GatherOptions& options = {}, const Context& context = {});

struct GatherDotOptions {
  std::optional<View> out = std::nullopt;
  /// A dropped entry gives 0.
  Bounds bounds = Bounds::kRaise;
};

/// The dot products of a[a_indices[i]] and b[b_indices[i]] over the last axis. The indices are 1-D
/// and equally long, the two rows have one shape, and the values are real floats.
Tensor gather_dot(const ConstView& a, const Indices& a_indices, const ConstView& b,
                  const Indices& b_indices, const GatherDotOptions& options = {},
                  const Context& context = {});

// Segment reductions. The ids may come in any order; sorted ones, and Groups, are faster.

struct SegmentOptions {
  /// By default that of the Groups or of `out`, else the largest segment id + 1.
  std::optional<std::int64_t> num_segments = std::nullopt;
  /// The axis of `data` that `segment_ids` runs along.
  int axis = 0;
  /// Overwritten, not folded into.
  std::optional<View> out = std::nullopt;
  Bounds bounds = Bounds::kRaise;
  /// The max or min of an empty segment.
  Scalar fill = {};
  /// Positions count along `axis`.
  std::optional<Tensor>* return_arg = nullptr;
  std::optional<View> arg_out = std::nullopt;
};

/// Adds slice i of `data` into slice segment_ids[i] of the result. Integers sum to int64, or uint64
/// if unsigned.
Tensor segment_sum(const ConstView& data, const Indices& segment_ids,
                   const SegmentOptions& options = {}, const Context& context = {});
/// The sum divided by the count. Integers give float64; an empty segment gives 0.
Tensor segment_mean(const ConstView& data, const Indices& segment_ids,
                    const SegmentOptions& options = {}, const Context& context = {});
/// Integers widen as in a sum; an empty segment gives 1.
Tensor segment_prod(const ConstView& data, const Indices& segment_ids,
                    const SegmentOptions& options = {}, const Context& context = {});
Tensor segment_max(const ConstView& data, const Indices& segment_ids,
                   const SegmentOptions& options = {}, const Context& context = {});
Tensor segment_min(const ConstView& data, const Indices& segment_ids,
                   const SegmentOptions& options = {}, const Context& context = {});
/// exp(x - M) / S in the shape of `data`, where M is the max of x's segment and S its sum of
/// exp(x - M). A dropped entry gives 0. Real floats only.
Tensor segment_softmax(const ConstView& data, const Indices& segment_ids,
                       const SegmentOptions& options = {}, const Context& context = {});
/// M + log(S) of each segment; an empty one gives -inf. Real floats only.
Tensor segment_logsumexp(const ConstView& data, const Indices& segment_ids,
                         const SegmentOptions& options = {}, const Context& context = {});

struct SparseSegmentOptions {
  /// By default that of the Groups or of `out`, else the largest segment id + 1.
  std::optional<std::int64_t> num_segments = std::nullopt;
  /// Of shape indices.shape + data.shape[1:k]: one per entry, or per entry and head. Not for max
  /// and min.
  std::optional<ConstView> weights = std::nullopt;
  /// Overwritten, not folded into.
  std::optional<View> out = std::nullopt;
  Bounds bounds = Bounds::kRaise;
  /// The max or min of an empty segment.
  Scalar fill = {};
  /// Positions count along `indices`.
  std::optional<Tensor>* return_arg = nullptr;
  std::optional<View> arg_out = std::nullopt;
};

/// Adds data[indices[i]] into row segment_ids[i] of the result. Integers sum to int64, or uint64 if
/// unsigned.
Tensor sparse_segment_sum(const ConstView& data, const Indices& indices, const Indices& segment_ids,
                          const SparseSegmentOptions& options = {}, const Context& context = {});
/// The sum divided by the count, or by sum(w). Integers give float64; an empty segment gives 0.
Tensor sparse_segment_mean(const ConstView& data, const Indices& indices,
                           const Indices& segment_ids, const SparseSegmentOptions& options = {},
                           const Context& context = {});
/// The sum divided by the square root of the count, or by sqrt(sum(w * w)). Real floats only.
Tensor sparse_segment_sqrtn(const ConstView& data, const Indices& indices,
                            const Indices& segment_ids, const SparseSegmentOptions& options = {},
                            const Context& context = {});
Tensor sparse_segment_max(const ConstView& data, const Indices& indices, const Indices& segment_ids,
                          const SparseSegmentOptions& options = {}, const Context& context = {});
Tensor sparse_segment_min(const ConstView& data, const Indices& indices, const Indices& segment_ids,
                          const SparseSegmentOptions& options = {}, const Context& context = {});

}  // namespace strew
