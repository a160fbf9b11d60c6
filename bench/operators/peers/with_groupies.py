"""numpy_groupies, compiled by numba beforehand."""

from functools import partial

import numpy as np
from numpy_groupies import aggregate_nb

from bench.libraries import Run, Setup
from bench.operators.case import OperatorCase
from bench.operators.inputs import OperatorInputs
from bench.operators.peers.formulas import Fold, eager
from bench.operators.peers.with_numpy import numpy_kit


def calls(inputs: OperatorInputs) -> dict[str, Setup]:
    case = inputs.case
    serves = case.kind == "segment" or (case.kind == "sparse" and case.width == 1)
    serves &= "float16" not in case.dtype
    return {"aggregate": partial(_aggregate, inputs)} if serves else {}


def _aggregate(inputs: OperatorInputs) -> Run:
    def setup(given: OperatorInputs) -> Run:
        kit = numpy_kit(given.case, partial(_fold, given.case), ("mean", "argmax", "argmin"))
        return eager(kit, given, np.asarray)

    # A first call compiles, and would lose the heats for it.
    setup(OperatorInputs(inputs.case.scaled(min(1, 16 / inputs.case.count))))()
    return setup(inputs)


def _fold(case: OperatorCase, reduction: str) -> Fold:
    if reduction.startswith("arg"):
        values, positions = _fold(case, reduction[3:]), _call(case, reduction)
        return lambda data, a: (values(data, a), positions(data, a))
    return _call(case, reduction)


def _call(case: OperatorCase, reduction: str) -> Fold:
    axis = None if case.entry_elements == 1 else case.axis
    aggregate = partial(aggregate_nb, func=reduction, size=case.segments, axis=axis)
    if reduction.startswith("arg"):
        return lambda data, a: aggregate(a["ids"], data)
    return lambda data, a: aggregate(a["ids"], data, dtype=data.dtype)
