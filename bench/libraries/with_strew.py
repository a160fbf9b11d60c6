"""strew, through the call that users make: raw indices, checked and grouped on every call."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import partial

import numpy as np

import strew
from bench.case import Array
from bench.inputs import Inputs
from bench.libraries import Run, Setup
from bench.variants import PlanSummary, Variant, every_variant

STRIDED = True


def configure(threads: int) -> str:
    strew.set_num_threads(threads)
    return str(strew.__version__)


def calls(inputs: Inputs) -> dict[str, Setup]:
    return {inputs.case.operator: partial(_as_written, inputs)}


def _as_written(inputs: Inputs) -> Run:
    """partial() would build a dict for a keyword on each call, which a user's own code does not."""
    operator = getattr(strew, inputs.case.operator)
    args, kwargs = inputs.arguments()
    match args, kwargs:
        case (data, indices), {"out": out, **others} if not others:
            return lambda: operator(data, indices, out=out)
        case (data, indices, updates), {"out": out, **others} if not others:
            return lambda: operator(data, indices, updates, out=out)
    return partial(operator, *args, **kwargs)


def to_numpy(result: "Array | strew.Groups") -> Array:
    return result if isinstance(result, np.ndarray) else np.asarray(result.counts)


@contextmanager
def planned(variant: Variant) -> Iterator[None]:
    threads = strew.get_num_threads()
    strew.set_num_threads(variant.threads or threads)
    try:
        with strew.planning(strategy=variant.strategy, rules=variant.rules):
            yield
    finally:
        strew.set_num_threads(threads)


def plans(inputs: Inputs, variants: list[Variant] | None) -> dict[Variant, PlanSummary]:
    if inputs.case.operator == "Groups":  # Not an operator, so it has no plan.
        return {}
    found = {each: _explain(inputs, each) for each in variants or every_variant(strew.STRATEGIES)}
    return {each: plan for each, plan in found.items() if each.strategy in (None, plan.strategy)}


def _explain(inputs: Inputs, variant: Variant) -> PlanSummary:
    args, kwargs = inputs.arguments()
    with planned(variant):
        plan = strew.explain(getattr(strew, inputs.case.operator), *args, **kwargs)
    return PlanSummary(**{field.name: getattr(plan, field.name) for field in fields(PlanSummary)})
