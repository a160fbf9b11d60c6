"""The derivatives of the sparse segment reductions and of gather_dot, which are each other's.

A table's gradient is the same fold with the two index arrays swapped. No formula here makes an
array with a row for each entry.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from strew.torch._addressing import (
    add_at,
    constant,
    count_entries,
    count_for,
    may_drop,
    merge_axes,
    pad_to,
)
from strew.torch._arithmetic import accumulator, add, as_rows, divide, square_root, wide
from strew.torch._autograd import Call
from strew.torch._derivatives.common import Derivative, Gradients, keep_arg, same_call
from strew.torch._functions import gather, gather_dot, gather_elements, sparse_segment_sum
from strew.torch._indices import Index, axes_of, ids_of
from strew.torch._operators import Operator


def _fold_into(
    shape: Sequence[int], targets: Index, rows: Tensor, sources: Index, weights: Any, bounds: str
) -> Tensor:
    count = count_for(targets, shape)
    return pad_to(
        sparse_segment_sum(rows, sources, targets, count, weights=weights, bounds=bounds), shape
    )


def _keep_weighted(op: Operator, values: Sequence[Any], result: Any, needs: Sequence[bool]) -> Any:
    data, weights = values
    if weights is None or not needs[1]:
        return None, weights, None
    return data, weights, None if op.reduce == "sum" else result


def _sum_entries(call: Call, like: Tensor, weights: Any, dtype: torch.dtype) -> Tensor:
    """Each segment's sum of `weights`, or its count, over the entries that were not dropped."""
    indices, segment_ids = call.indices
    count = count_for(segment_ids, like.shape)
    if weights is None and not may_drop(indices, call.bounds):
        return count_entries(segment_ids, count, call.bounds)
    heads = () if weights is None else weights.shape[1:]
    ones = constant(1, (*call.shapes[0][: axes_of(indices)], *heads), like, dtype)
    return sparse_segment_sum(
        ones, indices, segment_ids, count, weights=weights, bounds=call.bounds
    )


class _Divisor:
    """What a mean or a sqrtn divides by. Where that is zero, the result is a constant."""

    def __init__(self, call: Call, like: Tensor) -> None:
        weights, dtype = call.kept[1], accumulator(like)
        is_sqrtn = call.op.reduce == "sqrtn"
        self._is_zero = None
        if weights is None:
            sums = _sum_entries(call, like, None, torch.int64).clamp(min=1).to(dtype)
        else:
            weights = wide(weights)
            sums = _sum_entries(call, like, weights * weights if is_sqrtn else weights, dtype)
            self._is_zero = sums == 0
            sums = torch.where(self._is_zero, 1.0, sums)
        self._divisors = square_root(sums) if is_sqrtn else sums

    def divide(self, rows: Tensor) -> Tensor:
        quotients = divide(rows, self._divisors)
        if self._is_zero is None:
            return quotients
        return torch.where(as_rows(self._is_zero, rows), 0.0, quotients)


def _by_head(table: Tensor, leading: int) -> Tensor:
    """One last axis for all that a weight multiplies."""
    return merge_axes(table, leading, table.dim() - leading)


def _weighted(call: Call, grad: Tensor) -> Gradients:
    (indices, segment_ids), weights = call.indices, call.kept[1]
    divisor = None if call.op.reduce == "sum" else _Divisor(call, grad)
    if divisor is not None:
        grad = divisor.divide(grad)
    return (
        _fold_into(call.shapes[0], indices, grad, segment_ids, weights, call.bounds)
        if call.needs[0]
        else None,
        _of_weights(call, grad, divisor) if call.needs[1] else None,
    )


