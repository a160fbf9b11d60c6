"""Forward mode. Each rule is made of linear operators, so JAX derives all higher orders from it.

A rule takes the operator, its result, its arrays and their tangents, of which any may be None.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad

from strew.jax._primitive import FILL, SCATTERS, Op, primitive
from strew.jax._transposes import (
    divided,
    gather_of,
    numbered,
    padded,
    sparse_divisors,
    widened,
)

Arrays = Sequence[Any]


def _multilinear(op: Op, result: Any, arrays: Arrays, tangents: Arrays) -> Any:
    terms = (
        op(*arrays[:number], tangent, *arrays[number + 1 :])
        for number, tangent in enumerate(tangents)
        if tangent is not None
    )
    return reduce(operator.add, terms)


def _others(factors: Any, fold: Callable[[str, Any], Any], spread: Callable[[Any], Any]) -> Any:
    """For each factor, the product of the others in its group, and 0 if it is dropped.

    Zeros are kept out of the division, but stay variables, so that this has the right derivative.
    """
    is_zero = factors == 0
    nonzero, zeros = jnp.where(is_zero, 1, factors), jnp.where(is_zero, factors, 0)
    count = spread(fold("sum", is_zero.astype(factors.dtype)))
    other_zeros = jnp.where(
        is_zero,
        jnp.where(count == 2, spread(fold("sum", zeros)) - zeros, count == 1),
        spread(fold("prod", jnp.where(is_zero, factors, 1))),
    )
    is_kept = spread(fold("sum", jnp.ones_like(factors))) > 0
    return spread(fold("prod", nonzero)) / jnp.where(is_kept, nonzero, 1) * other_zeros


def _spread_scalar(op: Op, table_shape: tuple[int, ...], indices: Any, updates: Any) -> Any:
    """One update for each element, by a gather, so that strew adds up their gradients."""
    if updates is None or updates.ndim:
        return updates
    shape = indices.shape
    if op.family != "scatter_elements":
        shape = shape[:-1] + table_shape[shape[-1] :]
    return Op("gather")(updates.reshape(1), jnp.zeros(shape, jnp.int32))


def _scatter_nd(op: Op, result: Any, arrays: Arrays, tangents: Arrays) -> Any:
    return op(arrays[0], _spread_scalar(op, op.shape, arrays[0], tangents[1]))


def _scatter(op: Op, result: Any, arrays: Arrays, tangents: Arrays) -> Any:
    data, indices, updates = arrays
    updates, d_updates = (
        _spread_scalar(op, data.shape, indices, x) for x in (updates, tangents[2])
    )
    d_data = tangents[0]
    take, add = gather_of(op), replace(op, reduce="sum")

    if op.reduce in ("max", "min"):
        winners = result[1]
        if d_data is not None:
            d_data = jnp.where(winners < 0, d_data, 0)
        if d_updates is not None:
            positions = padded(numbered(op, data.shape, indices)[0], updates.ndim)
            d_updates = jnp.where(take(winners, indices) == positions, d_updates, 0)
        op = add
    elif op.reduce == "prod":

        def fold(name: str, entries: Any) -> Any:
            start = jnp.full(data.shape, name == "prod", entries.dtype)
            return replace(op, reduce=name)(start, indices, entries)

        factors = widened(updates)
        if d_data is not None:
            d_data = (d_data * fold("prod", factors)).astype(data.dtype)
        if d_updates is not None:
            others = _others(factors, fold, lambda table: take(table, indices))
            d_updates = (d_updates * (others * take(data, indices))).astype(data.dtype)
        op = add

    if d_updates is None and op.reduce != "update":
        return d_data
    d_data = jnp.zeros_like(data) if d_data is None else d_data
    return op(d_data, indices, jnp.zeros_like(updates) if d_updates is None else d_updates)


def _at_winners(tangent: Any, winners: Any, axis: int) -> Any:
    return Op("gather_elements", bounds="drop", axis=axis)(tangent, winners)


def _segment(op: Op, result: Any, arrays: Arrays, tangents: Arrays) -> Any:
    (data, ids), tangent = arrays, tangents[0]
    if op.reduce in ("sum", "mean"):
        return op(tangent, ids)
    if op.reduce in ("max", "min"):
        return _at_winners(tangent, result[1], op.axis)

    def fold(name: str, entries: Any) -> Any:
        return replace(op, reduce=name)(entries, ids)

    def spread(segments: Any) -> Any:
        return Op("gather", bounds=op.bounds, axis=op.axis)(segments, ids)

    tangent = widened(tangent)
    if op.reduce == "prod":
        wide = fold("sum", tangent * _others(widened(data), fold, spread))
    elif op.reduce == "logsumexp":
        wide = fold("sum", tangent * fold("softmax", widened(data)))
    else:
        shares = widened(result)
        wide = shares * (tangent - spread(fold("sum", shares * tangent)))
    return wide.astype(data.dtype)


def _sparse_segment(op: Op, result: Any, arrays: Arrays, tangents: Arrays) -> Any:
    data, indices, ids, *weights = arrays
    if op.reduce in ("max", "min"):
        if op.bounds == "wrap":
            indices = jnp.where(indices < 0, indices + len(data), indices)
        rows = Op("gather", bounds="drop", fill=FILL.pack(0, 0, -1, 0))(indices, result[1])
        return _at_winners(tangents[0], rows, 0)
    if op.reduce == "sum" or not weights or tangents[3] is None:
        return _multilinear(op, result, arrays, tangents)

    tangent = _by_weights(op, result, data, indices, ids, weights[0], tangents[3]).astype(
        data.dtype
    )
    return tangent if tangents[0] is None else tangent + op(tangents[0], *arrays[1:])


def _by_weights(
    op: Op, result: Any, data: Any, indices: Any, ids: Any, weights: Any, d_weights: Any
) -> Any:
    """The quotient rule for a mean or a sqrtn, as two weighted sums that strew can transpose."""
    divisors, add_up = sparse_divisors(op, data, indices, ids, weights), replace(op, reduce="sum")
    look_up = Op("gather", bounds=op.bounds)
    is_kept = look_up(jnp.ones(len(data), bool), indices)
    is_kept = padded(is_kept & look_up(jnp.ones(op.num_segments, bool), ids), weights.ndim)
    d_shares, scaled = jnp.where(is_kept, widened(d_weights), 0), widened(result)
    if op.reduce == "sqrtn":
        d_shares, scaled = d_shares * jnp.where(is_kept, weights, 0), divided(scaled, divisors)
    d_sums = add_up(widened(data), indices, ids, widened(d_weights))
    return divided(d_sums - add_up(scaled, ids, ids, d_shares), divisors)


_RULES: dict[str, Callable[[Op, Any, Arrays, Arrays], Any]] = {
    "scatter_nd": _scatter_nd,
    **dict.fromkeys(SCATTERS, _scatter),
    "segment": _segment,
    "sparse_segment": _sparse_segment,
}


def _jvp(arrays: Arrays, tangents: Arrays, *, op: Op) -> tuple[list[Any], list[Any]]:
    selects = op.reduce in ("max", "min")
    results = primitive.bind(*arrays, op=replace(op, return_arg=selects))
    given = [None if type(each) is ad.Zero else each for each in tangents]
    zeros = [ad.Zero(jax.typeof(each).to_tangent_aval()) for each in results]
    if any(each is not None for each in given):
        plain = replace(op, fill=bytes(FILL.size), return_arg=False)
        rule = _RULES.get(op.family, _multilinear)
        zeros[0] = rule(plain, results if selects else results[0], arrays, given)
    return results[: 1 + op.return_arg], zeros[: 1 + op.return_arg]


ad.primitive_jvps[primitive] = _jvp
