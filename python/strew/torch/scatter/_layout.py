"""Turns torch_scatter's broadcast index, or its offsets, into the 1-D ids of a segment operator."""

import math
from typing import Any, cast

import torch
from torch import Tensor

from strew.torch import _operators as ops
from strew.torch._addressing import count_entries, merge_axes
from strew.torch._arithmetic import as_rows
from strew.torch._call import call
from strew.torch._functions import gather, gather_elements
from strew.torch._offsets import group_by_offsets
from strew.torch._shapes import from_start
from strew.torch.scatter.utils import align


def size_for(index: Tensor, dim_size: int | None) -> int:
    if dim_size is not None:
        return dim_size
    return cast(int, (index.max().long() + 1).clamp(min=0).item()) if index.numel() else 0


def find_dim(src: Tensor, dim: int) -> int:
    if not -src.dim() <= dim < src.dim():
        raise ValueError(f"dim is {dim}, but src has shape {tuple(src.shape)}")
    return from_start(dim, src.dim())


def _varies(index: Tensor, axis: int) -> bool:
    return bool(index.shape[axis] == 0 or (index.shape[axis] > 1 and index.stride(axis) != 0))


class Layout:
    """Groups the entries of a source along `dim`.

    If the groups differ from row to row, the source's `leading` axes merge into one axis of
    entries, and the axes `cells` of a table into one of segments.
    """

    def __init__(
        self,
        dim: int,
        ids: Any,
        count: int | None,
        leading: tuple[int, ...] = (),
        cells: tuple[int, ...] = (),
    ) -> None:
        self.dim = dim
        self.axis = 0 if leading else dim
        self.ids = ids
        self.count = count
        self.leading = leading
        self.cells = cells

    @staticmethod
    def of_index(src: Tensor, index: Tensor, dim: int, dim_size: int | None) -> "Layout":
        dim = find_dim(src, dim)
        if index.dim() == 1 and index.shape[0] == src.shape[dim]:
            return Layout(dim, index, dim_size)
        index = align(index, src.dim(), dim)
        index.expand(src.shape)  # Raises unless they broadcast.
        varying = [axis for axis in range(src.dim()) if axis == dim or _varies(index, axis)]
        if varying == [dim]:
            row = index[tuple(slice(None) if axis == dim else 0 for axis in range(src.dim()))]
            return Layout(dim, row.expand(src.shape[dim]), dim_size)

        leading = tuple(src.shape[: varying[-1] + 1])
        index = index[(..., *[0] * (src.dim() - len(leading)))].expand(leading)
        cells = (*leading[:dim], size_for(index, dim_size), *leading[dim + 1 :])
        # Looking up each cell's number also checks the index.
        numbers = torch.arange(math.prod(cells), device=src.device).view(cells)
        ids = gather_elements(numbers, index, axis=dim).flatten()
        return Layout(dim, ids, math.prod(cells), leading, cells)

    @staticmethod
    def of_offsets(shape: tuple[int, ...], indptr: Tensor, label: str) -> "Layout":
        """`shape` is that of the source."""
        dim = indptr.dim() - 1
        if not 0 <= dim < len(shape):
            raise ValueError(f"{label} has shape {tuple(indptr.shape)}, but src {tuple(shape)}")
        expanded = indptr.expand(*shape[:dim], indptr.shape[-1])
        if not any(_varies(indptr, axis) for axis in range(dim)):
            groups = group_by_offsets(indptr[(0,) * dim], shape[dim], label, whole=False)
            return Layout(dim, groups, None)
        groups = group_by_offsets(expanded, shape[dim], label, whole=False)
        cells = (*shape[:dim], max(indptr.shape[-1] - 1, 0))
        return Layout(dim, groups, None, tuple(shape[: dim + 1]), cells)

    def reduce(self, kind: str, src: Tensor) -> Tensor:
        """The segment operator `kind`, as a table; "softmax" has the shape of `src`."""
        result = self._run(ops.segment[kind], src)
        return self._split(result, self.leading if kind == "softmax" else self.cells)

    def select(self, kind: str, src: Tensor) -> list[Tensor]:
        """The "max" or "min", and its position on `dim`: the size of `dim` for an empty group."""
        values, arg = self._run(ops.segment[kind].with_arg, src)
        size = src.shape[self.dim]
        positions = arg
        if self.leading and src.numel():
            positions = arg // math.prod(self.leading[self.dim + 1 :]) % size
        positions = positions.masked_fill(arg < 0, size)
        return [self._split(values, self.cells), self._split(positions, self.cells)]

    def take(self, table: Tensor) -> Tensor:
        """For each entry, the element of `table` that its group has; 0 if it is in no group."""
        return self._split(gather(self._merge(table), self.ids, axis=self.axis), self.leading)

    def counts(self, src: Tensor) -> Tensor:
        """The size of each group, to broadcast against a table."""
        counts = self._split(count_entries(self.ids, self.count, "raise"), self.cells)
        return as_rows(counts[(None,) * self.axis], src)

    def _run(self, op: ops.Operator, src: Tensor) -> Any:
        return call(op, (self._merge(src), self.ids, self.count, self.axis, "raise", 0))

    def _merge(self, tensor: Tensor) -> Tensor:
        return merge_axes(tensor, 0, len(self.leading)) if self.leading else tensor

    def _split(self, tensor: Tensor, axes: tuple[int, ...]) -> Tensor:
        return tensor.reshape(*axes, *tensor.shape[1:]) if self.leading else tensor
