"""JAX: compiled beforehand, with int32 indices that are promised to be in bounds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bench.case import Array, Case
from bench.inputs import Inputs
from bench.libraries import TINY_DIVISOR, Run, Setup

STRIDED = False


def configure(threads: int) -> str:
    """XLA starts a thread for each CPU that the process may use."""
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    return str(jax.__version__)


def calls(inputs: Inputs) -> dict[str, Setup]:
    way = {"scatter": _scatter, "segment": _segments, "gather": _gather}[inputs.case.family]
    return {"jit": partial(way, inputs)}


def to_numpy(result: jax.Array) -> Array:
    return np.asarray(result)


def _hints(case: Case) -> dict[str, Any]:
    return id_hints(case.pattern == "sorted") | {"unique_indices": case.pattern == "unique"}


def id_hints(is_sorted: bool) -> dict[str, Any]:
    return {
        "mode": "promise_in_bounds",
        "wrap_negative_indices": False,
        "indices_are_sorted": is_sorted,
    }


def _columns(inputs: Inputs) -> list[Array]:
    return [column.astype(np.int32) for column in inputs.coordinates.T]


def _flattened(case: Case, columns: list[Any]) -> Any:
    rows = columns[0]
    for size, column in zip(case.axes[1:], columns[1:], strict=True):
        rows = rows * size + column
    return rows


def compiled_call(function: Callable[..., Any], *arrays: object) -> Run:
    args = jax.device_put(arrays)
    compiled = jax.jit(function).lower(*args).compile()
    if isinstance(compiled.out_info, tuple):
        return lambda: jax.block_until_ready(compiled(*args))
    return lambda: compiled(*args).block_until_ready()


def donating_call(fold: Callable[..., jax.Array], start: Array, *entries: object) -> Run:
    """Each call of fold(table, indices, updates) gives its table up for the result."""
    # Only memory that XLA owns can be donated.
    table = jax.device_put(start, may_alias=False)
    indices, updates = jax.device_put(entries)
    compiled = jax.jit(fold, donate_argnums=0).lower(table, indices, updates).compile()

    def run() -> Any:
        nonlocal table
        table = compiled(table, indices, updates).block_until_ready()
        return table

    return run


def _scatter(inputs: Inputs) -> Run:
    case = inputs.case
    names = {"update": "set", "sub": "subtract", "mul": "multiply"}
    if case.dtype == "bool":
        names |= {"add": "max", "mul": "min"}
    method = names.get(case.reduction, case.reduction)

    def fold(table: Any, columns: list[Any], updates: Any) -> Any:
        if table is None:
            table = jnp.zeros((case.rows, *case.row_shape), updates.dtype)
        return getattr(table.at[_flattened(case, columns)], method)(updates, **_hints(case))

    entries = (_columns(inputs), inputs.updates)
    if not case.in_place:
        return compiled_call(
            fold, None if case.operator == "scatter_nd" else inputs.table, *entries
        )
    return donating_call(fold, inputs.table, *entries)


def _segments(inputs: Inputs) -> Run:
    case = inputs.case
    summed = np.dtype("float32") if case.result_dtype.itemsize == 2 else case.result_dtype

    divides = case.reduction != "sum"

    def reduce(table: Any, rows: Any, ids: Any, weights: Any, divisors: Any, shares: Any) -> Any:
        terms = table.at[rows].get(**_hints(case)).astype(summed)
        if weights is not None:
            terms *= weights
        sums = jnp.zeros((case.segments, *case.row_shape), summed)
        sums = sums.at[ids].add(terms, **id_hints(case.sorted_segments))
        if shares is not None:
            totals = jnp.zeros(case.segments, shares.dtype).at[ids].add(shares, **id_hints(False))
            totals = jnp.maximum(totals, TINY_DIVISOR).reshape(case.divisor_shape)
            divisors = jnp.sqrt(totals) if case.reduction == "sqrtn" else totals
        return (sums if divisors is None else sums / divisors).astype(case.result_dtype)

    return compiled_call(
        reduce,
        inputs.table,
        inputs.rows.astype(np.int32),
        inputs.segment_ids.astype(np.int32),
        inputs.per_row(inputs.weights) if case.weighted else None,
        inputs.divisors if divides and case.sorted_segments else None,
        inputs.shares if divides and not case.sorted_segments else None,
    )


def _gather(inputs: Inputs) -> Run:
    def gather(table: Any, columns: list[Any]) -> Any:
        return table.at[_flattened(inputs.case, columns)].get(**_hints(inputs.case))

    return compiled_call(gather, inputs.table, _columns(inputs))
