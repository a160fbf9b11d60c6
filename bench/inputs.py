"""The arrays of a case, in the forms that strew and its peers take."""

from functools import cached_property
from typing import Any

import numpy as np

from bench.case import Array, Case
from bench.indices import Indices, draw_indices
from bench.values import aligned_empty, table_values, update_values, weight_values


class Inputs:
    """Each array is made on first use, and is the same in every process.

    args, kwargs = Inputs(case).arguments()
    getattr(strew, case.operator)(*args, **kwargs)
    """

    def __init__(self, case: Case, indices: Indices | None = None) -> None:
        indices = indices or draw_indices(case)
        self.case = case
        self.rows = indices.rows
        self.segment_ids = indices.segment_ids

    def arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Those of the plain call to strew."""
        case = self.case
        if case.family == "segment":
            args = (self.table, self.rows, self.segment_ids, case.segments)
            return args, {"weights": self.weights} if case.weighted else {}
        if case.operator == "scatter_nd":
            return (self.coordinates, self.updates, case.shape), {}
        data = self.table.reshape(case.shape)
        if case.family == "gather":
            return (data, self.coordinates), {"out": self.out} if case.in_place else {}
        return (data, self.coordinates, self.updates), {"out": data} if case.in_place else {}

    @cached_property
    def table(self) -> Array:
        """`data`, with its indexed axes flattened."""
        return table_values(self.case).array().reshape(-1, *self.case.row_shape)

    @cached_property
    def updates(self) -> Array:
        return update_values(self.case).array().reshape(-1, *self.case.row_shape)

    @cached_property
    def weights(self) -> Array:
        return weight_values(self.case).array().reshape(-1)

    @cached_property
    def out(self) -> Array:
        """For a gather that reuses its output."""
        out = aligned_empty((self.case.count, *self.case.row_shape), self.case.value_dtype)
        out.view(np.uint8).fill(0)
        return out

    @cached_property
    def coordinates(self) -> Array:
        """Of shape (count, depth)."""
        coordinates = np.empty((self.case.count, len(self.case.axes)), self.rows.dtype)
        rest = self.rows
        for axis, size in reversed(list(enumerate(self.case.axes))[1:]):
            quotient = rest // size
            coordinates[:, axis] = rest - quotient * size
            rest = quotient
        coordinates[:, 0] = rest
        return coordinates

    @cached_property
    def columns(self) -> tuple[Array, ...]:
        """The coordinates as an int64 array for each axis."""
        if len(self.case.axes) == 1:
            return (self.wide_rows,)
        return tuple(np.ascontiguousarray(self.coordinates.T, np.int64))

    @cached_property
    def wide_rows(self) -> Array:
        """As int64. With several axes, a peer's timed call first computes them again, in place."""
        return self.rows.astype(np.int64, copy=False)

    @cached_property
    def offsets(self) -> Array:
        """Where each segment starts, and the last one ends, if the ids are sorted."""
        counts = np.bincount(self.segment_ids, minlength=self.case.segments)
        return np.concatenate([[0], np.cumsum(counts)]).astype(self.rows.dtype)

    @cached_property
    def divisors(self) -> Array:
        """What a segment's sum is divided by, shaped to broadcast over the result.

        Like `offsets`, this is for sorted ids only. For any others a peer adds up `shares` itself.
        """
        totals = np.bincount(self.segment_ids, self.shares, self.case.segments)
        divisors = np.where(totals == 0, 1, totals)
        if self.case.reduction == "sqrtn":
            divisors = np.sqrt(divisors)
        narrow = self.case.dtype != "float16" or divisors.max() <= np.finfo(np.float16).max
        return self.per_row(divisors.astype(self.case.result_dtype if narrow else np.float32))

    @cached_property
    def shares(self) -> Array:
        """What each entry adds to its segment's divisor, or to the square of that."""
        case = self.case
        dtype = np.float64 if case.result_dtype == np.float64 else np.float32
        if not case.weighted:
            return np.ones(case.count, dtype)
        weights: Array = self.weights.astype(dtype)
        return weights * weights if case.reduction == "sqrtn" else weights

    def per_row(self, scalars: Array) -> Array:
        """One scalar a row, shaped to broadcast over rows."""
        return scalars[:, None] if self.case.row_shape else scalars