def _of_weights(call: Call, divided: Tensor, divisor: _Divisor | None) -> Tensor:
    (indices, segment_ids), (data, weights, result) = call.indices, call.kept
    heads = weights.dim() - 1
    table_axes, segment_axes = axes_of(indices), axes_of(segment_ids)
    data, divided = _by_head(data, table_axes + heads), _by_head(divided, segment_axes + heads)
    direct = gather_dot(data, indices, divided, segment_ids, bounds=call.bounds)
    if divisor is None:
        return direct.to(weights.dtype)

    # A weight also changes its segment's divisor, and with that the whole result.
    rows = [merge_axes(wide(t), 0, segment_axes) for t in (divided, result.reshape(divided.shape))]
    every = torch.arange(rows[0].shape[0], device=data.device)
    shared = gather_dot(rows[0], every, rows[1], every).reshape(*divided.shape[:-1], 1)
    if call.op.reduce == "sqrtn":
        shared = divisor.divide(shared)
    ones = constant(1, (*data.shape[:-1], 1), shared)
    indirect = gather_dot(ones, indices, shared, segment_ids, bounds=call.bounds)
    if call.op.reduce == "sqrtn":
        kept = gather_dot(
            ones, indices, constant(1, shared.shape, shared), segment_ids, bounds=call.bounds
        )
        indirect = indirect * torch.where(kept == 0, 0.0, weights)
    return (direct - indirect).to(weights.dtype)


def _weighted_jvp(call: Call, of_data: Any, of_weights: Any) -> Tensor:
    (indices, segment_ids), (data, weights, result) = call.indices, call.kept
    through_data = None if of_data is None else same_call(call, of_data, weights)
    if of_weights is None:
        return add(through_data, None)
    count = call.options["num_segments"]
    change = sparse_segment_sum(
        data, indices, segment_ids, count, weights=of_weights, bounds=call.bounds
    )
    if call.op.reduce != "sum":
        divisor, is_sqrtn = _Divisor(call, result), call.op.reduce == "sqrtn"
        terms = wide(of_weights) * weights if is_sqrtn else wide(of_weights)
        growth = _sum_entries(call, result, terms, terms.dtype)
        growth = divisor.divide(growth) if is_sqrtn else growth
        change = divisor.divide(change - result * as_rows(growth, result)).to(data.dtype)
    return add(through_data, change)


def _winning_rows(call: Call) -> Tensor:
    """For each element of the result, the row of the flattened table that won it, or -1."""
    indices, segment_ids = call.indices
    rows = ids_of(indices)
    if rows.dtype not in (torch.int32, torch.int64):
        rows = rows.long()
    if call.bounds == "wrap" and isinstance(indices, Tensor):
        rows = torch.where(rows < 0, rows.long() + call.shapes[0][0], rows)
    return gather(rows, merge_axes(call.kept[0], 0, axes_of(segment_ids)), bounds="drop", fill=-1)


def _winner(call: Call, grad: Tensor) -> Gradients:
    (indices, segment_ids), shape = call.indices, tuple(call.shapes[0])
    flat_shape = (math.prod(shape[: axes_of(indices)]), *shape[axes_of(indices) :])
    sums = add_at(flat_shape, _winning_rows(call), merge_axes(grad, 0, axes_of(segment_ids)), 0)
    return sums.reshape(shape), None


def _winner_jvp(call: Call, tangent: Tensor, _: None) -> Tensor:
    table = merge_axes(tangent, 0, axes_of(call.indices[0]))
    return gather_elements(table, _winning_rows(call), bounds="drop").reshape(call.kept[0].shape)


def _keep_others(op: Operator, values: Sequence[Any], result: Any, needs: Sequence[bool]) -> Any:
    return values[0] if needs[1] else None, values[1] if needs[0] else None


def _dot(call: Call, grad: Tensor) -> Gradients:
    return [
        _fold_into(
            call.shapes[own],
            call.indices[own],
            call.kept[other],
            call.indices[other],
            grad,
            call.bounds,
        )
        if call.needs[own]
        else None
        for own, other in ((0, 1), (1, 0))
    ]


def _dot_jvp(call: Call, of_a: Any, of_b: Any) -> Tensor:
    a, b = call.kept
    return add(
        None if of_a is None else same_call(call, of_a, b),
        None if of_b is None else same_call(call, a, of_b),
    )


_WEIGHTED = Derivative(_weighted, _weighted_jvp, _keep_weighted)
_WINNER = Derivative(_winner, _winner_jvp, keep_arg)

DOT = Derivative(_dot, _dot_jvp, _keep_others)
BY_REDUCTION = {
    "sum": _WEIGHTED,
    "mean": _WEIGHTED,
    "sqrtn": _WEIGHTED,
    "max": _WINNER,
    "min": _WINNER,
}
