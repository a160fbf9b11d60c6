"""NumPy and SciPy."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from bench.case import Array
from bench.libraries import Run, Setup
from bench.operators.case import OperatorCase
from bench.operators.inputs import OperatorInputs
from bench.operators.peers.formulas import Fold, Kit, Operands, eager, start_value
from bench.reference import UFUNCS

FOLDS = UFUNCS | {"sum": np.add, "prod": np.multiply}
# ufunc.at and bincount are quick on one axis only. Up to here, a loop over the lanes may pay.
MAX_STRIDED_LANES = 16


def calls(inputs: OperatorInputs) -> dict[str, Setup]:
    ways = _ways(inputs.case)
    return {label: partial(way, inputs) for label, way in ways.items()}


def numpy_kit(case: OperatorCase, fold: Callable[[str], Fold], native: tuple[str, ...] = ()) -> Kit:
    np.seterr(all="ignore")  # Empty segments divide by zero.
    return Kit(
        fold,
        count=lambda a: np.bincount(a["ids"], None, case.segments).reshape(case.along_axis),
        take=lambda data, rows: data.take(rows, case.axis, mode="clip"),
        dot=partial(np.einsum, "...i,...i"),
        exp=lambda data: np.exp(data, data),
        log=np.log,
        where=np.where,
        native=native,
    )


def _ways(case: OperatorCase) -> dict[str, Callable[[OperatorInputs], Run]]:
    if case.kind == "groups":
        return {"argsort": _argsort} | ({} if case.compact else {"tocsr": _tocsr})
    if case.kind == "gather":
        return {"take_along_axis" if case.full_index else "take": _take}
    if case.kind == "scatter":
        return {"put" if case.reduce == "update" else "ufunc.at": _put}
    if case.kind == "dot":
        return {"take, einsum": partial(_folded, _at)}
    ways: dict[str, Callable[[OperatorInputs], Run]] = {}
    adds = case.reduction in ("sum", "mean") and "float16" not in case.dtype
    if adds and case.outer == 1 and (case.grouped or case.kind == "segment"):
        ways["sparse @"] = _csr_product if case.grouped else partial(_folded, _csc_product)
    if case.sorted_segments:
        ways["reduceat"] = _reduceat
    if case.width <= MAX_STRIDED_LANES and case.reduction in ("sum", "mean"):
        ways["bincount"] = partial(_folded, _bincount)
    if case.width <= MAX_STRIDED_LANES and case.entry_elements > 1:
        ways["ufunc.at by lane"] = partial(_folded, _at_by_lane)
    return ways | {"ufunc.at": partial(_folded, _at)}


def _folded(fold: Callable[[OperatorInputs, str], Fold], inputs: OperatorInputs) -> Run:
    return eager(numpy_kit(inputs.case, partial(fold, inputs)), inputs, np.asarray)


def _starter(case: OperatorCase, reduction: str) -> Callable[[np.dtype[Any]], Array]:
    shape = case.shape_of(case.segments)
    if reduction == "sum":
        return partial(np.zeros, shape)
    return partial(np.full, shape, start_value(reduction, case.value_dtype))


def _at(inputs: OperatorInputs, reduction: str) -> Fold:
    start, at = _starter(inputs.case, reduction), FOLDS[reduction].at
    index: Any = (slice(None), inputs.segment_ids) if inputs.case.axis else inputs.segment_ids

    def fold(data: Array, _: Operands) -> Array:
        out = start(data.dtype)
        at(out, index, data)
        return out

    return fold


def _lanes(case: OperatorCase) -> list[Any]:
    places = np.ndindex(*case.shape_of(1))
    return [(*place[: case.axis], slice(None), *place[case.axis + 1 :]) for place in places]


def _at_by_lane(inputs: OperatorInputs, reduction: str) -> Fold:
    start, at, lanes = _starter(inputs.case, reduction), FOLDS[reduction].at, _lanes(inputs.case)

    def fold(data: Array, a: Operands) -> Array:
        out = start(data.dtype)
        for lane in lanes:
            at(out[lane], a["ids"], data[lane])
        return out

    return fold


def _bincount(inputs: OperatorInputs, _: str) -> Fold:
    case, lanes = inputs.case, _lanes(inputs.case)
    if case.entry_elements == 1 and case.dtype == "float64":
        return lambda data, a: np.bincount(a["ids"], data, case.segments)

    def fold(data: Array, a: Operands) -> Array:
        out = np.empty(case.shape_of(case.segments), data.dtype)
        for lane in lanes:
            out[lane] = np.bincount(a["ids"], data[lane], case.segments)
        return out

    return fold


def _reduceat(inputs: OperatorInputs) -> Run:
    case = inputs.case
    # reduceat refuses a segment that starts at the end.
    used = int(inputs.segment_ids[-1]) + 1
    shape, part = case.shape_of(case.segments), (slice(None),) * case.axis + (slice(used),)

    def fold(ufunc: np.ufunc, data: Array, a: Operands) -> Array:
        out = np.empty(shape, data.dtype)
        ufunc.reduceat(data, a["offsets"][:used], case.axis, None, out[part])
        return out

    kit = numpy_kit(case, lambda reduction: partial(fold, FOLDS[reduction]))
    kit = replace(kit, count=lambda a: np.diff(a["offsets"]).reshape(case.along_axis))
    ends = np.arange(case.segments + 1)
    return eager(kit, inputs, np.asarray, lambda ids: ids.searchsorted(ends))


def _csc_product(inputs: OperatorInputs, _: str) -> Fold:
    """The raw ids are the row numbers of a CSC matrix, so making it groups nothing."""
    case = inputs.case
    entries = (np.ones(case.count, case.value_dtype), inputs.segment_ids, np.arange(case.count + 1))
    matrix = scipy.sparse.csc_array(entries, shape=(case.segments, case.count))
    return lambda data, _: matrix @ data


def _csr_product(inputs: OperatorInputs) -> Run:
    case, csr = inputs.case, inputs.csr
    rows = inputs.table if case.kind == "sparse" else inputs.updates
    rows = rows.reshape(-1, *case.row_shape[-1:])
    shape = (csr.offsets.size - 1, len(rows))
    matrix = scipy.sparse.csr_array((inputs.csr_values, csr.columns, csr.offsets), shape=shape)
    if not case.weighted:
        return lambda: matrix @ rows

    def run() -> Any:
        inputs.weights.take(csr.order, None, matrix.data, "clip")
        return matrix @ rows

    return run


def _take(inputs: OperatorInputs) -> Run:
    case = inputs.case
    if case.full_index:
        return partial(np.take_along_axis, inputs.table, inputs.element_indices, case.axis)
    out = inputs.out if case.in_place else None
    return partial(inputs.table.take, inputs.rows, case.axis, out, "clip")


def _put(inputs: OperatorInputs) -> Run:
    case, table, updates = inputs.case, inputs.table, inputs.updates.ravel()
    # The element that each lane starts at, and the step along it.
    starts = np.arange(table.size).reshape(table.shape).take([0], case.axis)
    flat, indices = table.reshape(-1), inputs.element_indices
    put: Any = np.put if case.reduce == "update" else UFUNCS[case.reduce].at

    def run() -> Array:
        steps = indices if case.width == 1 else indices * case.width
        put(flat, (steps + starts).ravel(), updates)
        return table

    return run


def _argsort(inputs: OperatorInputs) -> Run:
    case, ids = inputs.case, inputs.segment_ids
    # NumPy sorts 16-bit keys by radix.
    keys = np.uint16 if case.segments <= 1 << 16 else np.int32

    def run() -> tuple[Array, Array]:
        order = ids.astype(keys).argsort(kind="stable")
        if not case.compact:
            return np.bincount(ids, None, case.segments), order
        return np.diff(np.flatnonzero(np.diff(ids[order], prepend=-1, append=-1))), order

    return run


def _tocsr(inputs: OperatorInputs) -> Run:
    """A counting sort."""
    case = inputs.case
    ids, starts = inputs.segment_ids.astype(np.int32), np.arange(case.count + 1, dtype=np.int32)
    entries = (np.ones(case.count, bool), ids, starts)
    matrix = scipy.sparse.csc_array(entries, shape=(case.segments, case.count))

    def run() -> tuple[Array, Array]:
        csr = matrix.tocsr()
        return np.subtract(csr.indptr[1:], csr.indptr[:-1], dtype=np.int64), csr.indices

    return run
