"""The description of one call. It fixes every input, and holds no array."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# "hot" puts 70% of the entries on one row, and "one_hot" all of them.
Pattern = Literal["uniform", "zipf", "hot", "one_hot", "sorted", "unique"]
# Of the table and the updates: rows cut from a wider array, every second element, column-major.
Layout = Literal["contiguous", "padded", "stepped", "transposed"]
Family = Literal["scatter", "segment", "gather"]
AnyCase = TypeVar("AnyCase", bound="Case")


def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


def is_exact(dtype: np.dtype[Any]) -> bool:
    """True for bool and the integers."""
    return dtype.kind in "biu"


@dataclass(frozen=True)
class Case:
    name: str
    operator: str  # A function of strew.
    dtype: str
    axes: tuple[int, ...]  # The indexed axes of the table.
    width: int  # Elements per row. At 1, the table has no row axis.
    count: int  # Index tuples.
    pattern: Pattern = "uniform"
    index_dtype: str = "int64"
    in_place: bool = False  # out=data for a scatter; a reused `out` for a gather.
    layout: Layout = "contiguous"
    segments: int = 0
    segment_pattern: Pattern = "uniform"
    sorted_segments: bool = True
    weighted: bool = False
    seed: int = 0

    @property
    def family(self) -> Family:
        if self.operator.startswith("scatter"):
            return "scatter"
        return "gather" if self.operator == "gather_nd" else "segment"

    @property
    def reduction(self) -> str:
        """The operator's last word, such as "max" or "mean"."""
        return {"scatter_nd": "add", "gather_nd": "gather"}.get(
            self.operator, self.operator.rpartition("_")[2]
        )

    @property
    def rows(self) -> int:
        return math.prod(self.axes)

    @property
    def index_count(self) -> int:
        """The row numbers that the call takes."""
        return self.count

    @property
    def entry_elements(self) -> int:
        """The elements that each entry moves."""
        return self.width

    @property
    def row_shape(self) -> tuple[int, ...]:
        return () if self.width == 1 else (self.width,)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the table."""
        return self.axes + self.row_shape

    @property
    def result_rows(self) -> int:
        return {"scatter": self.rows, "segment": self.segments, "gather": self.count}[self.family]

    @property
    def divisor_shape(self) -> tuple[int, ...]:
        """One scalar a segment, broadcasting over the result."""
        return (self.segments, 1) if self.row_shape else (self.segments,)

    @property
    def overwrites_table(self) -> bool:
        return self.in_place and self.family == "scatter"

    @property
    def is_strided(self) -> bool:
        return self.layout != "contiguous" and (self.layout, self.width) != ("transposed", 1)

    @property
    def value_dtype(self) -> np.dtype[Any]:
        return numpy_dtype(self.dtype)

    @property
    def result_dtype(self) -> np.dtype[Any]:
        dtype = self.value_dtype
        if self.family != "segment" or not is_exact(dtype):
            return dtype
        if self.reduction == "mean":
            return np.dtype("float64")
        return np.dtype("uint64" if dtype.kind == "u" else "int64")

    @property
    def operand_bytes(self) -> int:
        """The arrays of the call, with their gaps. Rows that a segment folds count as updates."""
        row_bytes = self.width * self.value_dtype.itemsize
        spread = 2 if self.layout in ("padded", "stepped") else 1
        table = 0 if self.operator == "scatter_nd" else self.rows * row_bytes * spread
        folded = {"scatter": spread, "segment": 1, "gather": 0}[self.family] * row_bytes
        ids = (len(self.axes) + (self.family == "segment")) * np.dtype(self.index_dtype).itemsize
        weight = self.weighted * self.value_dtype.itemsize
        result = self.result_rows * self.width * self.result_dtype.itemsize
        entries = self.count * (folded + ids + weight)
        return table + entries + (0 if self.overwrites_table else result)

    def scaled(self: AnyCase, factor: float) -> AnyCase:  # noqa: PYI019 (Self needs Python 3.11)
        """The same call with `factor` times the entries, table rows and segments."""
        axes = list(self.axes)
        longest = axes.index(max(axes))
        axes[longest] = math.ceil(axes[longest] * factor)
        return replace(
            self,
            axes=tuple(axes),
            count=math.ceil(self.count * factor),
            segments=math.ceil(self.segments * factor),
        )

    def __str__(self) -> str:
        words = [self.operator, self.dtype, f"({','.join(map(str, self.axes))})x{self.width}"]
        words += [f"n={self.count}", self.pattern, f"{self.index_dtype}-indices"]
        if self.family == "segment":
            order = "sorted" if self.sorted_segments else "unsorted"
            words += [f"segments={self.segments}", f"{order}-{self.segment_pattern}-ids"]
        words += ["weighted"] * self.weighted + ["in-place"] * self.in_place
        return " ".join([*words, self.layout])
