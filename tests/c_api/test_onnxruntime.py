"""The example's ScatterND runs in ONNX Runtime. CTest runs this, and sets its environment."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnxruntime_rewrite import graphs_in, open_session, rewrite

LIBRARY = os.environ["STREW_ONNXRUNTIME_OP"]
UFUNCS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
HEADER = '<ir_version: 9, opset_import: ["" : 18, "local" : 1]>'


def scatter_model(element="float", reduction="add"):
    attribute = f'<reduction = "{reduction}">' if reduction else ""
    return onnx.parser.parse_model(f"""{HEADER}
        scatter ({element}[R, C] data, int64[N, 1] indices, {element}[N, C] updates)
            => ({element}[R, C] result) {{
          result = ScatterND {attribute} (data, indices, updates)
        }}""")


def inputs(dtype="float32", rows=50, entries=200):
    random = np.random.default_rng(0)
    return {
        "data": random.uniform(0, 3, (rows, 24)).astype(dtype),
        "indices": random.integers(-rows, rows, (entries, 1)),
        "updates": random.uniform(0, 3, (entries, 24)).astype(dtype),
    }


def expected(reduction, data, indices, updates):
    result = data.copy()
    if reduction in UFUNCS:
        UFUNCS[reduction].at(result, indices[:, 0], updates)
    else:
        for (row,), update in zip(indices, updates, strict=True):
            result[row] = update
    return result


def domains(model):
    nodes = (node for graph in graphs_in(model.graph) for node in graph.node)
    return [node.domain for node in nodes if node.op_type == "ScatterND"]


@pytest.mark.parametrize("reduction", [None, "none", *UFUNCS])
@pytest.mark.parametrize("element", ["float", "double", "int8", "uint16", "int32", "int64", "bool"])
def test_equals_numpy(element, reduction):
    model = scatter_model(element, reduction)
    assert domains(rewrite(model)) == ["strew"]
    assert domains(model) == [""]
    feed = inputs("float32" if element == "float" else element)
    (result,) = open_session(model, LIBRARY).run(None, feed)
    assert result.tobytes() == expected(reduction, **feed).tobytes()


@pytest.mark.parametrize(("element", "count"), [("float", 1 << 17), ("float16", 4096)])
def test_the_sum_is_strews(element, count):
    """Added one by one in their own type, these would stop at the start value."""
    dtype, start = (np.float32, 2**24) if element == "float" else (np.float16, 2048)
    feed = {
        "data": np.full((1, 1), start, dtype),
        "indices": np.zeros((count, 1), np.int64),
        "updates": np.ones((count, 1), dtype),
    }
    (result,) = open_session(scatter_model(element), LIBRARY).run(None, feed)
    assert result.item() == start + count - (256 if element == "float" else 0)


def test_large_runs_share_a_session_and_its_threads():
    feed = inputs(rows=20_000, entries=100_000)
    session = open_session(scatter_model(), LIBRARY)
    with ThreadPoolExecutor(4) as callers:
        results = callers.map(lambda _: session.run(None, feed)[0].tobytes(), range(8))
    assert set(results) == {expected("add", **feed).tobytes()}


def test_no_updates():
    feed = inputs(entries=0)
    (result,) = open_session(scatter_model(), LIBRARY).run(None, feed)
    assert result.tobytes() == feed["data"].tobytes()


def test_a_bad_index_is_reported():
    feed = inputs()
    feed["indices"][7] = 50
    with pytest.raises(Exception, match=r"indices\[7, 0\] is 50, but axis 0 of data has size 50"):
        open_session(scatter_model(), LIBRARY).run(None, feed)


def test_an_unknown_reduction_is_refused():
    with pytest.raises(Exception, match="reduction must be"):
        open_session(scatter_model(reduction="mean"), LIBRARY)


def test_nodes_in_branches_and_functions_are_rewritten_but_not_those_on_strings():
    model = onnx.parser.parse_model(f"""{HEADER}
        nested (float[R, C] data, int64[N, 1] indices, float[N, C] updates, bool which)
            => (float[R, C] result) {{
          sums = local.Accumulate (data, indices, updates)
          result = If (which) <
            then_branch = yes () => (float[R, C] a) {{
              largest = ScatterND <reduction = "max"> (sums, indices, updates)
              a = Neg (largest)
            }},
            else_branch = no () => (float[R, C] b) {{ b = Identity (sums) }}>
        }}
        <domain: "local", opset_import: ["" : 18]>
        Accumulate (d, i, u) => (r) {{ r = ScatterND <reduction = "add"> (d, i, u) }}""")
    assert domains(rewrite(model)) == ["strew", "strew"]
    assert rewrite(rewrite(model)).opset_import == rewrite(model).opset_import
    feed = inputs()
    (result,) = open_session(model, LIBRARY).run(None, feed | {"which": np.array(True)})
    sums = expected("add", **feed)
    assert result.tobytes() == (-expected("max", **feed | {"data": sums})).tobytes()
    assert domains(rewrite(scatter_model("string", None))) == [""]


def test_the_documented_commands(tmp_path):
    root = Path(__file__).parents[2]
    (commands,) = re.findall(r"```sh\n(cc .*?)```", (root / "docs" / "c.md").read_text(), re.DOTALL)
    (tmp_path / "examples").symlink_to(root / "examples")
    onnx.save(scatter_model(), tmp_path / "model.onnx")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(
        ["sh", "-ec", commands], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True
    )

    with pytest.raises(Exception, match="strew:ScatterND"):
        onnxruntime.InferenceSession(tmp_path / "rewritten.onnx")
    model = onnx.load(tmp_path / "rewritten.onnx")
    feed = inputs()
    (result,) = open_session(model, str(tmp_path / "libstrew_onnxruntime.so")).run(None, feed)
    assert result.tobytes() == expected("add", **feed).tobytes()
