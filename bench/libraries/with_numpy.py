"""NumPy and SciPy."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy
import scipy.sparse

from bench.case import Array
from bench.inputs import Inputs
from bench.libraries import TINY_DIVISOR, Run, Setup, after
from bench.reference import UFUNCS

STRIDED = True
# Below this, one slow pass over the coordinates beats two quick ones for each axis.
FEW_ENTRIES = 1024


def configure(threads: int) -> str:
    return f"{np.__version__}/{scipy.__version__}"


def calls(inputs: Inputs) -> dict[str, Setup]:
    case = inputs.case
    ways: dict[str, Callable[[Inputs], Run]] = {}
    if case.family == "gather":
        ways = {"take": _take, "a[i]": _index}
    elif case.family == "segment":
        ways = {"sparse @": _sparse_segments, "take, add.at": _add_at_segments}
    elif case.reduction == "update":
        ways = {"a[i] = u": _assign}
    else:
        if case.reduction in ("add", "sub") and case.width > 1 and "float16" not in case.dtype:
            ways["sparse @"] = _sparse_scatter
        if case.pattern == "unique":
            ways["a[i] = f(a[i], u)"] = _read_and_assign
        ways["ufunc.at"] = _ufunc_at
    setups: dict[str, Setup] = {label: partial(way, inputs) for label, way in ways.items()}
    if len(case.axes) == 1:
        return setups
    setups = {
        f"flatten, {label}": partial(after, _flatten(inputs), setup)
        for label, setup in setups.items()
    }
    return setups | {"a[i, j]": partial(_by_axes, inputs)}


def to_numpy(result: Array) -> Array:
    return result


def _flatten(inputs: Inputs) -> Callable[[], object]:
    axes, rows = inputs.case.axes, inputs.wide_rows
    if rows.size < FEW_ENTRIES:
        steps = np.cumprod((1, *axes[:0:-1]))[::-1].copy()
        return partial(inputs.coordinates.astype(np.int64).dot, steps, rows)
    first, *others = inputs.columns

    def flatten() -> None:
        outer = first
        for size, column in zip(axes[1:], others, strict=True):
            outer = np.add(np.multiply(outer, size, rows), column, rows)

    return flatten


def _by_axes(inputs: Inputs) -> Run:
    case, columns = inputs.case, inputs.columns
    if case.family == "gather":
        return partial(inputs.table.reshape(case.shape).__getitem__, columns)
    fold: Any = operator.setitem if case.reduction == "update" else UFUNCS[case.reduction].at
    updates = inputs.updates
    return _scatter(inputs, lambda table: fold(table, columns, updates), case.shape)


def _scatter(inputs: Inputs, fold: Callable[[Array], object], shape: tuple[int, ...] = ()) -> Run:
    case = inputs.case
    shape = shape or (case.rows, *case.row_shape)
    start: Callable[[], Array]
    if case.operator == "scatter_nd":
        start = partial(np.zeros, shape, case.value_dtype)
    else:
        data = inputs.table.reshape(shape)
        start = (lambda: data) if case.in_place else partial(data.copy, "K")

    def run() -> Array:
        table = start()
        fold(table)
        return table

    return run


def _ufunc_at(inputs: Inputs) -> Run:
    at, rows, updates = UFUNCS[inputs.case.reduction].at, inputs.wide_rows, inputs.updates
    return _scatter(inputs, lambda table: at(table, rows, updates))


def _assign(inputs: Inputs) -> Run:
    rows, updates = inputs.wide_rows, inputs.updates
    return _scatter(inputs, lambda table: table.__setitem__(rows, updates))


def _read_and_assign(inputs: Inputs) -> Run:
    ufunc, rows, updates = UFUNCS[inputs.case.reduction], inputs.wide_rows, inputs.updates
    return _scatter(inputs, lambda table: table.__setitem__(rows, ufunc(table[rows], updates)))


def _sparse_scatter(inputs: Inputs) -> Run:
    case, updates = inputs.case, inputs.updates
    entries = (np.ones(case.count, case.value_dtype), inputs.rows, np.arange(case.count + 1))
    matrix = scipy.sparse.csc_array(entries, shape=(case.rows, case.count))
    if case.operator == "scatter_nd":
        return lambda: matrix @ updates
    ufunc, table = UFUNCS[case.reduction], inputs.table

    def run() -> Array:
        sums = matrix @ updates
        result: Array = ufunc(table, sums, out=table if case.in_place else sums)
        return result

    return run


def _divisors(inputs: Inputs) -> Callable[[], Array]:
    case = inputs.case
    if case.sorted_segments:
        return lambda: inputs.divisors
    ids = inputs.segment_ids.astype(np.intp, copy=False)
    shares = inputs.shares if case.weighted else None

    def count() -> Array:
        totals = np.bincount(ids, shares, case.segments).astype(inputs.shares.dtype)
        np.maximum(totals, TINY_DIVISOR, out=totals)
        return inputs.per_row(np.sqrt(totals) if case.reduction == "sqrtn" else totals)

    return count


def _segments(inputs: Inputs, add_up: Callable[[], Array]) -> Run:
    dtype = inputs.case.result_dtype
    if inputs.case.reduction == "sum":
        return lambda: add_up().astype(dtype, copy=False)
    divisors = _divisors(inputs)

    def run() -> Array:
        sums = add_up()
        sums /= divisors()
        return sums.astype(dtype, copy=False)

    return run


def _sparse_segments(inputs: Inputs) -> Run:
    case, table = inputs.case, inputs.table
    dtype = np.dtype("float32") if case.result_dtype.itemsize == 2 else case.result_dtype
    weights = inputs.weights.astype(dtype) if case.weighted else np.ones(case.count, dtype)
    shape = (case.segments, case.rows)
    # Neither form sorts entries or merges duplicates, which would be doing the work beforehand.
    if case.sorted_segments:
        matrix = scipy.sparse.csr_array((weights, inputs.rows, inputs.offsets), shape=shape)
    else:
        matrix = scipy.sparse.coo_array((weights, (inputs.segment_ids, inputs.rows)), shape=shape)
    return _segments(inputs, lambda: np.atleast_1d(matrix @ table.astype(dtype, copy=False)))


def _add_at_segments(inputs: Inputs) -> Run:
    case, table, rows = inputs.case, inputs.table, inputs.wide_rows
    ids = inputs.segment_ids.astype(np.intp, copy=False)
    weights = inputs.per_row(inputs.weights) if case.weighted else None

    def add_up() -> Array:
        terms = table[rows].astype(case.result_dtype, copy=False)
        if weights is not None:
            terms *= weights
        sums = np.zeros((case.segments, *case.row_shape), terms.dtype)
        np.add.at(sums, ids, terms)
        return sums

    return _segments(inputs, add_up)


def _take(inputs: Inputs) -> Run:
    # Under mode="raise", `out` is filled through a buffer.
    out = inputs.out if inputs.case.in_place else None
    return partial(inputs.table.take, inputs.wide_rows, 0, out, "clip")


def _index(inputs: Inputs) -> Run:
    return partial(inputs.table.__getitem__, inputs.wide_rows)
