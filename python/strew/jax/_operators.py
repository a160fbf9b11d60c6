"""The public functions. Each reads its arguments, and binds the primitive."""

import math
from typing import Any, Literal

from strew._groups import Groups
from strew.jax._arguments import Arguments
from strew.jax._primitive import Family, Op

Bounds = Literal["raise", "wrap", "drop"]

_SCATTER_REDUCTIONS = {
    "update": "update",
    "add": "sum",
    "sub": "sub",
    "mul": "prod",
    "max": "max",
    "min": "min",
}


def _scatter(
    read: Arguments, data: Any, indices: Any, updates: Any, return_arg: bool = False
) -> Any:
    data = read.values(data, "data")
    reduce = _SCATTER_REDUCTIONS[read.operator.removeprefix("scatter_nd_")]
    op = Op("scatter_nd_reduce", reduce, read.policy(indices), return_arg=bool(return_arg))
    return op(data, read.coordinates(indices, data.shape), read.values(updates, "updates", data))


def _gather(read: Arguments, family: Family, data: Any, indices: Any, axis: int, fill: Any) -> Any:
    data = read.values(data, "data")
    first = read.axis(axis, data)
    if isinstance(indices, Groups) and axis < 0:
        first = max(first + 1 - len(indices.shape), 0)
    op = Op(family, bounds=read.policy(indices), axis=first, fill=read.fill(fill))
    return op(read.rows(data, indices, first), read.ids(indices, "indices"))


def _with_segments(result: Any, axis: int, segments: tuple[int, ...]) -> Any:
    """A Groups from coordinates has a grid of segments."""
    if isinstance(result, tuple):
        return tuple(_with_segments(each, axis, segments) for each in result)
    return result.reshape(result.shape[:axis] + segments + result.shape[axis + 1 :])


def _segment(
    read: Arguments,
    data: Any,
    ids: Any,
    num_segments: int | None,
    axis: int,
    fill: Any = 0,
    return_arg: bool = False,
) -> Any:
    data, segments = read.values(data, "data"), read.segments(ids, num_segments)
    op = Op(
        "segment",
        read.operator.removeprefix("segment_"),
        read.policy(ids),
        read.axis(axis, data),
        math.prod(segments),
        fill=read.fill(fill),
        return_arg=bool(return_arg),
    )
    result = op(data, read.ids(ids, "segment_ids"))
    return result if op.reduce == "softmax" else _with_segments(result, op.axis, segments)


def _sparse_segment(
    read: Arguments,
    data: Any,
    indices: Any,
    ids: Any,
    num_segments: int | None,
    weights: Any = None,
    fill: Any = 0,
    return_arg: bool = False,
) -> Any:
    data = read.rows(read.values(data, "data"), indices)
    segments = read.segments(ids, num_segments)
    op = Op(
        "sparse_segment",
        read.operator.removeprefix("sparse_segment_"),
        read.policy(indices, ids),
        num_segments=math.prod(segments),
        fill=read.fill(fill),
        return_arg=bool(return_arg),
    )
    result = op(
        data,
        read.checked(indices, "indices", math.prod(data.shape[:1]), op.bounds),
        read.checked(ids, "segment_ids", op.num_segments, op.bounds),
        *([] if weights is None else [read.values(weights, "weights", data)]),
    )
    return _with_segments(result, 0, segments)


def scatter_nd(indices: Any, updates: Any, shape: Any, *, bounds: Bounds = "raise") -> Any:
    """Return zeros of `shape`, with `updates` added at `indices` in input order."""
    read = Arguments("scatter_nd", bounds)
    op = Op("scatter_nd", bounds=read.policy(indices), shape=read.shape(shape))
    return op(read.coordinates(indices, op.shape), read.values(updates, "updates"))


def scatter_nd_add(
    data: Any,
    indices: Any,
    updates: Any,
    *,
    out: None = None,
    bounds: Bounds = "raise",
    use_locking: bool = False,
) -> Any:
    """Return `data` with `updates` added at `indices`, in input order."""
    return _scatter(Arguments("scatter_nd_add", bounds, out), data, indices, updates)


def scatter_nd_sub(
    data: Any,
    indices: Any,
    updates: Any,
    *,
    out: None = None,
    bounds: Bounds = "raise",
    use_locking: bool = False,
) -> Any:
    """Return `data` with `updates` subtracted at `indices`, in input order."""
    return _scatter(Arguments("scatter_nd_sub", bounds, out), data, indices, updates)


def scatter_nd_mul(
    data: Any,
    indices: Any,
    updates: Any,
    *,
    out: None = None,
    bounds: Bounds = "raise",
    use_locking: bool = False,
) -> Any:
    """Return `data` multiplied by `updates` at `indices`, in input order."""
    return _scatter(Arguments("scatter_nd_mul", bounds, out), data, indices, updates)


