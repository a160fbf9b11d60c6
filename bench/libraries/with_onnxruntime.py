"""ONNX Runtime, with inputs and output bound beforehand; in place, the output to the input."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper

from bench.case import Array
from bench.inputs import Inputs
from bench.libraries import TINY_DIVISOR, Run, Setup
from bench.values import aligned_empty

STRIDED = False
OPSET = 18
IR_VERSION = 9

thread_counts = {1}


def configure(threads: int) -> str:
    thread_counts.add(threads)
    onnxruntime.set_default_logger_severity(4)
    return str(onnxruntime.__version__)


def calls(inputs: Inputs) -> dict[str, Setup]:
    family = inputs.case.family
    threads = max(thread_counts)
    if family == "gather":
        return {
            "Gather" if len(inputs.case.axes) == 1 else "GatherND": partial(
                _gather, inputs, threads
            )
        }
    if "float16" in inputs.case.dtype and inputs.case.reduction != "update":
        return {}  # It has no such arithmetic, and on a pool's thread saying so ends the process.
    way = _scatter if family == "scatter" else _segments
    # Threaded, ScatterND races where indices repeat.
    return {
        "ScatterND": partial(way, inputs, threads),
        "ScatterND, 1 thread": partial(way, inputs, 1),
    }


def to_numpy(result: Array) -> Array:
    return result


def _onnx_type(dtype: np.dtype[Any]) -> int:
    return int(helper.np_dtype_to_tensor_dtype(dtype))


def bound_session(
    inputs: Inputs, threads: int, nodes: Sequence[Any], feeds: dict[str, Array], out: Array | None
) -> Run:
    """The last node's output is the result. Where a call would allocate it, ONNX Runtime's arena
    hands back the same memory each time, so binding one array costs it what it would pay anyway."""
    case = inputs.case
    if out is None:
        shape = case.shape if case.family == "scatter" else (case.result_rows, *case.row_shape)
        out = aligned_empty(shape, case.result_dtype)
        out.view(np.uint8).fill(0)
    result = nodes[-1].output[0]

    def described(name: str, array: Array) -> Any:
        return helper.make_tensor_value_info(name, _onnx_type(array.dtype), array.shape)

    graph = helper.make_graph(
        nodes, "case", [described(*feed) for feed in feeds.items()], [described(result, out)]
    )
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    binding = session.io_binding()
    for name, array in (*feeds.items(), (result, out)):
        bind = binding.bind_output if name == result else binding.bind_input
        bind(name, "cpu", 0, _onnx_type(array.dtype), array.shape, array.ctypes.data)

    # The binding holds bare addresses.
    def run(_keep_alive: object = feeds) -> Array:
        session.run_with_iobinding(binding)
        return out

    return run


def filled(name: str, shape: tuple[int, ...], dtype: np.dtype[Any], value: float = 0) -> list[Any]:
    element = helper.make_tensor("element", _onnx_type(dtype), [1], [value])
    return [
        helper.make_node("Constant", [], [f"{name} shape"], value_ints=shape),
        helper.make_node("ConstantOfShape", [f"{name} shape"], [name], value=element),
    ]


def _scatter(inputs: Inputs, threads: int) -> Run:
    case = inputs.case
    feeds = {"rows": inputs.coordinates.astype(np.int64, copy=False), "updates": inputs.updates}
    nodes, start, updates = [], "table", "updates"
    if case.operator == "scatter_nd":
        nodes, start = filled("zeros", case.shape, case.value_dtype), "zeros"
    else:
        feeds["table"] = inputs.table.reshape(case.shape)
    if case.reduction == "sub":
        nodes.append(helper.make_node("Neg", ["updates"], [updates := "negated"]))
    reduction = {"update": "none", "sub": "add"}.get(case.reduction, case.reduction)
    nodes.append(
        helper.make_node("ScatterND", [start, "rows", updates], ["y"], reduction=reduction)
    )
    return bound_session(inputs, threads, nodes, feeds, feeds["table"] if case.in_place else None)


def _segments(inputs: Inputs, threads: int) -> Run:
    case = inputs.case
    ids = inputs.segment_ids.astype(np.int64, copy=False)[:, None]
    feeds = {"table": inputs.table, "rows": inputs.rows, "ids": ids}
    nodes = filled("zeros", (case.segments, *case.row_shape), case.result_dtype)

    def then(op: str, *operands: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(op, operands, [name := f"{op} {len(nodes)}"], **attributes))
        return name

    terms = then("Gather", "table", "rows")
    if case.result_dtype != case.value_dtype:
        terms = then("Cast", terms, to=_onnx_type(case.result_dtype))
    if case.weighted:
        feeds["weights"] = inputs.per_row(inputs.weights)
        terms = then("Mul", terms, "weights")
    sums = then("ScatterND", "zeros", "ids", terms, reduction="add")
    if case.reduction != "sum" and case.sorted_segments:
        feeds["divisors"] = inputs.divisors
        then("Div", sums, "divisors")
    elif case.reduction != "sum":
        feeds["shares"] = shares = inputs.per_row(inputs.shares)
        feeds["tiny"] = np.full(1, TINY_DIVISOR, shares.dtype)
        nodes += filled("none", case.divisor_shape, shares.dtype)
        totals = then("Max", then("ScatterND", "none", "ids", "shares", reduction="add"), "tiny")
        if case.reduction == "sqrtn":
            totals = then("Sqrt", totals)
        then("Div", sums, then("Cast", totals, to=_onnx_type(case.result_dtype)))
    return bound_session(inputs, threads, nodes, feeds, None)


def _gather(inputs: Inputs, threads: int) -> Run:
    op, rows = "Gather", inputs.rows
    if len(inputs.case.axes) > 1:
        op, rows = "GatherND", inputs.coordinates.astype(np.int64, copy=False)
    nodes = [helper.make_node(op, ["table", "rows"], ["y"])]
    feeds = {"table": inputs.table.reshape(inputs.case.shape), "rows": rows}
    return bound_session(
        inputs, threads, nodes, feeds, inputs.out if inputs.case.in_place else None
    )
