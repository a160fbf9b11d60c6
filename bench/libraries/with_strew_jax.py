"""strew.jax, compiled as JAX's own operators are. Its int32 indices are checked on every call."""

from functools import partial
from typing import Any

import numpy as np

import strew.jax
from bench.inputs import Inputs
from bench.libraries import Run, Setup, with_jax, with_strew

STRIDED = False
to_numpy = with_jax.to_numpy


def configure(threads: int) -> str:
    with_jax.configure(threads)
    return with_strew.configure(threads)


def calls(inputs: Inputs) -> dict[str, Setup]:
    """For the workloads: scatters in place, and sparse segment reductions without weights."""
    return {"jit": partial(_scatter if inputs.case.overwrites_table else _segments, inputs)}


def _scatter(inputs: Inputs) -> Run:
    case = inputs.case
    arrays = inputs.table.reshape(case.shape), inputs.coordinates.astype(np.int32), inputs.updates
    return with_jax.donating_call(getattr(strew.jax, case.operator), *arrays)


def _segments(inputs: Inputs) -> Run:
    reduce: Any = getattr(strew.jax, inputs.case.operator)
    indices = (each.astype(np.int32) for each in (inputs.rows, inputs.segment_ids))
    return with_jax.compiled_call(
        partial(reduce, num_segments=inputs.case.segments), inputs.table, *indices
    )
