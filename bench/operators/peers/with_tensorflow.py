"""TensorFlow's raw ops, run eagerly. Its segment ops run along the first axis only."""

from functools import partial
from typing import Any

import tensorflow as tf

from bench.libraries import Run, Setup, with_tensorflow
from bench.operators.inputs import OperatorInputs
from bench.operators.peers.formulas import Fold, Kit, eager


def calls(inputs: OperatorInputs) -> dict[str, Setup]:
    case = inputs.case
    if case.kind in ("groups", "scatter") or (case.full_index and case.width > 1):
        return {}
    if case.kind == "gather":
        return {"GatherV2": partial(_gather, inputs)}
    ops = ["UnsortedSegment{}"]
    # The result of a sorted op ends at the last id.
    if case.sorted_segments and case.kind != "dot" and inputs.segment_ids[-1] == case.segments - 1:
        ops.append("Segment{}")
    setups: dict[str, Setup] = {op.format("*"): partial(_segments, inputs, op) for op in ops}
    if case.kind == "sparse" and case.reduction in ("sum", "mean"):
        fused = with_tensorflow.calls(inputs)
        return {op: setup for op, setup in fused.items() if op.startswith("Sparse")} | setups
    return setups


def _gather(inputs: OperatorInputs) -> Run:
    case = inputs.case
    return partial(
        tf.raw_ops.GatherV2,
        params=tf.constant(inputs.table),
        indices=tf.constant(inputs.element_indices if case.full_index else inputs.rows),
        axis=tf.constant(case.axis),
        batch_dims=case.axis * case.full_index,
    )


def _segments(inputs: OperatorInputs, op: str) -> Run:
    case, is_sorted = inputs.case, op.startswith("Segment")
    axis, segments = tf.constant(case.axis), tf.constant(case.segments)
    swap = tf.constant([1, 0, 2][: 2 + len(case.row_shape)])
    ones = tf.ones([case.count], tf.float32)

    def folder(reduction: str) -> Fold:
        raw = getattr(tf.raw_ops, op.format(reduction.title()))
        raw = raw if is_sorted else partial(raw, num_segments=segments)
        if not case.axis:
            return lambda data, a: raw(data=data, segment_ids=a["ids"])
        return lambda data, a: tf.transpose(
            raw(data=tf.transpose(data, swap), segment_ids=a["ids"]), swap
        )

    def count(a: dict[str, Any]) -> Any:
        counts = tf.raw_ops.UnsortedSegmentSum(
            data=ones, segment_ids=a["ids"], num_segments=segments
        )
        return tf.reshape(tf.cast(counts, case.result_dtype), case.along_axis)

    kit = Kit(
        folder,
        count,
        take=lambda data, rows: tf.raw_ops.GatherV2(params=data, indices=rows, axis=axis),
        dot=lambda a, b: tf.reduce_sum(a * b, -1),
        exp=tf.exp,
        log=tf.math.log,
        where=tf.where,
        native=("mean",) * is_sorted,
    )
    return eager(kit, inputs, tf.constant)
