"""The right answer along a few lanes of the result, from plain NumPy."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np

from bench.case import Array, is_exact
from bench.inputs import Inputs
from bench.operators.case import OperatorCase
from bench.operators.inputs import OperatorInputs
from bench.reference import MAX_RELATIVE_DRIFT, UFUNCS, sum_tolerance
from bench.values import Values

MAX_LANES = 64
# What exp and log may add to the roundings of a sum, in units in the last place.
FUNCTION_ERROR = 16


@dataclass(frozen=True)
class Lane:
    outer: int
    column: int
    values: Array
    tolerance: Array | float = 0.0
    # The libraries differ on what an empty segment gives, and each may keep its own way.
    checked: Array | slice | None = None
    positions: Array | None = None
    start: Array | None = None  # What a call in place finds there.


@dataclass(frozen=True)
class ExpectedLanes:
    case: OperatorCase
    shape: tuple[int, int, int]  # Of the whole result, as outer x length x width.
    lanes: list[Lane]

    def reset(self, inputs: Inputs) -> None:
        """Undoes earlier calls in place, along the lanes that are checked."""
        if self.case.in_place:
            target = (inputs.table if self.case.overwrites_table else inputs.out).reshape(
                self.shape
            )
            for lane in self.lanes:
                target[lane.outer, :, lane.column] = 0 if lane.start is None else lane.start

    def matches(self, result: Array, positions: Array | None = None) -> bool:
        if result.size != np.prod(self.shape) or result.dtype != self.case.result_dtype:
            return False
        return all(self._holds(lane, result, positions) for lane in self.lanes)

    def _holds(self, lane: Lane, result: Array, positions: Array | None) -> bool:
        checked = slice(None) if lane.checked is None else lane.checked

        def found(array: Array) -> Array:
            return array.reshape(self.shape)[lane.outer, checked, lane.column]

        wanted = lane.positions
        if wanted is not None and (
            positions is None or np.any(found(positions) != wanted[checked])
        ):
            return False
        error = np.abs(found(result).astype(lane.values.dtype) - lane.values[checked])
        return bool(np.all(error <= np.broadcast_to(lane.tolerance, lane.values.shape)[checked]))


def expect_lanes(inputs: OperatorInputs, budget: int) -> ExpectedLanes:
    """Follows about `budget` contributions, but always the first lane and the last."""
    case = inputs.case
    if case.kind == "groups":
        ids = inputs.segment_ids
        if case.compact:
            counts = np.unique(ids, return_counts=True)[1]
        else:
            counts = np.bincount(ids, minlength=case.segments)
        return ExpectedLanes(case, (1, counts.size, 1), [Lane(0, 0, counts)])
    width = (case.heads or 1) if case.kind == "dot" else case.width
    wanted = np.clip(budget // case.count, 2, MAX_LANES)
    picked = np.unique(np.linspace(0, case.outer * width - 1, wanted, dtype=int))
    if case.kind == "dot":
        lanes = [_dot(inputs, head, budget // picked.size) for head in picked]
    else:
        follow = {"gather": _gather, "scatter": _scatter}.get(case.kind, _segments)
        lanes = [follow(inputs, *divmod(int(number), width)) for number in picked]
    return ExpectedLanes(case, (case.outer, case.result_rows, width), lanes)


def _read(values: Values, rows: Array, column: int) -> Array:
    lane: Array = values.take(rows, np.array([column]))[0]
    return lane if is_exact(lane.dtype) else lane.astype(np.float64)


def _rows(inputs: OperatorInputs, outer: int, column: int) -> Array:
    case = inputs.case
    if not case.full_index:
        return inputs.rows
    return inputs.rows.reshape(case.outer, case.count, case.width)[outer, :, column]


def _entries(inputs: OperatorInputs, outer: int, column: int) -> Array:
    count = inputs.case.count
    return _read(inputs.update_values, outer * count + np.arange(count), column)


def _gather(inputs: OperatorInputs, outer: int, column: int) -> Lane:
    rows = outer * inputs.case.rows + _rows(inputs, outer, column)
    return Lane(outer, column, _read(inputs.table_values, rows, column))


def _scatter(inputs: OperatorInputs, outer: int, column: int) -> Lane:
    case = inputs.case
    start = _read(inputs.table_values, outer * case.rows + np.arange(case.rows), column)
    rows, updates = _rows(inputs, outer, column), _entries(inputs, outer, column)
    values = start.copy()
    if case.reduce == "update":
        values[rows] = updates
    else:
        UFUNCS[case.reduce].at(values, rows, updates)
    tolerance: Array | float = 0.0
    if case.reduce in ("add", "sub") and not is_exact(case.value_dtype):
        counts = np.bincount(rows, minlength=case.rows) + 1
        tolerance = sum_tolerance(case.value_dtype, values, counts, np.abs(updates).max())
    return Lane(outer, column, values, tolerance, start=start)


def _dot(inputs: OperatorInputs, head: int, budget: int) -> Lane:
    case = inputs.case
    length = case.row_shape[-1]
    columns = head * length + np.arange(length)
    checked = slice(None, None, -(-case.count * length // budget))
    a = inputs.table_values.take(inputs.rows[checked], columns).astype(np.float64)
    b = inputs.other_values.take(inputs.segment_ids[checked], columns).astype(np.float64)
    values = np.zeros(case.count)
    values[checked] = (a * b).sum(axis=0)
    tolerance = sum_tolerance(case.value_dtype, values, np.array(length), np.abs(a * b).max())
    return Lane(0, head, values, tolerance, checked)


def _segments(inputs: OperatorInputs, outer: int, column: int) -> Lane:
    case, ids = inputs.case, inputs.segment_ids
    if case.kind == "segment":
        terms = _entries(inputs, outer, column)
    else:
        terms = _read(inputs.table_values, inputs.rows, column)
    if case.weighted:
        terms *= inputs.weights[:, column // case.row_shape[-1]].astype(np.float64)
    counts = np.bincount(ids, minlength=case.segments)
    filled = np.flatnonzero(counts)

    def fold(ufunc: np.ufunc, start: object, terms: Array) -> Array:
        totals = np.full(case.segments, start, terms.dtype)
        ufunc.at(totals, ids, terms)
        return totals

    if case.reduction in ("max", "min"):
        start = terms.min() if case.reduction == "max" else terms.max()
        values, positions = fold(UFUNCS[case.reduction], start, terms), None
        if case.return_arg:
            winners = np.where(terms == values[ids], np.arange(case.count), case.count)
            positions = fold(np.minimum, case.count, winners)
        return Lane(outer, column, values, 0.0, filled, positions)

    if case.reduction in ("sum", "mean"):
        sums = fold(np.add, 0, terms)
        tolerance = sum_tolerance(case.result_dtype, sums, counts, np.abs(terms).max())
        divisors = np.maximum(counts, 1) if case.reduction == "mean" else 1
        floor = float(ml_dtypes.finfo(case.result_dtype).smallest_subnormal)
        return Lane(outer, column, sums / divisors, tolerance / divisors + floor, filled)

    epsilon = float(ml_dtypes.finfo(case.result_dtype).eps)
    relative = np.minimum(epsilon * (counts + FUNCTION_ERROR), MAX_RELATIVE_DRIFT)
    if case.reduction == "prod":
        values = fold(np.multiply, 1, terms)
        return Lane(outer, column, values, relative * np.abs(values), filled)
    sums = fold(np.add, 0, np.exp(terms))
    if case.reduction == "softmax":
        values = np.exp(terms) / sums[ids]
        return Lane(outer, column, values, relative[ids] * values)
    values = np.log(np.where(counts, sums, 1))
    return Lane(outer, column, values, relative * (1 + np.abs(values)), filled)
