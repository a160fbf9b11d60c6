"""The operators, with the signatures of plain strew. Its docstrings have the details."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from strew._core import direct
from strew.torch import _operators as ops
from strew.torch._call import call

# A tensor or a Groups; also a list, or another library's array.
Indices = Any
Number = bool | int | float | complex


def scatter_nd(
    indices: Indices, updates: Tensor, shape: int | Sequence[int], *, bounds: str = "raise"
) -> Tensor:
    """Zeros of `shape`, with `updates` added at `indices`."""
    return call(ops.into_zeros, (updates, indices, shape, bounds))


def scatter_nd_add(
    data: Tensor,
    indices: Indices,
    updates: Any,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    use_locking: bool = False,
) -> Tensor:
    """`data` with `updates` added at `indices`."""
    return call(ops.scatter_nd["add"], (data, updates, indices, bounds, use_locking), out)


def scatter_nd_sub(
    data: Tensor,
    indices: Indices,
    updates: Any,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    use_locking: bool = False,
) -> Tensor:
    """`data` with `updates` subtracted at `indices`."""
    return call(ops.scatter_nd["sub"], (data, updates, indices, bounds, use_locking), out)


def scatter_nd_mul(
    data: Tensor,
    indices: Indices,
    updates: Any,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    use_locking: bool = False,
) -> Tensor:
    """`data` multiplied by `updates` at `indices`."""
    return call(ops.scatter_nd["mul"], (data, updates, indices, bounds, use_locking), out)


def scatter_nd_update(
    data: Tensor,
    indices: Indices,
    updates: Any,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    use_locking: bool = False,
) -> Tensor:
    """`data` with `updates` written at `indices`. An element's last writer gets its gradient."""
    return call(ops.scatter_nd["update"], (data, updates, indices, bounds, use_locking), out)


def scatter_nd_max(
    data: Tensor,
    indices: Indices,
    updates: Any,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    use_locking: bool = False,
    return_arg: bool = False,
) -> Any:
    """The maximum of `data` and `updates`. The first winner gets the gradient, `data` on a tie."""
    op = ops.scatter_nd["max"]
    return call(
        op.with_arg if return_arg else op, (data, updates, indices, bounds, use_locking), out
    )


def scatter_nd_min(
    data: Tensor,
    indices: Indices,
    updates: Any,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    use_locking: bool = False,
    return_arg: bool = False,
) -> Any:
    """The minimum of `data` and `updates`. The first winner gets the gradient, `data` on a tie."""
    op = ops.scatter_nd["min"]
    return call(
        op.with_arg if return_arg else op, (data, updates, indices, bounds, use_locking), out
    )


def scatter_elements(
    data: Tensor,
    indices: Indices,
    updates: Any,
    *,
    axis: int = 0,
    reduce: str = "update",
    out: Tensor | None = None,
    bounds: str = "raise",
    return_arg: bool = False,
) -> Any:
    """ONNX's ScatterElements: each update goes to its own position, but on `axis` to its index."""
    op = ops.scatter_elements.get(reduce) if isinstance(reduce, str) else None
    if op is not None and return_arg:
        op = op.with_arg
    if op is None:
        # There is no such operator, and plain strew says why.
        return direct.scatter_elements([0], [0], [0], reduce=reduce, return_arg=return_arg)
    return call(op, (data, updates, indices, axis, bounds), out)


def gather_nd(
    data: Tensor,
    indices: Indices,
    *,
    batch_dims: int = 0,
    out: Tensor | None = None,
    bounds: str = "raise",
    fill: Number = 0,
) -> Tensor:
    """The slices of `data` at tuples of coordinates."""
    return call(ops.gather_nd, (data, indices, batch_dims, bounds, fill), out)


def gather(
    data: Tensor,
    indices: Indices,
    *,
    axis: int = 0,
    out: Tensor | None = None,
    bounds: str = "raise",
    fill: Number = 0,
) -> Tensor:
    """The slices of `data` along `axis`. The adjoint of segment_sum."""
    return call(ops.gather, (data, indices, axis, bounds, fill), out)


def gather_elements(
    data: Tensor,
    indices: Indices,
    *,
    axis: int = 0,
    out: Tensor | None = None,
    bounds: str = "raise",
    fill: Number = 0,
) -> Tensor:
    """ONNX's GatherElements. The result has the shape of `indices`."""
    return call(ops.gather_elements, (data, indices, axis, bounds, fill), out)


def gather_dot(
    a: Tensor, a_indices: Indices, b: Tensor, b_indices: Indices, *, bounds: str = "raise"
) -> Tensor:
    """The dot products of a[a_indices[i]] and b[b_indices[i]] over the last axis."""
    return call(ops.gather_dot, (a, b, a_indices, b_indices, bounds))