def scatter_nd_update(
    data: Any,
    indices: Any,
    updates: Any,
    *,
    out: None = None,
    bounds: Bounds = "raise",
    use_locking: bool = False,
) -> Any:
    """Return `data` with `updates` written at `indices`. The last writer gets the gradient."""
    return _scatter(Arguments("scatter_nd_update", bounds, out), data, indices, updates)


def scatter_nd_max(
    data: Any,
    indices: Any,
    updates: Any,
    *,
    out: None = None,
    bounds: Bounds = "raise",
    use_locking: bool = False,
    return_arg: bool = False,
) -> Any:
    """Return the maximum of `data` and `updates`. The first winner gets the gradient."""
    return _scatter(Arguments("scatter_nd_max", bounds, out), data, indices, updates, return_arg)


def scatter_nd_min(
    data: Any,
    indices: Any,
    updates: Any,
    *,
    out: None = None,
    bounds: Bounds = "raise",
    use_locking: bool = False,
    return_arg: bool = False,
) -> Any:
    """Return the minimum of `data` and `updates`. The first winner gets the gradient."""
    return _scatter(Arguments("scatter_nd_min", bounds, out), data, indices, updates, return_arg)


def scatter_elements(
    data: Any,
    indices: Any,
    updates: Any,
    *,
    axis: int = 0,
    reduce: str = "update",
    out: None = None,
    bounds: Bounds = "raise",
    return_arg: bool = False,
) -> Any:
    """Return `data` with each element of `updates` folded in, as in ONNX's ScatterElements."""
    read = Arguments("scatter_elements", bounds, out)
    if reduce not in _SCATTER_REDUCTIONS:
        names = ", ".join(map(repr, _SCATTER_REDUCTIONS))
        raise ValueError(f"scatter_elements: reduce is {reduce!r}, but must be one of {names}")
    data = read.values(data, "data")
    op = Op(
        "scatter_elements",
        _SCATTER_REDUCTIONS[reduce],
        read.policy(indices),
        read.axis(axis, data),
        return_arg=bool(return_arg),
    )
    return op(
        read.rows(data, indices),
        read.ids(indices, "indices"),
        read.values(updates, "updates", data),
    )


def gather_nd(
    data: Any,
    indices: Any,
    *,
    batch_dims: int = 0,
    out: None = None,
    bounds: Bounds = "raise",
    fill: Any = 0,
) -> Any:
    """Return the slices of `data` at `indices`."""
    read = Arguments("gather_nd", bounds, out)
    data, paired = read.values(data, "data"), read.static(batch_dims, "batch_dims")
    if not 0 <= paired <= (0 if isinstance(indices, Groups) else data.ndim):
        raise ValueError(f"gather_nd: batch_dims is {paired}, which data and indices do not have")
    op = Op("gather_nd", bounds=read.policy(indices), axis=paired, fill=read.fill(fill))
    return op(data, read.coordinates(indices, data.shape))


def gather(
    data: Any,
    indices: Any,
    *,
    axis: int = 0,
    out: None = None,
    bounds: Bounds = "raise",
    fill: Any = 0,
) -> Any:
    """Return the slices of `data` along an axis, as jnp.take does."""
    return _gather(Arguments("gather", bounds, out), "gather", data, indices, axis, fill)


def gather_elements(
    data: Any,
    indices: Any,
    *,
    axis: int = 0,
    out: None = None,
    bounds: Bounds = "raise",
    fill: Any = 0,
) -> Any:
    """Return an element of `data` for each index, as in ONNX's GatherElements."""
    return _gather(
        Arguments("gather_elements", bounds, out), "gather_elements", data, indices, axis, fill
    )


def gather_dot(a: Any, a_indices: Any, b: Any, b_indices: Any, *, bounds: Bounds = "raise") -> Any:
    """Return the dot products of a[a_indices[i]] and b[b_indices[i]] over the last axis."""
    read = Arguments("gather_dot", bounds)
    a = read.rows(read.values(a, "a"), a_indices)
    b = read.rows(read.values(b, "b", a), b_indices)
    op = Op("gather_dot", bounds=read.policy(a_indices, b_indices))
    a_indices = read.checked(a_indices, "a_indices", math.prod(a.shape[:1]), op.bounds)
    return op(
        a, a_indices, b, read.checked(b_indices, "b_indices", math.prod(b.shape[:1]), op.bounds)
    )


def segment_sum(
    data: Any,
    segment_ids: Any,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    out: None = None,
    bounds: Bounds = "raise",
) -> Any:
    """Return the sum of each segment's slices of `data`."""
    read = Arguments("segment_sum", bounds, out)
    return _segment(read, data, segment_ids, num_segments, axis)


