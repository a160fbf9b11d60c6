"""ONNX's own node cases for its four indexing operators, as the onnx package defines them."""

import importlib

import numpy as np
import pytest

import strew
from support import assert_same_bits, scatter_op

onnx = pytest.importorskip("onnx")


def with_onnx_reductions(scatter):
    """strew's scatters have no mean. ONNX's counts the element of data, and floors an integer."""

    def operator(data, indices, updates, reduction=b"none", **options):
        if reduction != b"mean":
            name = "update" if reduction == b"none" else reduction.decode()
            return scatter(data, indices, updates, reduce=name, bounds="wrap", **options)
        sums = operator(data, indices, updates, b"add", **options)
        counts = operator(np.ones_like(data), indices, 1, b"add", **options)
        return sums / counts if data.dtype.kind == "f" else sums // counts

    return operator


def scatter_nd(*inputs, reduce, bounds):
    return scatter_op(reduce)(*inputs, bounds=bounds)


OPERATORS = {
    "ScatterND": with_onnx_reductions(scatter_nd),
    "ScatterElements": with_onnx_reductions(strew.scatter_elements),
    "GatherND": lambda *inputs, **options: strew.gather_nd(*inputs, **options, bounds="wrap"),
    "GatherElements": lambda *inputs, **options: strew.gather_elements(
        *inputs, **options, bounds="wrap"
    ),
}


def node_cases():
    """Importing an operator's module registers its cases; collect_testcases would make all."""
    package = importlib.import_module("onnx.backend.test.case.node")
    for operator in OPERATORS:
        importlib.import_module(f"{package.__name__}.{operator.lower()}")
    return [case for case in package._NodeTestCases if operator_of(case) in OPERATORS]


def operator_of(case):
    return "+".join(node.op_type for node in case.model.graph.node)


CASES = node_cases()


def test_each_operator_has_cases():
    assert all([operator_of(case) for case in CASES].count(name) >= 3 for name in OPERATORS)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node_case(case):
    (node,) = case.model.graph.node
    attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    ((inputs, (expected,)),) = case.data_sets
    assert_same_bits(OPERATORS[node.op_type](*inputs, **attributes), expected)
