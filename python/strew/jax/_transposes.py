"""The adjoint of each operator that is linear in an argument. Reverse mode is built from these."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad

from strew.jax._primitive import Family, Op, primitive


def _type_of(array: Any) -> Any:
    """The argument that a rule transposes has a type, but no value."""
    return array.aval if ad.is_undefined_primal(array) else array


def _folding_dtype(array: Any) -> Any:
    return jnp.promote_types(array.dtype, jnp.float32)


def widened(array: Any) -> Any:
    return array.astype(_folding_dtype(array))


def padded(array: Any, rank: int) -> Any:
    """With axes of one after its own, so that it broadcasts over rows."""
    return array.reshape(array.shape + (1,) * (rank - array.ndim))


def divided(rows: Any, divisors: Any) -> Any:
    """0 where the divisor is. The result has the dtype of `divisors`."""
    divisors = jnp.broadcast_to(padded(divisors, rows.ndim), rows.shape)
    # Left to itself, XLA would multiply by a reciprocal, which rounds twice.
    safe = jax.lax.optimization_barrier(jnp.where(divisors == 0, 1, divisors))
    return jnp.where(divisors == 0, 0, rows.astype(divisors.dtype) / safe)


def gather_of(scatter: Op) -> Op:
    """What reads the elements that a scatter writes."""
    family: Family = "gather_elements" if scatter.family == "scatter_elements" else "gather_nd"
    return Op(family, bounds=scatter.bounds, axis=scatter.axis)


def numbered(op: Op, data_shape: tuple[int, ...], indices: Any) -> tuple[Any, tuple[int, ...]]:
    """The position of each entry of a scatter, and the shape of the axes that it indexes."""
    if op.family == "scatter_elements":
        return jax.lax.broadcasted_iota(int, indices.shape, op.axis), data_shape
    batch = indices.shape[:-1]
    return jnp.arange(math.prod(batch)).reshape(batch), data_shape[: indices.shape[-1]]


def sparse_divisors(op: Op, data: Any, indices: Any, ids: Any, weights: Any = None) -> Any:
    """Those of a mean or a sqrtn. Reading a table of ones leaves out the dropped entries."""
    table, add_up = _type_of(data), replace(op, reduce="sum")
    if weights is None:
        counts = add_up(jnp.ones(table.shape[0], bool), indices, ids)
        totals = counts.astype(_folding_dtype(table))
    else:
        shares = widened(weights) ** 2 if op.reduce == "sqrtn" else widened(weights)
        ones = jnp.ones((table.shape[0], *shares.shape[1:]), shares.dtype)
        totals = add_up(ones, indices, ids, shares)
    if op.reduce == "mean":
        return totals
    return jnp.where(totals == 0, 0, jnp.sqrt(jnp.where(totals == 0, 1, totals)))


def _scatter_nd(op: Op, upstream: Any, indices: Any, updates: Any) -> list[Any]:
    return [None, gather_of(op)(upstream, indices)]


def _scatter(op: Op, upstream: Any, data: Any, indices: Any, updates: Any) -> list[Any]:
    to_data = to_updates = None
    if ad.is_undefined_primal(data):
        overwrites = op.reduce == "update"
        zeros = jnp.zeros(_type_of(updates).shape, upstream.dtype)
        to_data = op(upstream, indices, zeros) if overwrites else upstream
    if ad.is_undefined_primal(updates):
        to_updates = gather_of(op)(upstream, indices)
        if op.reduce == "sub":
            to_updates = -to_updates
        elif op.reduce == "update":
            positions, cells = numbered(op, upstream.shape, indices)
            writers = op(jnp.zeros(cells, positions.dtype), indices, positions)
            is_last = gather_of(op)(writers, indices) == positions
            to_updates = jnp.where(padded(is_last, to_updates.ndim), to_updates, 0)
    return [to_data, None, to_updates]


def _gather_nd(op: Op, upstream: Any, data: Any, indices: Any) -> list[Any]:
    if op.axis:
        column = (*indices.shape[:-1], 1)
        paired = [jax.lax.broadcasted_iota(indices.dtype, column, axis) for axis in range(op.axis)]
        indices = jnp.concatenate([*paired, indices], axis=-1)
    return [Op("scatter_nd", bounds=op.bounds, shape=_type_of(data).shape)(indices, upstream), None]


def _gather(op: Op, upstream: Any, data: Any, indices: Any) -> list[Any]:
    shape, axis = _type_of(data).shape, op.axis
    entries = upstream.reshape(*shape[:axis], indices.size, *shape[axis + 1 :])
    add_up = Op("segment", bounds=op.bounds, axis=axis, num_segments=shape[axis])
    return [add_up(entries, indices.ravel()), None]


def _gather_elements(op: Op, upstream: Any, data: Any, indices: Any) -> list[Any]:
    add = Op("scatter_elements", bounds=op.bounds, axis=op.axis)
    return [add(jnp.zeros(_type_of(data).shape, upstream.dtype), indices, upstream), None]


def _gather_dot(op: Op, upstream: Any, a: Any, a_indices: Any, b: Any, b_indices: Any) -> list[Any]:
    def toward(table: Any, indices: Any, other: Any, other_indices: Any) -> Any:
        if not ad.is_undefined_primal(table):
            return None
        add_up = Op("sparse_segment", bounds=op.bounds, num_segments=_type_of(table).shape[0])
        return add_up(other, other_indices, indices, upstream)

    return [toward(a, a_indices, b, b_indices), None, toward(b, b_indices, a, a_indices), None]


def _segment(op: Op, upstream: Any, data: Any, ids: Any) -> list[Any]:
    if op.reduce == "mean":
        counts = replace(op, reduce="sum", axis=0)(jnp.ones(ids.shape, bool), ids)
        counts = counts.astype(_folding_dtype(upstream)).reshape((1,) * op.axis + counts.shape)
        upstream = divided(upstream, counts).astype(upstream.dtype)
    return [Op("gather", bounds=op.bounds, axis=op.axis)(upstream, ids), None]


def _sparse_segment(
    op: Op, upstream: Any, data: Any, indices: Any, ids: Any, *weights: Any
) -> list[Any]:
    if not ad.is_undefined_primal(data):
        if op.reduce != "sum":
            raise TypeError(f"{op} is not linear in its weights, so it has no transpose")
        return [None, None, None, _toward_weights(op, upstream, data, indices, ids, *weights)]
    if op.reduce != "sum":
        divisors = sparse_divisors(op, data, indices, ids, *weights)
        upstream = divided(upstream, divisors).astype(upstream.dtype)
    add_up = replace(op, reduce="sum", num_segments=_type_of(data).shape[0])
    return [add_up(upstream, ids, indices, *weights), None, None, *[None] * len(weights)]


def _toward_weights(op: Op, upstream: Any, data: Any, indices: Any, ids: Any, weights: Any) -> Any:
    heads = _type_of(weights).shape[1:]

    def by_head(table: Any) -> Any:
        length = math.prod(table.shape[1 + len(heads) :])
        return table.astype(weights.aval.dtype).reshape(len(table), *heads, length)

    return Op("gather_dot", bounds=op.bounds)(by_head(data), indices, by_head(upstream), ids)


_RULES: dict[str, Callable[..., list[Any]]] = {
    "scatter_nd": _scatter_nd,
    "scatter_nd_reduce": _scatter,
    "scatter_elements": _scatter,
    "gather_nd": _gather_nd,
    "gather": _gather,
    "gather_elements": _gather_elements,
    "gather_dot": _gather_dot,
    "segment": _segment,
    "sparse_segment": _sparse_segment,
}


def _transpose(upstreams: list[Any], *arrays: Any, op: Op) -> list[Any]:
    if op.reduce not in ("update", "sum", "sub", "mean", "sqrtn"):
        raise TypeError(f"{op} is not linear, so it has no transpose")
    if type(upstreams[0]) is ad.Zero:
        return [None] * len(arrays)
    return _RULES[op.family](op, upstreams[0], *arrays)


ad.primitive_transposes[primitive] = _transpose