def segment_sum(
    data: Tensor,
    segment_ids: Indices,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    out: Tensor | None = None,
    bounds: str = "raise",
) -> Tensor:
    """The sum of each segment's slices of `data`."""
    return call(ops.segment["sum"], (data, segment_ids, num_segments, axis, bounds, 0), out)


def segment_mean(
    data: Tensor,
    segment_ids: Indices,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    out: Tensor | None = None,
    bounds: str = "raise",
) -> Tensor:
    """The mean of each segment's slices of `data`."""
    return call(ops.segment["mean"], (data, segment_ids, num_segments, axis, bounds, 0), out)


def segment_prod(
    data: Tensor,
    segment_ids: Indices,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    out: Tensor | None = None,
    bounds: str = "raise",
) -> Tensor:
    """The product of each segment's slices of `data`."""
    return call(ops.segment["prod"], (data, segment_ids, num_segments, axis, bounds, 0), out)


def segment_softmax(
    data: Tensor,
    segment_ids: Indices,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    out: Tensor | None = None,
    bounds: str = "raise",
) -> Tensor:
    """The softmax of `data` within each segment, in the shape of `data`."""
    return call(ops.segment["softmax"], (data, segment_ids, num_segments, axis, bounds, 0), out)


def segment_logsumexp(
    data: Tensor,
    segment_ids: Indices,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    out: Tensor | None = None,
    bounds: str = "raise",
) -> Tensor:
    """The logarithm of each segment's sum of exponentials."""
    return call(ops.segment["logsumexp"], (data, segment_ids, num_segments, axis, bounds, 0), out)


def segment_max(
    data: Tensor,
    segment_ids: Indices,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    out: Tensor | None = None,
    bounds: str = "raise",
    fill: Number = 0,
    return_arg: bool = False,
) -> Any:
    """Each segment's maximum, or `fill`. The first winner gets the gradient."""
    op = ops.segment["max"]
    return call(
        op.with_arg if return_arg else op,
        (data, segment_ids, num_segments, axis, bounds, fill),
        out,
    )


def segment_min(
    data: Tensor,
    segment_ids: Indices,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    out: Tensor | None = None,
    bounds: str = "raise",
    fill: Number = 0,
    return_arg: bool = False,
) -> Any:
    """Each segment's minimum, or `fill`. The first winner gets the gradient."""
    op = ops.segment["min"]
    return call(
        op.with_arg if return_arg else op,
        (data, segment_ids, num_segments, axis, bounds, fill),
        out,
    )


def sparse_segment_sum(
    data: Tensor,
    indices: Indices,
    segment_ids: Indices,
    num_segments: int | None = None,
    *,
    weights: Any = None,
    out: Tensor | None = None,
    bounds: str = "raise",
) -> Tensor:
    """Each segment's sum of data[indices[i]], times weights[i] if given."""
    args = (data, weights, indices, segment_ids, num_segments, bounds, 0)
    return call(ops.sparse_segment["sum"], args, out)


def sparse_segment_mean(
    data: Tensor,
    indices: Indices,
    segment_ids: Indices,
    num_segments: int | None = None,
    *,
    weights: Any = None,
    out: Tensor | None = None,
    bounds: str = "raise",
) -> Tensor:
    """Each segment's sum of data[indices[i]], divided by its count or by sum(w)."""
    args = (data, weights, indices, segment_ids, num_segments, bounds, 0)
    return call(ops.sparse_segment["mean"], args, out)


def sparse_segment_sqrtn(
    data: Tensor,
    indices: Indices,
    segment_ids: Indices,
    num_segments: int | None = None,
    *,
    weights: Any = None,
    out: Tensor | None = None,
    bounds: str = "raise",
) -> Tensor:
    """Each segment's sum of data[indices[i]], divided by sqrt(count) or by sqrt(sum(w * w))."""
    args = (data, weights, indices, segment_ids, num_segments, bounds, 0)
    return call(ops.sparse_segment["sqrtn"], args, out)


def sparse_segment_max(
    data: Tensor,
    indices: Indices,
    segment_ids: Indices,
    num_segments: int | None = None,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    fill: Number = 0,
    return_arg: bool = False,
) -> Any:
    """Each segment's maximum of data[indices[i]]. The first winner gets the gradient."""
    op = ops.sparse_segment["max"]
    args = (data, None, indices, segment_ids, num_segments, bounds, fill)
    return call(op.with_arg if return_arg else op, args, out)


def sparse_segment_min(
    data: Tensor,
    indices: Indices,
    segment_ids: Indices,
    num_segments: int | None = None,
    *,
    out: Tensor | None = None,
    bounds: str = "raise",
    fill: Number = 0,
    return_arg: bool = False,
) -> Any:
    """Each segment's minimum of data[indices[i]]. The first winner gets the gradient."""
    op = ops.sparse_segment["min"]
    args = (data, None, indices, segment_ids, num_segments, bounds, fill)
    return call(op.with_arg if return_arg else op, args, out)
