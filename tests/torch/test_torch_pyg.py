"""patch_pyg."""

import importlib.util
import sys

import pytest
import torch

import strew.torch as st
from bench.training.pyg import import_pyg
from torch_cases import T, assert_equal, result_and_gradients

if importlib.util.find_spec("torch_geometric") is None:
    pytest.skip("needs PyTorch Geometric", allow_module_level=True)
pyg = import_pyg()

EDGES = torch.randint(12, (2, 60), generator=torch.Generator().manual_seed(0))
INDEX, PTR = T([0, 0, 2, 2, 2, 3]), T([0, 2, 2, 5, 6])
LAYERS = {
    "gcn": lambda: pyg.nn.GCNConv(4, 3),
    "mean": lambda: pyg.nn.SAGEConv(4, 3),
    "max": lambda: pyg.nn.GraphConv(4, 3, aggr="max"),
    "gat": lambda: pyg.nn.GATConv(4, 3, heads=2),
    "gin": lambda: pyg.nn.GINConv(torch.nn.Linear(4, 3)),
    "several": lambda: pyg.nn.SAGEConv(4, 3, aggr=["std", "softmax", "mul"]),
}


@pytest.fixture(autouse=True)
def _unpatched_afterwards():
    yield
    st.unpatch_pyg()


def graph_of(result):
    found, todo = set(), [result.grad_fn]
    while todo:
        if (node := todo.pop()) is not None and node not in found:
            found.add(node)
            todo += [parent for parent, _ in node.next_functions]
    return found


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("wrap", [lambda edges: edges, lambda edges: pyg.EdgeIndex(edges)])
def test_a_layer_made_before_the_patch_gives_the_same_through_strew(name, wrap):
    layer, edges = LAYERS[name]().double(), wrap(EDGES.unique(dim=1).contiguous())
    values = [torch.randn(12, 4, dtype=torch.float64, requires_grad=True), *layer.parameters()]
    expected = result_and_gradients(lambda x, *_: layer(x, edges), values)
    st.patch_pyg()
    ours = result_and_gradients(lambda x, *_: layer(x, edges), values)
    torch.testing.assert_close(ours, expected)
    nodes = {node.name() for node in graph_of(layer(values[0], edges))}
    assert "EagerBackward" in nodes
    assert not [node for node in nodes if "Scatter" in node]


@pytest.mark.parametrize("name", ["gcn", "mean", "max", "gat", "gin"])
def test_common_layers_are_one_operator_unless_a_hook_looks(name):
    st.patch_pyg()
    layer, x = LAYERS[name](), torch.randn(12, 4, requires_grad=True)
    seen = []

    def operators():
        return {node.call[0].name for node in graph_of(layer(x, EDGES)) if hasattr(node, "call")}

    fused = result_and_gradients(lambda x: layer(x, EDGES), [x])
    assert any(operator.startswith("sparse") for operator in operators())
    layer.register_message_forward_hook(lambda layer, inputs, output: seen.append(type(output)))
    assert not any(operator.startswith("sparse") for operator in operators())
    assert seen == [torch.Tensor]
    separate = result_and_gradients(lambda x: layer(x, EDGES), [x])
    assert_equal(fused[0], separate[0])
    torch.testing.assert_close(fused, separate)


@pytest.mark.parametrize("aggr", ["add", "mean", "max"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_edge_weights(aggr, dtype):
    layer, edges = pyg.nn.GraphConv(4, 3, aggr=aggr), EDGES.unique(dim=1)
    values = torch.randn(12, 4), torch.rand(edges.shape[1]).to(dtype)
    values = [value.requires_grad_() for value in values]
    expected = result_and_gradients(lambda x, weights: layer(x, edges, weights), values)
    st.patch_pyg()
    ours = result_and_gradients(lambda x, weights: layer(x, edges, weights), values)
    torch.testing.assert_close(ours, expected)


def test_modules_that_import_by_name_before_or_after(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("early_user", "late_user"):
        (tmp_path / f"{name}.py").write_text("from torch_geometric.utils import scatter as fold")
    original, early = pyg.utils.scatter, importlib.import_module("early_user")
    st.patch_pyg()
    st.patch_pyg()
    late = importlib.import_module("late_user")
    assert early.fold is late.fold is pyg.utils.scatter is not original
    ours = [m for name, m in sys.modules.items() if name.startswith("torch_geometric")]
    assert not [module for module in ours if any(v is original for v in vars(module).values())]
    st.unpatch_pyg()
    assert early.fold is late.fold is pyg.utils.scatter is original


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32])
def test_helpers_give_the_same(dtype):
    src = (torch.randn(2, 6, 3) * 9).to(dtype)
    calls = [
        lambda reduce=reduce: pyg.utils.scatter(src, INDEX, -2, reduce=reduce)
        for reduce in ("sum", "add", "mean", "mul", "min", "amax", "any")
    ]
    if dtype.is_floating_point:
        calls += [lambda r=r: pyg.utils.segment(src[0], PTR, r) for r in ("sum", "mean", "max")]
        calls += [
            lambda: pyg.utils.softmax(src, INDEX, dim=1),
            lambda: pyg.utils.softmax(src[0], ptr=PTR),
        ]
    expected = [call() for call in calls]
    st.patch_pyg()
    torch.testing.assert_close([call() for call in calls], expected)


def test_pygs_errors_stay():
    st.patch_pyg()
    with pytest.raises(IndexError, match="edge_index"):
        LAYERS["mean"]()(torch.ones(3, 4), EDGES)
    with pytest.raises(ValueError, match="invalid `reduce`"):
        pyg.utils.scatter(torch.ones(6), INDEX, reduce="median")
    with pytest.raises(ValueError, match="dim_size"):
        pyg.nn.SumAggregation()(torch.ones(6, 1), INDEX, dim_size=2)


def test_a_patched_layer_compiles():
    st.patch_pyg()
    layer, x = LAYERS["mean"](), torch.randn(12, 4)
    assert_equal(
        torch.compile(layer, fullgraph=True, backend="aot_eager")(x, EDGES), layer(x, EDGES)
    )


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="no TorchScript")
def test_a_patched_layer_can_be_scripted():
    st.patch_pyg()
    layer, x = LAYERS["gcn"](), torch.randn(12, 4)
    assert_equal(torch.jit.script(layer)(x, EDGES), layer(x, EDGES))
    for helper, index in ((pyg.utils.softmax, INDEX), (pyg.utils.segment, PTR)):
        assert_equal(torch.jit.script(helper)(x[:6], index), helper(x[:6], index))
