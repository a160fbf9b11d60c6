"""vmap. A batch of values becomes one more axis of a single call; a batch of indices, a loop."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from strew.torch import _operators as ops
from strew.torch._indices import GroupIds, axes_of, batch_of, depth_of
from strew.torch._operators import Operator
from strew.torch._shapes import result_dtype, result_shape


def run_batched(
    op: Operator, args: Sequence[Any], in_dims: Sequence[Any], size: int
) -> tuple[Any, int]:
    """The result for a batch of `size`, and the axis on which it has the batch."""
    dims = [dim.ids if isinstance(dim, GroupIds) else dim for dim in in_dims[: op.arrays]]
    if any(dim is not None for dim in dims[op.values :]) or not _has_room(op, args):
        return _loop(op, args, dims, size), 0

    values = [_batch_first(value, dims[i], size) for i, value in enumerate(args[: op.values])]
    index, others = args[op.values], args[op.values :]
    if op.family in (ops.SEGMENT, ops.GATHER):
        return op.dispatch(_next_axis(op, (*values, *others))), 0
    if op.family in (ops.GATHER_ELEMENTS, ops.SCATTER_ELEMENTS):
        index = index.expand(size, *index.shape)
        if op.family is ops.SCATTER_ELEMENTS and values[1].dim() == 1:
            values[1] = values[1].reshape(size, *[1] * (index.dim() - 1)).expand(index.shape)
        return op.dispatch(_next_axis(op, (*values, index, *others[1:]))), 0

    # For the rest, the batch is the first axis of each row.
    if op.family is ops.SPARSE:
        weights = args[1] if dims[1] is None and _is_per_entry(args[1]) else values[1].movedim(0, 1)
        result = op.dispatch((values[0].movedim(0, axes_of(index)), weights, *others))
        return result, axes_of(others[1])
    if op.family is ops.GATHER_DOT:
        a, b = values[0].movedim(0, axes_of(index)), values[1].movedim(0, axes_of(others[1]))
        return op.dispatch((a, b, *others)), 1
    return _tuples(op, (*values, *others), size)


def _has_room(op: Operator, args: Sequence[Any]) -> bool:
    """Whether the indices can address values with one more axis."""
    by_element = op.family in (ops.GATHER_ELEMENTS, ops.SCATTER_ELEMENTS)
    return not by_element or isinstance(args[op.values], Tensor)


def _is_per_entry(weights: Tensor | None) -> bool:
    return weights is None or weights.dim() == 1


def _batch_first(value: Any, dim: int | None, size: int) -> Any:
    if value is None:
        return None
    return value.expand(size, *value.shape) if dim is None else value.movedim(dim, 0)


def _next_axis(op: Operator, args: Sequence[Any]) -> tuple[Any, ...]:
    axis, rank = args[op.parameters.index("axis")], args[0].dim() - 1
    if not -rank <= axis < rank:
        shape = tuple(args[0].shape[1:])
        raise ValueError(f"{op.name}: axis is {axis}, but data has shape {shape}")
    return op.replace(args, axis=axis + 1 if axis >= 0 else axis)


def _tuples(op: Operator, args: Sequence[Any], size: int) -> tuple[Any, int]:
    index = args[op.values]
    batch, depth = batch_of(index), depth_of(index)
    if op.family is ops.GATHER_ND:
        data = args[0].movedim(0, args[2] + depth)
        return op.dispatch(op.replace(args, data=data)), len(batch)

    shape = tuple(args[2] if op.family is ops.INTO_ZEROS else args[0].shape[1:])
    updates, row = args[op.values - 1], shape[depth:]
    if updates.dim() == 1 and batch:
        updates = updates.reshape(size, *[1] * (len(batch) + len(row))).expand(size, *batch, *row)
    changes = {"updates": updates.movedim(0, len(batch)), "shape": (*shape[:depth], size, *row)}
    if op.family is ops.SCATTER_ND:
        changes["data"] = args[0].movedim(0, depth)
    return op.dispatch(op.replace(args, **changes)), depth


def _loop(op: Operator, args: Sequence[Any], dims: Sequence[int | None], size: int) -> Any:
    if op.family in (ops.SEGMENT, ops.SPARSE):
        args = _with_common_count(op, args)

    def sample(pick: Any) -> tuple[Any, ...]:
        arrays = [_map_batched(pick, array, dim) for array, dim in zip(args, dims, strict=False)]
        return (*arrays, *args[op.arrays :])

    if size == 0:
        blank = sample(lambda t, dim: t.new_empty(t.shape[:dim] + t.shape[dim + 1 :]))
        shape, dtype = (0, *result_shape(op, blank, int)), result_dtype(op, args[0].dtype)
        empty = args[0].new_empty(shape, dtype=dtype)
        return (empty, empty.long()) if op.returns_arg else empty
    results = [op.dispatch(sample(lambda t, dim, i=i: t.select(dim, i))) for i in range(size)]
    if op.returns_arg:
        return tuple(torch.stack(part) for part in zip(*results, strict=True))
    return torch.stack(results)


def _map_batched(pick: Any, array: Any, dim: int | None) -> Any:
    if dim is None:
        return array
    if isinstance(array, GroupIds):
        return GroupIds(pick(array.ids, dim), array.shape)
    return pick(array, dim)


def _with_common_count(op: Operator, args: Sequence[Any]) -> Sequence[Any]:
    """Results must stack, so the largest id of the whole batch sets the default count."""
    ids, count, bounds = args[op.arrays - 1], args[op.arrays], args[op.parameters.index("bounds")]
    if count is not None or not isinstance(ids, Tensor) or bounds == "wrap":
        return args
    return op.replace(args, num_segments=max(int(ids.max()) + 1, 0) if ids.numel() else 0)
