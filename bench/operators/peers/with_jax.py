"""JAX: compiled beforehand, with int32 indices that are promised to be in bounds."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bench.libraries import Run, Setup
from bench.libraries.with_jax import compiled_call, donating_call, id_hints
from bench.operators.case import OperatorCase
from bench.operators.inputs import OperatorInputs
from bench.operators.peers.formulas import Kit, Operands, formula, operands, start_value

METHODS = {"sum": "add", "prod": "multiply", "mul": "multiply", "sub": "subtract", "update": "set"}


def calls(inputs: OperatorInputs) -> dict[str, Setup]:
    if inputs.case.compact:
        return {}  # The shape of the result depends on the ids.
    way = {"groups": _sort, "gather": _gather, "scatter": _put}.get(inputs.case.kind, _segments)
    return {"jit": partial(way, inputs)}


def _along(case: OperatorCase, indices: Any) -> tuple[Any, ...]:
    if not case.full_index:
        return (slice(None),) * case.axis + (indices,)
    places = list(jnp.indices(indices.shape, jnp.int32, sparse=True))
    places[case.axis] = indices
    return tuple(places)


def _take(case: OperatorCase, data: Any, indices: Any) -> Any:
    if case.full_index:
        return jnp.take_along_axis(data, indices, case.axis, mode="promise_in_bounds")
    return data.at[_along(case, indices)].get(**id_hints(False))


def _segments(inputs: OperatorInputs) -> Run:
    case = inputs.case
    hints = id_hints(case.sorted_segments)

    def fold(reduction: str, data: Any, a: Operands) -> Any:
        start = jnp.full(
            case.shape_of(case.segments), start_value(reduction, data.dtype), data.dtype
        )
        place = start.at[_along(case, a["ids"])]
        return getattr(place, METHODS.get(reduction, reduction))(data, **hints)

    def count(a: Operands) -> Any:
        counts = jnp.zeros(case.segments, jnp.int32).at[a["ids"]].add(1, **hints)
        return counts.astype(case.result_dtype).reshape(case.along_axis)

    kit = Kit(
        lambda reduction: partial(fold, reduction),
        count,
        take=partial(_take, case),
        dot=lambda a, b: (a * b).sum(-1),
        exp=jnp.exp,
        log=jnp.log,
        where=jnp.where,
    )
    given = operands(inputs)
    given |= {name: given[name].astype(np.int32) for name in ("ids", "rows") if name in given}
    return compiled_call(formula(kit, case), given)


def _indices(inputs: OperatorInputs) -> Any:
    return (inputs.element_indices if inputs.case.full_index else inputs.rows).astype(np.int32)


def _gather(inputs: OperatorInputs) -> Run:
    return compiled_call(partial(_take, inputs.case), inputs.table, _indices(inputs))


def _put(inputs: OperatorInputs) -> Run:
    case = inputs.case

    def fold(table: Any, indices: Any, updates: Any) -> Any:
        method = getattr(table.at[_along(case, indices)], METHODS.get(case.reduce, case.reduce))
        return method(updates, **id_hints(False))

    return donating_call(fold, inputs.table, _indices(inputs), inputs.updates)


def _sort(inputs: OperatorInputs) -> Run:
    def group(ids: jax.Array) -> tuple[jax.Array, jax.Array]:
        return jnp.bincount(ids, length=inputs.case.segments), jnp.argsort(ids, stable=True)

    return compiled_call(group, inputs.segment_ids.astype(np.int32))
