"""A call of an operator that runs along any axis, or takes Groups."""

from dataclasses import dataclass
from typing import Literal

from bench.case import Case, Family

Kind = Literal["segment", "sparse", "gather", "scatter", "dot", "groups"]


@dataclass(frozen=True)
class OperatorCase(Case):
    """Every value array is outer x length x width. A lane is one position on the first and last.

    gather_dot takes `a` as the table, and indexes a `b` of `segments` rows by the segment ids.
    """

    outer: int = 1  # At 1 there is no such axis, and the call runs along the first.
    heads: int = 0  # Cuts each row into so many parts, each with its own weight or dot product.
    grouped: bool = False  # strew is handed Groups, and the peers offsets or a CSR matrix.
    return_arg: bool = False
    reduce: str = ""  # Of scatter_elements.
    full_index: bool = False  # Each element has an index of its own, not a broadcast one.
    compact: bool = False  # Of Groups.

    @property
    def kind(self) -> Kind:
        kinds: dict[str, Kind] = {
            "segment": "segment",
            "sparse": "sparse",
            "gather": "dot" if self.operator == "gather_dot" else "gather",
            "scatter": "scatter",
            "Groups": "groups",
        }
        return kinds[self.operator.partition("_")[0]]

    @property
    def family(self) -> Family:
        return self.kind if self.kind == "gather" or self.kind == "scatter" else "segment"

    @property
    def reduction(self) -> str:
        return self.reduce or super().reduction

    @property
    def axis(self) -> int:
        return int(self.outer > 1)

    @property
    def entry_elements(self) -> int:
        return self.outer * self.width

    @property
    def index_count(self) -> int:
        if self.kind in ("segment", "groups"):
            return 0
        return self.count * (self.entry_elements if self.full_index else 1)

    @property
    def row_shape(self) -> tuple[int, ...]:
        return (self.heads, self.width // self.heads) if self.heads else super().row_shape

    @property
    def shape(self) -> tuple[int, ...]:
        return self.shape_of(self.rows)

    @property
    def result_rows(self) -> int:
        per_entry = self.kind == "dot" or self.reduction == "softmax"
        return self.count if per_entry else super().result_rows

    @property
    def moves_whole_rows(self) -> bool:
        """Whether a scatter_nd or a gather_nd does the same."""
        return self.family != "segment" and self.outer == 1 and not self.full_index

    def shape_of(self, length: int) -> tuple[int, ...]:
        return (self.outer,) * self.axis + (length, *self.row_shape)

    @property
    def along_axis(self) -> tuple[int, ...]:
        """The shape in which one scalar for each position on the axis broadcasts."""
        return (1,) * self.axis + (-1,) + (1,) * len(self.row_shape)

    def __str__(self) -> str:
        words = [self.operator, self.reduce, self.dtype, f"entries={self.shape_of(self.count)}"]
        if self.index_count:
            words += [f"rows={self.rows}", self.pattern]
        if self.family == "segment":
            order = "sorted" if self.sorted_segments else "unsorted"
            words += [f"segments={self.segments}", f"{order}-{self.segment_pattern}-ids"]
        flags = ("weighted", "in_place", "grouped", "return_arg", "full_index", "compact")
        return " ".join(filter(None, words + [flag for flag in flags if getattr(self, flag)]))
