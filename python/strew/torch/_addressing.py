"""How indices pair a table with values: by slices, by tuples of coordinates, or by elements.

The gradient formulas are written against these few moves, and so hold for all three.
"""

import math
import weakref
from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor

from strew import Groups
from strew.torch import _operators as ops
from strew.torch._call import call
from strew.torch._functions import gather, gather_elements, gather_nd, scatter_elements, segment_sum
from strew.torch._indices import Index, axes_of, batch_of, depth_of, ids_of
from strew.torch._private import is_watched

Shape = Sequence[int]

# A Groups never changes, so what is counted for one step serves the next.
_counts: "weakref.WeakKeyDictionary[Groups, Tensor]" = weakref.WeakKeyDictionary()
_drops: "weakref.WeakKeyDictionary[Groups, bool]" = weakref.WeakKeyDictionary()


def constant(value: float, shape: Shape, like: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """It takes no memory: strew reads a broadcast array as it is."""
    return torch.full((), value, dtype=dtype or like.dtype, device=like.device).expand(shape)


def may_drop(index: Index, bounds: str) -> bool:
    if isinstance(index, Tensor):
        return bounds == "drop"
    if not isinstance(index, Groups) or is_watched():
        return True
    if index not in _drops:
        _drops[index] = bool((ids_of(index) < 0).any())
    return _drops[index]


def count_entries(index: Index, count: int | None, bounds: str) -> Tensor:
    """The int64 number of entries in each segment."""

    def counted() -> Tensor:
        ids = ids_of(index)
        return segment_sum(constant(1, ids.shape, ids, torch.int64), index, count, bounds=bounds)

    if not isinstance(index, Groups) or is_watched():
        return counted()
    if index not in _counts:
        _counts[index] = counted()
    return _counts[index]


def count_for(index: Index, shape: Shape, axis: int = 0) -> int | None:
    """The `num_segments` that folds into a table of `shape`. A Groups knows its own."""
    return shape[axis] if isinstance(index, Tensor) else None


def pad_to(tensor: Tensor, shape: Shape) -> Tensor:
    """Adds zeros at the end of each axis. Indices need not reach all of their table."""
    missing = [size - have for size, have in zip(shape, tensor.shape, strict=True)]
    if all(count == 0 for count in missing):
        return tensor
    return torch.nn.functional.pad(tensor, [n for count in reversed(missing) for n in (0, count)])


def add_at(shape: Shape, positions: Tensor, values: Tensor, axis: int) -> Tensor:
    """Zeros of `shape`, plus each value at its position on `axis`, unless that is -1."""
    zeros = constant(0, shape, values)
    return scatter_elements(zeros, positions, values, axis=axis, reduce="add", bounds="drop")


def merge_axes(tensor: Tensor, first: int, count: int) -> Tensor:
    shape, end = tuple(tensor.shape), first + count
    return tensor.reshape(*shape[:first], math.prod(shape[first:end]), *shape[end:])


class Addressing(ABC):
    def __init__(self, index: Index, bounds: str, values_shape: Shape) -> None:
        self.index = index
        self.bounds = bounds
        self.values_shape = tuple(values_shape)

    @abstractmethod
    def take(self, table: Tensor, fill: int = 0) -> Tensor:
        """For each value, the element of `table` that it goes to; `fill` if it is dropped."""

    @abstractmethod
    def reduce(self, kind: str, values: Tensor) -> Tensor:
        """The table of the "sum" or the "prod" of the values that go to each element."""

    @abstractmethod
    def to_winners(self, table: Tensor, arg: Tensor) -> Tensor:
        """Values that are zero, but for each element of `table` at the position in `arg`."""

    @abstractmethod
    def from_winners(self, values: Tensor, arg: Tensor) -> Tensor:
        """The table of the values at the positions in `arg`, and of zeros where there is none."""

    def where_kept(self, values: Tensor, table_shape: Shape, otherwise: float) -> Tensor:
        """Replaces the dropped values, whose NaN would outlast a factor of zero."""
        if not may_drop(self.index, self.bounds):
            return values
        kept = self.take(constant(True, table_shape, values, torch.bool))
        return torch.where(kept, values, otherwise)


class Slices(Addressing):
    def __init__(
        self, index: Index, bounds: str, values_shape: Shape, axis: int, count: int | None
    ) -> None:
        super().__init__(index, bounds, values_shape)
        self.axis = axis
        self.count = count

    def take(self, table: Tensor, fill: int = 0) -> Tensor:
        return gather(table, self.index, axis=self.axis, bounds=self.bounds, fill=fill)

    def reduce(self, kind: str, values: Tensor) -> Tensor:
        """Any segment operator may be the `kind`."""
        return call(ops.segment[kind], (values, self.index, self.count, self.axis, self.bounds, 0))

    def to_winners(self, table: Tensor, arg: Tensor) -> Tensor:
        return add_at(self.values_shape, self._flat(arg), self._flat(table), self.axis)

    def from_winners(self, values: Tensor, arg: Tensor) -> Tensor:
        winners = gather_elements(values, self._flat(arg), axis=self.axis, bounds="drop")
        return winners.reshape(arg.shape)

    def _flat(self, table: Tensor) -> Tensor:
        return merge_axes(table, self.axis, axes_of(self.index))


class Scatter(Addressing):
    """An addressing that can fold values into a given table."""

    def __init__(self, index: Index, bounds: str, values_shape: Shape, table_shape: Shape) -> None:
        super().__init__(index, bounds, values_shape)
        self.table_shape = tuple(table_shape)

    @abstractmethod
    def fold(self, kind: str, table: Tensor, values: Tensor) -> Tensor: ...

    @abstractmethod
    def _entry_axes(self) -> tuple[int, int]:
        """How many leading axes of the table and of the values tell entries apart."""

    def reduce(self, kind: str, values: Tensor) -> Tensor:
        fold, start = ("add", 0) if kind == "sum" else ("mul", 1)
        return self.fold(fold, constant(start, self.table_shape, values), values)

    def is_last_writer(self) -> Tensor:
        """A mask that broadcasts to the values."""
        table_axes, value_axes = self._entry_axes()
        entries = self.values_shape[:value_axes]
        device = ids_of(self.index).device
        positions = torch.arange(math.prod(entries), device=device).reshape(entries)
        writers = self.fold(
            "update", constant(-1, self.table_shape[:table_axes], positions), positions
        )
        mask = self.take(writers, fill=-1) == positions
        return mask.reshape(entries + (1,) * (len(self.values_shape) - value_axes))


class Tuples(Scatter):
    def __init__(self, index: Index, bounds: str, table_shape: Shape) -> None:
        row = tuple(table_shape)[depth_of(index) :]
        super().__init__(index, bounds, batch_of(index) + row, table_shape)

    def take(self, table: Tensor, fill: int = 0) -> Tensor:
        return gather_nd(table, self.index, bounds=self.bounds, fill=fill)

    def fold(self, kind: str, table: Tensor, values: Tensor) -> Tensor:
        return call(ops.scatter_nd[kind], (table, values, self.index, self.bounds, False))

    def reduce(self, kind: str, values: Tensor) -> Tensor:
        if kind != "sum":
            return super().reduce(kind, values)
        return call(ops.into_zeros, (values, self.index, self.table_shape, self.bounds))

    def to_winners(self, table: Tensor, arg: Tensor) -> Tensor:
        depth, batch = self._entry_axes()
        shape = (math.prod(self.values_shape[:batch]), *self.values_shape[batch:])
        values = add_at(shape, merge_axes(arg, 0, depth), merge_axes(table, 0, depth), 0)
        return values.reshape(self.values_shape)

    def from_winners(self, values: Tensor, arg: Tensor) -> Tensor:
        depth, batch = self._entry_axes()
        positions = merge_axes(arg, 0, depth)
        winners = gather_elements(merge_axes(values, 0, batch), positions, bounds="drop")
        return winners.reshape(arg.shape)

    def _entry_axes(self) -> tuple[int, int]:
        return depth_of(self.index), len(batch_of(self.index))


class Elements(Scatter):
    def __init__(self, index: Index, bounds: str, table_shape: Shape, axis: int) -> None:
        super().__init__(index, bounds, ids_of(index).shape, table_shape)
        self.axis = axis

    def take(self, table: Tensor, fill: int = 0) -> Tensor:
        return gather_elements(table, self.index, axis=self.axis, bounds=self.bounds, fill=fill)

    def fold(self, kind: str, table: Tensor, values: Tensor) -> Tensor:
        return call(ops.scatter_elements[kind], (table, values, self.index, self.axis, self.bounds))

    def to_winners(self, table: Tensor, arg: Tensor) -> Tensor:
        return add_at(self.values_shape, self._reached(arg), self._reached(table), self.axis)

    def from_winners(self, values: Tensor, arg: Tensor) -> Tensor:
        winners = gather_elements(values, self._reached(arg), axis=self.axis, bounds="drop")
        return pad_to(winners, self.table_shape)

    def _reached(self, table: Tensor) -> Tensor:
        """Off the indexed axis, the indices may be smaller than the table."""
        for axis, size in enumerate(self.values_shape):
            if axis != self.axis:
                table = table.narrow(axis, 0, size)
        return table

    def _entry_axes(self) -> tuple[int, int]:
        return len(self.table_shape), len(self.table_shape)
