"""The right answer at a sample of the result's elements, from plain NumPy."""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from bench.case import Array, Case, is_exact
from bench.indices import Indices
from bench.inputs import Inputs
from bench.values import table_values, update_values, weight_values

MIN_COLUMNS = 2
UNTOUCHED_ROWS = 64
# A peer may add in any order, and in the dtype itself, until rounding swamps the answer as it does
# in a long float16 sum. The limits are shares of the sum, and of a typical sum of so many terms.
MAX_RELATIVE_DRIFT = 0.05
MAX_RELATIVE_NOISE = 0.25

UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}


@dataclass(frozen=True)
class Expected:
    shape: tuple[int, int]  # Of the whole result, as rows x width.
    rows: Array
    columns: Array
    values: Array  # columns x rows.
    tolerance: Array | None = None  # None: the values are exact.

    def reset(self, inputs: Inputs) -> None:
        """Undoes earlier calls in place, at the elements that are checked."""
        case, sample = inputs.case, (self.rows, self.columns[:, None])
        if case.overwrites_table:
            start = table_values(case).take(self.rows, self.columns)
            inputs.table.reshape(self.shape)[sample] = start
        elif case.in_place:
            inputs.out.reshape(self.shape)[sample] = 0

    def matches(self, result: Array) -> bool:
        if result.size != self.shape[0] * self.shape[1] or result.dtype != self.values.dtype:
            return False
        found = result.reshape(self.shape)[self.rows, self.columns[:, None]]
        if self.tolerance is None:
            return bool(np.all(found == self.values))
        wide = _wide(found.dtype)
        with np.errstate(invalid="ignore"):
            error = np.abs(found.astype(wide) - self.values.astype(wide))
        return bool(np.all((found == self.values) | (error <= self.tolerance)))


def expect(case: Case, indices: Indices, budget: int) -> Expected:
    """Follows about `budget` contributions. Rows come first: a race spoils only a few of them."""
    rng = np.random.default_rng([case.seed, 4])
    columns = np.unique(
        np.linspace(0, case.width - 1, np.clip(budget // case.count, MIN_COLUMNS, 64), dtype=int)
    )
    targets = _targets(case, indices)
    picked = targets[:: -(-case.count * columns.size // budget)]
    rows, entries, slots = _sample(
        targets, np.append(picked, rng.integers(case.result_rows, size=UNTOUCHED_ROWS))
    )
    if case.family == "scatter":
        values, tolerance = _scatter(case, rows, columns, entries, slots)
    elif case.family == "segment":
        values, tolerance = _segments(case, indices, rows.size, columns, entries, slots)
    else:
        values, tolerance = table_values(case).take(indices.rows[rows], columns), None
    with np.errstate(over="ignore"):
        values = values.astype(case.result_dtype)
    return Expected((case.result_rows, case.width), rows, columns, values, tolerance)


def _targets(case: Case, indices: Indices) -> Array:
    """The result row of each entry."""
    if case.family == "gather":
        return np.arange(case.count)
    return indices.rows if case.family == "scatter" else indices.segment_ids


def _sample(targets: Array, picked: Array) -> tuple[Array, Array, Array]:
    """The distinct rows picked, the entries that land on them, and each one's place among them."""
    picked.sort()
    rows = picked[np.append(True, picked[1:] != picked[:-1])]
    # A table of places is far quicker than a search, unless it would dwarf the entries.
    if (height := max(rows[-1], targets.max()) + 1) <= 64 * targets.size:
        places = np.zeros(height, np.int32)
        places[rows] = np.arange(rows.size)
        slots = places[targets]
    else:
        slots = np.searchsorted(rows, targets).clip(max=rows.size - 1)
    entries = np.flatnonzero(rows[slots] == targets)
    return rows, entries, slots[entries].astype(np.intp)


def _scatter(
    case: Case, rows: Array, columns: Array, entries: Array, slots: Array
) -> tuple[Array, Array | None]:
    dtype = case.value_dtype
    folding = dtype if is_exact(dtype) else _wide(dtype)
    values = table_values(case).take(rows, columns).astype(folding)
    if case.operator == "scatter_nd":
        values[:] = 0
    updates = update_values(case).take(entries, columns).astype(folding)
    if case.reduction == "update":
        last = np.full(rows.size, -1)
        np.maximum.at(last, slots, np.arange(slots.size))
        return np.where(last < 0, values, updates[:, last]), None
    _fold(UFUNCS[case.reduction], values, slots, updates)
    if is_exact(dtype) or case.reduction not in ("add", "sub"):
        return values, None
    counts = np.bincount(slots, minlength=rows.size) + 1
    return values, sum_tolerance(dtype, values, counts, np.abs(updates).max())


def _segments(
    case: Case, indices: Indices, rows: int, columns: Array, entries: Array, slots: Array
) -> tuple[Array, Array | None]:
    dtype = case.result_dtype
    terms = table_values(case).take(indices.rows[entries], columns)
    terms = terms.astype(dtype if is_exact(dtype) else _wide(dtype))
    weights = np.ones(entries.size)
    if case.weighted:
        weights = weight_values(case).take(entries, np.zeros(1, int))[0].astype(np.float64)
        terms *= weights
    sums = np.zeros((columns.size, rows), terms.dtype)
    _fold(np.add, sums, slots, terms)
    if is_exact(dtype):
        return sums, None
    divisors: Array = np.ones(rows)
    if case.reduction == "mean":
        divisors = np.bincount(slots, weights, rows)
    elif case.reduction == "sqrtn":
        divisors = np.sqrt(np.bincount(slots, weights * weights, rows))
    divisors[divisors == 0] = 1
    tolerance = sum_tolerance(dtype, sums, np.bincount(slots, minlength=rows), np.abs(terms).max())
    return sums / divisors, tolerance / divisors + float(ml_dtypes.finfo(dtype).smallest_subnormal)


def _fold(ufunc: np.ufunc, totals: Array, slots: Array, terms: Array) -> None:
    # ufunc.at is quick on one axis only.
    for column_totals, column_terms in zip(totals, terms, strict=True):
        ufunc.at(column_totals, slots, column_terms)


def sum_tolerance(dtype: np.dtype[Any], sums: Array, counts: Array, largest: float) -> Array:
    epsilon = float(ml_dtypes.finfo(dtype).eps)
    drift = np.minimum(epsilon * counts, MAX_RELATIVE_DRIFT)
    # Partial sums may grow with the count before they cancel, as when one row is added many times.
    worst = epsilon * counts * np.maximum(2, counts / 4)
    noise = np.minimum(worst, MAX_RELATIVE_NOISE * np.sqrt(counts))
    tolerance: Array = noise * largest + drift * np.abs(sums)
    return tolerance


def _wide(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.complex128 if dtype.kind == "c" else np.float64)
