"""The sweep's seeded cases. A case depends on the seed and its own number only."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from bench.case import Case, Layout, Pattern

MAX_WIDTH = 100_000
MAX_COUNT = 10_000_000
MAX_ROWS = 100_000_000
MAX_DEPTH = 4
MAX_OPERAND_BYTES = 1 << 30

# Each table maps a choice to its relative frequency.
OPERATORS = {
    "scatter_nd": 2,
    "scatter_nd_add": 3,
    "scatter_nd_sub": 1,
    "scatter_nd_mul": 1,
    "scatter_nd_update": 2,
    "scatter_nd_max": 3,
    "scatter_nd_min": 2,
    "sparse_segment_sum": 3,
    "sparse_segment_mean": 3,
    "sparse_segment_sqrtn": 1,
    "gather_nd": 3,
}
FLOATS = {"float16": 2, "bfloat16": 2, "float32": 4, "float64": 2}
INTEGERS = {f"{sign}int{bits}": 1 for sign in ("", "u") for bits in (8, 16, 32, 64)}
COMPLEX = {"complex64": 1, "complex128": 1}
PATTERNS: dict[Pattern, int] = {
    "uniform": 2,
    "zipf": 2,
    "hot": 1,
    "one_hot": 1,
    "sorted": 2,
    "unique": 2,
}
SEGMENT_PATTERNS: dict[Pattern, int] = {"uniform": 4, "zipf": 1, "hot": 1}
LAYOUTS: dict[Layout, int] = {"contiguous": 9, "padded": 1, "stepped": 1, "transposed": 1}

T = TypeVar("T")


def sweep_case(seed: int, number: int) -> Case:
    rng = np.random.default_rng([seed, number])
    kind = _draw_kind(rng, str(number))
    depth = 1 if kind.family == "segment" else int(rng.integers(1, MAX_DEPTH + 1))
    # Only the sizes are drawn again, so that the limit favours no operator or dtype.
    while (case := _draw_sizes(rng, kind, depth)).operand_bytes > MAX_OPERAND_BYTES:
        pass
    return case


def _draw_kind(rng: np.random.Generator, name: str) -> Case:
    """Everything but the sizes."""
    case = Case(name, _choose(rng, OPERATORS), dtype="", axes=(), width=0, count=0)
    if case.family == "segment":
        case = replace(
            case,
            segment_pattern=_choose(rng, SEGMENT_PATTERNS),
            sorted_segments=rng.random() < 2 / 3,
            weighted=rng.random() < 1 / 4,
        )
    elif case.operator != "scatter_nd":
        case = replace(case, in_place=rng.random() < 1 / 2)
    return replace(
        case,
        dtype=_choose(rng, _valid_dtypes(case)),
        pattern=_choose(rng, PATTERNS),
        index_dtype=_choose(rng, {"int32": 1, "int64": 1}),
        layout=_choose(rng, LAYOUTS),
        seed=int(rng.integers(1 << 31)),
    )


def _valid_dtypes(case: Case) -> dict[str, int]:
    if case.weighted or case.reduction == "sqrtn":
        return FLOATS
    dtypes = FLOATS | INTEGERS
    if case.reduction != "sub":
        dtypes["bool"] = 1
    if case.reduction in ("update", "gather", "add", "sub", "sum"):
        dtypes |= COMPLEX
    return dtypes


def _draw_sizes(rng: np.random.Generator, kind: Case, depth: int) -> Case:
    count = _log_uniform(rng, 1, MAX_COUNT)
    rows = _log_uniform(rng, count if kind.pattern == "unique" else 1, MAX_ROWS)
    axes = [int(rows**share) for share in rng.dirichlet(np.ones(depth))[:-1]]
    axes.append(math.ceil(rows / math.prod(axes)))
    width = _log_uniform(rng, 1, MAX_WIDTH)
    # Real rows are often a power of two, which a log-uniform draw almost never is.
    if rng.random() < 1 / 4:
        width = 1 << (width.bit_length() - 1)
    return replace(
        kind,
        axes=tuple(axes),
        width=width,
        count=count,
        segments=_log_uniform(rng, 1, count) if kind.family == "segment" else 0,
    )


def _log_uniform(rng: np.random.Generator, low: int, high: int) -> int:
    return max(low, int(math.exp(rng.uniform(math.log(low), math.log(high + 1)))))


def _choose(rng: np.random.Generator, frequencies: Mapping[T, int]) -> T:
    lots = [choice for choice, frequency in frequencies.items() for _ in range(frequency)]
    return lots[rng.integers(len(lots))]
