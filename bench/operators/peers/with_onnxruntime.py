"""ONNX Runtime, for the cases that one of its operators computes."""

from functools import partial

import numpy as np
from onnx import helper

from bench.libraries import Run, Setup
from bench.libraries.with_onnxruntime import bound_session, filled, thread_counts
from bench.operators.inputs import OperatorInputs
from bench.operators.peers.formulas import start_value

REDUCTIONS = {"sum": "add", "prod": "mul", "max": "max", "min": "min"}


def calls(inputs: OperatorInputs) -> dict[str, Setup]:
    case, threads = inputs.case, max(thread_counts)
    if case.kind == "gather":
        op = "GatherElements" if case.full_index else "Gather"
        return {op: partial(_gather, inputs, threads, op)}
    if "float16" in case.dtype or case.return_arg:
        return {}
    if case.kind == "scatter":
        return {"ScatterElements": partial(_put, inputs, threads)}
    if case.kind != "segment" or case.axis or case.reduction not in REDUCTIONS:
        return {}
    # Threaded, ScatterND races where indices repeat.
    return {"ScatterND, 1 thread": partial(_segments, inputs)}


def _gather(inputs: OperatorInputs, threads: int, op: str) -> Run:
    indices = inputs.element_indices if inputs.case.full_index else inputs.rows
    node = helper.make_node(op, ["table", "indices"], ["y"], axis=inputs.case.axis)
    feeds = {"table": inputs.table, "indices": indices}
    return bound_session(inputs, threads, [node], feeds, inputs.out)


def _put(inputs: OperatorInputs, threads: int) -> Run:
    case = inputs.case
    indices = np.ascontiguousarray(inputs.element_indices)
    feeds = {"table": inputs.table, "indices": indices, "updates": inputs.updates}
    reduction = "none" if case.reduce == "update" else case.reduce
    node = helper.make_node("ScatterElements", feeds, ["y"], axis=case.axis, reduction=reduction)
    return bound_session(inputs, threads, [node], feeds, inputs.table)


def _segments(inputs: OperatorInputs) -> Run:
    case = inputs.case
    start = start_value(case.reduction, case.value_dtype)
    feeds = {"ids": inputs.segment_ids[:, None], "data": inputs.updates}
    nodes = filled("start", case.shape_of(case.segments), case.value_dtype, start)
    nodes.append(
        helper.make_node(
            "ScatterND", ["start", *feeds], ["y"], reduction=REDUCTIONS[case.reduction]
        )
    )
    return bound_session(inputs, 1, nodes, feeds, inputs.out)
