"""The operators that a peer lacks, written once in terms of the folds and gathers that it has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.case import Array, is_exact
from bench.libraries import Run
from bench.operators.case import OperatorCase
from bench.operators.inputs import OperatorInputs

Operands = dict[str, Any]  # By name, in a library's own arrays.
Fold = Callable[[Any, Operands], Any]  # From one slice an entry to one slice a segment.


@dataclass(frozen=True)
class Kit:
    """A library's parts. All work along the case's axis."""

    fold: Callable[[str], Fold]  # For "sum", "prod", "max", "min" and whatever is `native`.
    count: Callable[[Operands], Any]  # The entries of each segment, shaped to divide the sums.
    take: Callable[[Any, Any], Any]
    dot: Callable[[Any, Any], Any]  # Over the last axis.
    exp: Callable[[Any], Any]  # May overwrite its argument.
    log: Callable[[Any], Any]
    where: Callable[[Any, Any, Any], Any]
    native: tuple[str, ...] = ()  # Of "mean", "argmax" and "argmin".


def operands(inputs: OperatorInputs) -> dict[str, Array]:
    case = inputs.case
    arrays = {"ids": inputs.segment_ids}
    if case.kind == "segment":
        arrays["data"] = inputs.updates
    else:
        arrays |= {"table": inputs.table, "rows": inputs.rows}
    if case.kind == "dot":
        arrays["other"] = inputs.other_table
    if case.weighted:
        arrays["weights"] = inputs.weights[..., None]
    if case.grouped:
        arrays["offsets"] = inputs.offsets
    if case.grouped and case.reduction == "mean":
        arrays["divisors"] = inputs.divisors.reshape(case.along_axis)
    if case.return_arg:
        # The peers fold floats fastest, and these are exact.
        arrays["positions"] = np.arange(case.count, dtype=np.float32).reshape(case.along_axis)
    return arrays


def eager(
    kit: Kit,
    inputs: OperatorInputs,
    convert: Callable[[Array], Any],
    find_offsets: Callable[[Any], Any] | None = None,
) -> Run:
    """A kit that folds over offsets must find them on each call, unless it was handed them."""
    given = {name: convert(array) for name, array in operands(inputs).items()}
    compute = formula(kit, inputs.case)
    if find_offsets is None or inputs.case.grouped:
        return lambda: compute(given)

    def run() -> Any:
        given["offsets"] = find_offsets(given["ids"])
        return compute(given)

    return run


def formula(kit: Kit, case: OperatorCase) -> Callable[[Operands], Any]:
    take = kit.take
    if case.kind == "dot":
        return lambda a: kit.dot(take(a["table"], a["rows"]), take(a["other"], a["ids"]))
    reduce = _reduction(kit, case)
    if case.kind == "segment":
        return lambda a: reduce(a["data"], a)

    def gather_and_reduce(a: Operands) -> Any:
        terms = take(a["table"], a["rows"])
        if case.weighted:
            terms *= a["weights"]
        return reduce(terms, a)

    return gather_and_reduce


def start_value(reduction: str, dtype: np.dtype[Any]) -> float:
    if reduction in ("sum", "prod"):
        return int(reduction == "prod")
    if is_exact(dtype):
        return int(np.iinfo(dtype).min if reduction == "max" else np.iinfo(dtype).max)
    return -np.inf if reduction == "max" else np.inf


def _reduction(kit: Kit, case: OperatorCase) -> Fold:
    name = "arg" * case.return_arg + case.reduction
    if name in kit.native or name in ("sum", "prod", "max", "min"):
        return kit.fold(name)
    if case.return_arg:
        return _with_positions(kit, case)
    return _mean(kit, case) if name == "mean" else _exponential(kit, name)


def _mean(kit: Kit, case: OperatorCase) -> Fold:
    add_up = kit.fold("sum")

    def mean(data: Any, a: Operands) -> Any:
        sums = add_up(data, a)
        sums /= a["divisors"] if case.grouped else kit.count(a)
        return sums

    return mean


def _with_positions(kit: Kit, case: OperatorCase) -> Fold:
    best, first = kit.fold(case.reduction), kit.fold("min")

    def values_and_positions(data: Any, a: Operands) -> Any:
        values = best(data, a)
        wins = data == kit.take(values, a["ids"])
        return values, first(kit.where(wins, a["positions"], np.inf), a)

    return values_and_positions


def _exponential(kit: Kit, name: str) -> Fold:
    largest, add_up = kit.fold("max"), kit.fold("sum")

    def softmax_or_logsumexp(data: Any, a: Operands) -> Any:
        peaks = largest(data, a)
        terms = kit.take(-peaks, a["ids"])
        terms += data
        terms = kit.exp(terms)
        sums = add_up(terms, a)
        if name == "logsumexp":
            return peaks + kit.log(sums)
        terms /= kit.take(sums, a["ids"])
        return terms

    return softmax_or_logsumexp
