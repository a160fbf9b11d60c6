"""The operators are C functions, but behave as Python ones do."""

import ast
import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest

import strew

SCATTER = "(data, indices, updates, *, out=None, bounds='raise', use_locking=False"
SEGMENT = "(data, segment_ids, num_segments=None, *, axis=0, out=None, bounds='raise'"
SPARSE = "(data, indices, segment_ids, num_segments=None, *, "
EXTREME = ", fill=0, return_arg=False)"
GATHER = "(data, indices, *, axis=0, out=None, bounds='raise', fill=0)"
SIGNATURES = {
    "scatter_nd": "(indices, updates, shape, *, bounds='raise')",
    "gather_nd": "(data, indices, *, batch_dims=0, out=None, bounds='raise', fill=0)",
    "gather": GATHER,
    "gather_elements": GATHER,
    "gather_dot": "(a, a_indices, b, b_indices, *, bounds='raise')",
    "scatter_elements": "(data, indices, updates, *, axis=0, reduce='update', out=None, "
    "bounds='raise', return_arg=False)",
    **{f"scatter_nd_{name}": SCATTER + ")" for name in ("add", "sub", "mul", "update")},
    **{f"scatter_nd_{name}": SCATTER + ", return_arg=False)" for name in ("max", "min")},
    **{
        f"segment_{name}": SEGMENT + ")" for name in ("sum", "mean", "prod", "softmax", "logsumexp")
    },
    **{f"segment_{name}": SEGMENT + EXTREME for name in ("max", "min")},
    **{
        f"sparse_segment_{name}": SPARSE + "weights=None, out=None, bounds='raise')"
        for name in ("sum", "mean", "sqrtn")
    },
    **{
        f"sparse_segment_{name}": SPARSE + "out=None, bounds='raise'" + EXTREME
        for name in ("max", "min")
    },
}


def test_every_operator_is_listed():
    assert {name for name in dir(strew._core.direct) if name[0] != "_"} == set(SIGNATURES)
    assert set(SIGNATURES) < set(strew.__all__)


@pytest.mark.parametrize("name", SIGNATURES)
def test_signature_and_docstring(name):
    function = getattr(strew, name)
    signature = inspect.signature(function)
    assert str(signature) == SIGNATURES[name]
    assert all(f"    {parameter}: " in function.__doc__ for parameter in signature.parameters)
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("name", SIGNATURES)
def test_stubs_have_the_same_parameters(name):
    package = Path(strew.__file__).parent
    assert (package / "py.typed").exists()
    stub = ast.parse((package / "_core.pyi").read_text()).body
    overloads = [node for node in stub if getattr(node, "name", None) == name]
    for node in stub:
        if isinstance(node, ast.AnnAssign) and node.target.id == name:
            (protocol,) = [
                other for other in stub if getattr(other, "name", "") == node.annotation.id
            ]
            overloads = [method for method in protocol.body if isinstance(method, ast.FunctionDef)]
    assert overloads
    for overload in overloads:
        names = [argument.arg for argument in overload.args.args + overload.args.kwonlyargs]
        expected = list(inspect.signature(getattr(strew, name)).parameters)
        assert names in (expected, ["self", *expected])


def test_keywords_in_any_order_and_built_at_run_time():
    keywords = {"".join(["up", "dates"]): [5], "indices": [[1]], "data": np.zeros(2)}
    assert strew.scatter_nd_add(**keywords).tolist() == [0, 5]


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((1, 2), {}, "missing required argument 'updates'"),
        ((1, 2, 3, 4), {}, "takes at most 3 positional arguments, but 4 were given"),
        ((1, 2, 3), {"data": 1}, "got multiple values for argument 'data'"),
        ((1, 2, 3), {"axis": 0}, "got an unexpected keyword argument 'axis'"),
    ],
)
def test_wrong_arguments(args, kwargs, message):
    with pytest.raises(TypeError, match=rf"^scatter_nd_add\(\) {message}$"):
        strew.scatter_nd_add(*args, **kwargs)