def segment_mean(
    data: Any,
    segment_ids: Any,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    out: None = None,
    bounds: Bounds = "raise",
) -> Any:
    """Return the mean of each segment's slices of `data`."""
    read = Arguments("segment_mean", bounds, out)
    return _segment(read, data, segment_ids, num_segments, axis)


def segment_prod(
    data: Any,
    segment_ids: Any,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    out: None = None,
    bounds: Bounds = "raise",
) -> Any:
    """Return the product of each segment's slices of `data`."""
    read = Arguments("segment_prod", bounds, out)
    return _segment(read, data, segment_ids, num_segments, axis)


def segment_max(
    data: Any,
    segment_ids: Any,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    out: None = None,
    bounds: Bounds = "raise",
    fill: Any = 0,
    return_arg: bool = False,
) -> Any:
    """Return the maximum of each segment's slices of `data`. The first winner gets the gradient."""
    read = Arguments("segment_max", bounds, out)
    return _segment(read, data, segment_ids, num_segments, axis, fill, return_arg)


def segment_min(
    data: Any,
    segment_ids: Any,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    out: None = None,
    bounds: Bounds = "raise",
    fill: Any = 0,
    return_arg: bool = False,
) -> Any:
    """Return the minimum of each segment's slices of `data`. The first winner gets the gradient."""
    read = Arguments("segment_min", bounds, out)
    return _segment(read, data, segment_ids, num_segments, axis, fill, return_arg)


def segment_softmax(
    data: Any,
    segment_ids: Any,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    out: None = None,
    bounds: Bounds = "raise",
) -> Any:
    """Return the softmax of `data` within each segment, in the shape of `data`."""
    read = Arguments("segment_softmax", bounds, out)
    return _segment(read, data, segment_ids, num_segments, axis)


def segment_logsumexp(
    data: Any,
    segment_ids: Any,
    num_segments: int | None = None,
    *,
    axis: int = 0,
    out: None = None,
    bounds: Bounds = "raise",
) -> Any:
    """Return log(sum(exp(x))) over each segment's slices of `data`, without overflow."""
    read = Arguments("segment_logsumexp", bounds, out)
    return _segment(read, data, segment_ids, num_segments, axis)


def sparse_segment_sum(
    data: Any,
    indices: Any,
    segment_ids: Any,
    num_segments: int | None = None,
    *,
    weights: Any = None,
    out: None = None,
    bounds: Bounds = "raise",
) -> Any:
    """Return the sum of data[indices[i]] over the entries i of each segment."""
    read = Arguments("sparse_segment_sum", bounds, out)
    return _sparse_segment(read, data, indices, segment_ids, num_segments, weights)


def sparse_segment_mean(
    data: Any,
    indices: Any,
    segment_ids: Any,
    num_segments: int | None = None,
    *,
    weights: Any = None,
    out: None = None,
    bounds: Bounds = "raise",
) -> Any:
    """Return the mean of data[indices[i]] over the entries i of each segment."""
    read = Arguments("sparse_segment_mean", bounds, out)
    return _sparse_segment(read, data, indices, segment_ids, num_segments, weights)


def sparse_segment_sqrtn(
    data: Any,
    indices: Any,
    segment_ids: Any,
    num_segments: int | None = None,
    *,
    weights: Any = None,
    out: None = None,
    bounds: Bounds = "raise",
) -> Any:
    """Return each segment's sum of data[indices[i]], over the square root of its count."""
    read = Arguments("sparse_segment_sqrtn", bounds, out)
    return _sparse_segment(read, data, indices, segment_ids, num_segments, weights)


def sparse_segment_max(
    data: Any,
    indices: Any,
    segment_ids: Any,
    num_segments: int | None = None,
    *,
    out: None = None,
    bounds: Bounds = "raise",
    fill: Any = 0,
    return_arg: bool = False,
) -> Any:
    """Return the maximum of data[indices[i]] over the entries i of each segment."""
    read = Arguments("sparse_segment_max", bounds, out)
    return _sparse_segment(read, data, indices, segment_ids, num_segments, None, fill, return_arg)


def sparse_segment_min(
    data: Any,
    indices: Any,
    segment_ids: Any,
    num_segments: int | None = None,
    *,
    out: None = None,
    bounds: Bounds = "raise",
    fill: Any = 0,
    return_arg: bool = False,
) -> Any:
    """Return the minimum of data[indices[i]] over the entries i of each segment."""
    read = Arguments("sparse_segment_min", bounds, out)
    return _sparse_segment(read, data, indices, segment_ids, num_segments, None, fill, return_arg)
