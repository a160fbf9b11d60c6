"""The shape and dtype of a result, and its axes' roles, found without reading any array.

Nothing is checked here: the kernel raises plain strew's error when the call runs.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from strew.torch import _operators as ops
from strew.torch._indices import Index, axes_of, batch_of, cells_of, depth_of, ids_of
from strew.torch._operators import Operator

_UNSIGNED = (torch.uint8, torch.uint16, torch.uint32, torch.uint64)


def as_shape(shape: Any) -> tuple[int, ...]:
    return tuple(shape) if isinstance(shape, Iterable) else (shape,)


def from_start(axis: int, rank: int) -> int:
    return axis + rank if axis < 0 else axis


def first_gathered_axis(indices: Index, axis: int, rank: int) -> int:
    """A negative axis counts as in the result, where a Groups' entries take up one axis."""
    return max(axis + rank + 1 - axes_of(indices), 0) if axis < 0 else axis


def result_dtype(op: Operator, dtype: torch.dtype) -> torch.dtype:
    if dtype.is_floating_point or dtype.is_complex or op.family not in (ops.SEGMENT, ops.SPARSE):
        return dtype
    if op.reduce in ("sum", "prod"):
        return torch.uint64 if dtype in _UNSIGNED else torch.int64
    return torch.float64 if op.reduce == "mean" else dtype


def result_shape(op: Operator, args: Sequence[Any], unknown: Callable[[], int]) -> tuple[int, ...]:
    """`unknown` supplies a number of segments that only the ids' values could tell."""
    named = dict(zip(op.parameters, args, strict=True))
    shape, index = tuple(args[0].shape), args[op.values]

    def segments() -> tuple[int, ...]:
        cells, count = cells_of(named["segment_ids"]), named["num_segments"]
        return cells if cells is not None else (unknown() if count is None else count,)

    if op.family is ops.SEGMENT and op.reduce != "softmax":
        axis = from_start(named["axis"], len(shape))
        return shape[:axis] + segments() + shape[axis + 1 :]
    if op.family is ops.SPARSE:
        return segments() + shape[axes_of(index) :]
    if op.family is ops.GATHER:
        axis = first_gathered_axis(index, named["axis"], len(shape))
        return shape[:axis] + tuple(ids_of(index).shape) + shape[axis + axes_of(index) :]
    if op.family is ops.GATHER_ND:
        return batch_of(index) + shape[named["batch_dims"] + depth_of(index) :]
    if op.family is ops.GATHER_ELEMENTS:
        return tuple(ids_of(index).shape)
    if op.family is ops.GATHER_DOT:
        return tuple(ids_of(index).shape) + shape[axes_of(index) : -1]
    return tuple(named["shape"]) if op.family is ops.INTO_ZEROS else shape


def untouched_axes(op: Operator, args: Sequence[Any]) -> tuple[int, int]:
    """How many leading and trailing axes the result shares with the values, and does not index.

    Weights have none of them.
    """
    named = dict(zip(op.parameters, args, strict=True))
    rank, index = args[0].dim(), args[op.values]
    if op.family is ops.SEGMENT:
        axis = from_start(named["axis"], rank)
        return axis, rank - axis - 1
    if op.family is ops.GATHER:
        axis = first_gathered_axis(index, named["axis"], rank)
        return axis, rank - axis - axes_of(index)
    if op.family is ops.SPARSE:
        heads = 0 if named["weights"] is None else named["weights"].dim() - 1
        return 0, rank - axes_of(index) - heads
    if op.family is ops.INTO_ZEROS:
        return 0, rank - len(batch_of(index))
    if op.family in (ops.GATHER_ND, ops.SCATTER_ND):
        return 0, rank - named.get("batch_dims", 0) - depth_of(index)
    return 0, 0
