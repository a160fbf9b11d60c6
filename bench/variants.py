"""The ways in which strew can be told to plan a call, and what comes of them."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from bench.case import Case


@dataclass(frozen=True)
class Variant:
    strategy: str | None = None  # None: the planner's choice.
    rules: Literal["measured", "published"] = "measured"
    threads: int | None = None  # None: all of them.

    def __str__(self) -> str:
        label = self.strategy or ("planner" if self.rules == "measured" else "published")
        return f"{label}@{self.threads}" if self.threads else label


PLANNER = Variant()
PUBLISHED = Variant(rules="published")


def every_variant(strategies: Collection[str]) -> list[Variant]:
    forced = [Variant(name, threads=threads) for threads in (None, 1) for name in strategies]
    return [PLANNER, PUBLISHED, *forced]


def row_split(case: Case) -> Variant:
    return Variant("split_by_index" if case.family == "scatter" else "grid")


@dataclass(frozen=True)
class PlanSummary:
    """Two are equal if they do the same work, whatever rule led there."""

    strategy: str
    workers: int
    sorts: bool
    row_parts: int
    column_parts: int
    scratch_bytes: int
    rule: str = field(compare=False)
