"""TensorFlow's raw ops, run eagerly; in place on a resource variable."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import tensorflow as tf

from bench.case import Array
from bench.inputs import Inputs
from bench.libraries import TINY_DIVISOR, Run, Setup

STRIDED = False

# Converts the array of that name in the inputs, once: TensorFlow copies it.
Tensors = Callable[[str], Any]


def configure(threads: int) -> str:
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    return str(tf.__version__)


def calls(inputs: Inputs) -> dict[str, Setup]:
    case = inputs.case
    word = case.reduction.capitalize()
    ways: dict[str, Callable[[Inputs, Tensors, str], Run]]
    if case.family == "gather":
        ways = {"GatherV2": _gather, "GatherNd": _gather_nd}
    elif case.family == "segment":
        ways = {"UnsortedSegmentSum": _gather_and_sum}
        if case.sorted_segments and not case.weighted and case.result_dtype == case.value_dtype:
            word = word.replace("Sqrtn", "SqrtN")
            ways = {f"SparseSegment{word}WithNumSegments": _sparse_segments} | ways
    elif case.operator == "scatter_nd":
        ways = {"ScatterNd": _scatter_nd, "UnsortedSegmentSum": _sum_updates}
    elif case.in_place:
        ways = {f"ResourceScatter{word}": _in_place, f"ResourceScatterNd{word}": _in_place_nd}
    else:
        ways = {f"TensorScatter{word}": _tensor_scatter}
    tensors = cache(lambda name: tf.convert_to_tensor(getattr(inputs, name)))
    return {
        op: partial(way, inputs, tensors, op) for op, way in ways.items() if hasattr(tf.raw_ops, op)
    }


def to_numpy(result: Any) -> Array:
    return np.asarray(result)


def _op(name: str, **arguments: Any) -> Callable[..., Any]:
    return partial(getattr(tf.raw_ops, name), **arguments)


def _with_rows(inputs: Inputs, tensors: Tensors, op: Callable[..., Any], name: str) -> Run:
    """Gives `op` the row numbers as its argument `name`. With several axes, it computes them."""
    if len(inputs.case.axes) == 1:
        return partial(op, **{name: tensors("rows")})
    first, *others = map(tf.constant, inputs.coordinates.T)
    sizes = [tf.constant(size, first.dtype) for size in inputs.case.axes[1:]]

    def run() -> Any:
        rows = first
        for size, column in zip(sizes, others, strict=True):
            rows = tf.raw_ops.AddV2(x=tf.raw_ops.Mul(x=rows, y=size), y=column)
        return op(**{name: rows})

    return run


def _data(inputs: Inputs, tensors: Tensors) -> Any:
    return tf.reshape(tensors("table"), inputs.case.shape)


def _then(scatter: Run, variable: Any) -> Run:
    def run() -> Any:
        scatter()
        return variable

    return run


def _in_place(inputs: Inputs, tensors: Tensors, op: str) -> Run:
    variable = tf.Variable(inputs.table)
    scatter = _op(op, resource=variable.handle, updates=tensors("updates"))
    return _then(_with_rows(inputs, tensors, scatter, "indices"), variable)


def _in_place_nd(inputs: Inputs, tensors: Tensors, op: str) -> Run:
    variable = tf.Variable(inputs.table.reshape(inputs.case.shape))
    indices, updates = tensors("coordinates"), tensors("updates")
    return _then(_op(op, ref=variable.handle, indices=indices, updates=updates), variable)


def _tensor_scatter(inputs: Inputs, tensors: Tensors, op: str) -> Run:
    data = _data(inputs, tensors)
    return _op(op, tensor=data, indices=tensors("coordinates"), updates=tensors("updates"))


def _scatter_nd(inputs: Inputs, tensors: Tensors, op: str) -> Run:
    indices = tensors("coordinates")
    shape = tf.constant(inputs.case.shape, indices.dtype)
    return _op(op, indices=indices, updates=tensors("updates"), shape=shape)


def _sum_updates(inputs: Inputs, tensors: Tensors, op: str) -> Run:
    add_up = _op(op, data=tensors("updates"), num_segments=tf.constant(inputs.case.rows))
    return _with_rows(inputs, tensors, add_up, "segment_ids")


def _sparse_segments(inputs: Inputs, tensors: Tensors, op: str) -> Run:
    return _op(
        op,
        data=tensors("table"),
        indices=tensors("rows"),
        segment_ids=tensors("segment_ids"),
        num_segments=tf.constant(inputs.case.segments),
    )


def _divisors(inputs: Inputs, tensors: Tensors, add_up: Callable[..., Any]) -> Run:
    case = inputs.case
    dtype = tf.as_dtype(case.result_dtype)
    if case.sorted_segments:
        divisors = tf.cast(tensors("divisors"), dtype)
        return lambda: divisors
    shares = tf.constant(inputs.per_row(inputs.shares))
    tiny = tf.constant(TINY_DIVISOR, shares.dtype)

    def count() -> Any:
        totals = tf.raw_ops.Maximum(x=add_up(data=shares), y=tiny)
        return tf.cast(tf.raw_ops.Sqrt(x=totals) if case.reduction == "sqrtn" else totals, dtype)

    return count


def _gather_and_sum(inputs: Inputs, tensors: Tensors, op: str) -> Run:
    case = inputs.case
    gather = _gather(inputs, tensors, "GatherV2")
    add_up = _op(op, segment_ids=tensors("segment_ids"), num_segments=tf.constant(case.segments))
    weights = tf.constant(inputs.per_row(inputs.weights)) if case.weighted else None
    dtype = tf.as_dtype(case.result_dtype)
    divisors = None if case.reduction == "sum" else _divisors(inputs, tensors, add_up)

    def run() -> Any:
        terms = gather()
        if terms.dtype != dtype:
            terms = tf.raw_ops.Cast(x=terms, DstT=dtype)
        if weights is not None:
            terms = tf.raw_ops.Mul(x=terms, y=weights)
        sums = add_up(data=terms)
        return sums if divisors is None else tf.raw_ops.RealDiv(x=sums, y=divisors())

    return run


def _gather(inputs: Inputs, tensors: Tensors, op: str) -> Run:
    gather = _op(op, params=tensors("table"), axis=tf.constant(0))
    return _with_rows(inputs, tensors, gather, "indices")


def _gather_nd(inputs: Inputs, tensors: Tensors, op: str) -> Run:
    return _op(op, params=_data(inputs, tensors), indices=tensors("coordinates"))
