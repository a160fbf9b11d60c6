"""DTensors. Each rank runs the operator on its own columns, so no fold ever crosses ranks."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from strew.torch import _operators as ops
from strew.torch._operators import Operator
from strew.torch._shapes import untouched_axes

_MODULE = "torch.distributed.tensor"


def any_distributed(arrays: Sequence[Any]) -> bool:
    # A program that has a DTensor has paid the second that this module takes to import.
    return _MODULE in sys.modules and any(_is_distributed(array) for array in arrays)


def _is_distributed(array: Any) -> bool:
    return isinstance(array, torch.distributed.tensor.DTensor)


def whole(array: Any) -> Any:
    """All of a DTensor, as a plain tensor. Anything else is returned as it is."""
    return array.full_tensor() if any_distributed([array]) else array


def run_sharded(op: Operator, args: Sequence[Any], out: Any, call: Callable[..., Any]) -> Any:
    """Plain tensors and Groups count as replicated. `out` is written only if that needs no copy."""
    dt = torch.distributed.tensor
    mesh = next(a for a in (*args[: op.arrays], out) if _is_distributed(a)).device_mesh
    replicated = [dt.Replicate()] * mesh.ndim

    def local(array: Any, placements: Sequence[Any]) -> Any:
        if not _is_distributed(array):
            if not isinstance(array, Tensor) or placements == replicated:
                return array
            array = dt.DTensor.from_local(array, mesh, replicated, run_check=False)
        return array.redistribute(mesh, placements).to_local()

    indices = [whole(index) for index in args[op.values : op.arrays]]
    args = (*args[: op.values], *indices, *args[op.arrays :])
    axes = _sharded_axes(op, args, mesh.ndim)

    def placements(rank: int) -> list[Any]:
        return [dt.Replicate() if axis is None else dt.Shard(axis % rank) for axis in axes]

    values = [
        local(value, replicated if _is_shared(op, i, value) else placements(value.dim()))
        for i, value in enumerate(args[: op.values])
    ]
    first, local_args = args[0], (*values, *args[op.values :])
    if op.family is ops.INTO_ZEROS:
        shape = _with_sizes(args[op.arrays], values[0].shape, axes)
        local_args = op.replace(local_args, shape=shape)

    in_place = out is first and _is_distributed(out) and not torch.is_grad_enabled()
    if in_place and list(out.placements) == placements(out.dim()) and not op.returns_arg:
        call(op, local_args, values[0])
        torch.autograd.graph.increment_version(out)
        return out

    def distributed(part: Tensor) -> Any:
        shape = torch.Size(_with_sizes(part.shape, first.shape, axes))
        stride = torch.empty(shape, device="meta").stride()
        return dt.DTensor.from_local(
            part, mesh, placements(part.dim()), run_check=False, shape=shape, stride=stride
        )

    result = call(op, local_args)
    return tuple(distributed(part) for part in result) if op.returns_arg else distributed(result)


def _is_shared(op: Operator, position: int, value: Any) -> bool:
    """Weights and scalar updates have no columns: every rank needs all of them."""
    return position > 0 and (op.family is ops.SPARSE or value.dim() == 0)


def _sharded_axes(op: Operator, args: Sequence[Any], mesh_rank: int) -> list[int | None]:
    """For each mesh axis, the axis that stays sharded. A trailing one counts from the end."""
    values = args[: op.values]
    sharded = [v for i, v in enumerate(values) if _is_distributed(v) and not _is_shared(op, i, v)]
    # The gradient of a shared value sums over all columns, in an order that shards would change.
    spans_columns = torch.is_grad_enabled() and any(
        value is not None and value.requires_grad and _is_shared(op, i, value)
        for i, value in enumerate(values)
    )
    if not sharded or spans_columns:
        return [None] * mesh_rank
    leading, trailing = untouched_axes(op, args)
    rank = sharded[0].dim()

    def kept(placement: Any) -> int | None:
        if type(placement) is not torch.distributed.tensor.Shard:
            return None
        axis: int = placement.dim % rank
        return axis if axis < leading else axis - rank if rank - axis <= trailing else None

    return [kept(placement) for placement in sharded[0].placements]


def _with_sizes(shape: Sequence[int], other: Sequence[int], axes: list[int | None]) -> list[int]:
    sizes = list(shape)
    for axis in axes:
        if axis is not None:
            sizes[axis] = other[axis]
    return sizes
