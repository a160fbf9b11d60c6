"""The registered operators, torch.compile and torch.export."""

import gc
import io

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import strew
import strew.torch as st
from strew.torch._operators import OPERATORS
from torch_cases import CASES, FULL, IDS, ROWS, T, assert_equal, each_case, result_and_gradients


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


def compiled(function, **options):
    return torch.compile(function, **{"fullgraph": True, "backend": "aot_eager"} | options)


class Calls(TorchDispatchMode):
    """Notes the first call of each of strew's registered operators."""

    def __init__(self):
        super().__init__()
        self.found = {}

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace == "strew":
            self.found.setdefault(operator, args)
        return operator(*args, **(kwargs or {}))


@pytest.fixture(scope="module")
def samples():
    with Calls() as calls:
        for case in CASES:
            case(*case.values(requires_grad=False))
            case(*case.values())
    return calls.found


@pytest.mark.parametrize("op", OPERATORS, ids=lambda op: op.name)
def test_opcheck(op, samples):
    args = [
        a.detach().requires_grad_(a.is_floating_point()) if isinstance(a, torch.Tensor) else a
        for a in samples[op.registered]
    ]
    tests = ["test_schema", "test_autograd_registration", "test_faketensor"]
    if FULL or OPERATORS.index(op) % 8 == 0:
        tests.append("test_aot_dispatch_dynamic")
    outcome = torch.library.opcheck(op.registered, tuple(args), test_utils=tests)
    assert set(outcome.values()) == {"SUCCESS"}


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int16])
@pytest.mark.parametrize("reduce", ["sum", "mean", "prod", "max"])
def test_traced_integer_results_have_the_real_dtype(reduce, dtype):
    operator, data = getattr(st, f"segment_{reduce}"), torch.ones(6, dtype=dtype)
    assert operator(data.to("meta"), IDS.to("meta"), 4).dtype == operator(data, IDS, 4).dtype


@each_case(12)
def test_compile(case):
    values = case.values()
    function = compiled(lambda *arrays: case.call(st, *arrays), dynamic=True)
    ours = result_and_gradients(lambda *v: function(*v, *case.indices), values)
    assert_equal(ours, result_and_gradients(case, values))


def attention(table, sources, targets):
    shares = st.segment_softmax(
        st.gather_dot(table, sources, table, targets), targets, table.shape[0]
    )
    mixed = st.sparse_segment_sum(table, sources, targets, table.shape[0], weights=shares)
    return st.sparse_segment_max(mixed, sources, targets, table.shape[0])


def graph(nodes, edges, grouped=False):
    ends = [torch.randint(nodes, (edges,)) for _ in range(2)]
    table = torch.randn(nodes, 3, requires_grad=True)
    return table, *(strew.Groups(end, nodes) if grouped else end for end in ends)


def assert_same_as_eager(function, eager, table, *indices):
    ours = result_and_gradients(lambda table: function(table, *indices), [table])
    assert_equal(ours, result_and_gradients(lambda table: eager(table, *indices), [table]))


@pytest.mark.parametrize("grouped", [False, True])
def test_one_compilation_serves_all_sizes(grouped):
    function = compiled(attention, dynamic=True)
    assert_same_as_eager(function, attention, *graph(7, 20, grouped))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_same_as_eager(function, attention, *graph(11, 50, grouped))


def test_inductor_gives_the_same_bits_and_never_sorts_groups_again(monkeypatch):
    def layer(table, sources, targets):
        return st.sparse_segment_mean(table * 2, sources, targets)

    inputs = graph(7, 20, grouped=True)
    monkeypatch.setattr(strew.Groups, "_of", None)
    assert_same_as_eager(compiled(layer, backend="inductor"), layer, *inputs)


@torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True)  # Needed in PyTorch 2.8.
def test_the_number_of_segments_may_depend_on_the_ids():
    def function(data, ids):
        return st.segment_mean(data * st.segment_softmax(data, ids), ids)

    assert_same_as_eager(compiled(function), function, torch.randn(6, 2, requires_grad=True), IDS)


def test_compiled_in_place_calls_lists_and_autocast():
    def function(table, updates):
        with torch.autocast("cpu", torch.bfloat16):
            st.scatter_nd_add(table, [[2], [2]], updates, out=table)
        return st.scatter_nd_mul(table, [[0]], 3)

    table = torch.ones(3)
    assert compiled(function)(table, T([1, 2], dtype=torch.bfloat16)).tolist() == [3, 1, 4]
    assert table.tolist() == [1, 1, 4]


def test_compiled_calls_raise_plain_strews_error():
    function = compiled(lambda data, ids: st.segment_sum(data, ids, 3))
    with pytest.raises(IndexError, match=r"segment_sum: segment_ids\[3\] is 3"):
        function(torch.ones(6), IDS)


def test_compiled_gradients_per_sample():
    function = torch.func.vmap(torch.func.grad(lambda x: st.segment_prod(x, IDS, 4).sum()))
    batch = torch.randn(2, 6)
    assert_equal(compiled(function)(batch), function(batch))


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args):
        return self.function(*args)


@each_case(12)
def test_export(case):
    values = case.values()
    program = torch.export.export(Module(case), case.values(seed=1)).module()
    assert_equal(result_and_gradients(program, values), result_and_gradients(case, values))


@pytest.mark.parametrize("strict", [False, True])
def test_export_with_dynamic_shapes(strict):
    nodes, edges = torch.export.dims("nodes", "edges")
    shapes = {"args": ({0: nodes}, {0: edges}, {0: edges})}
    program = torch.export.export(
        Module(attention), graph(7, 20), dynamic_shapes=shapes, strict=strict
    )
    assert_same_as_eager(program.module(), attention, *graph(11, 50))


def test_a_saved_program_outlives_its_groups():
    module, table = Module(None), torch.randn(5, 2, requires_grad=True)
    module.function = lambda x, groups=strew.Groups(IDS): st.sparse_segment_mean(x, ROWS, groups)  # noqa: B008
    file = io.BytesIO()
    torch.export.save(torch.export.export(module, (table,)), file)
    del module
    gc.collect()
    file.seek(0)
    loaded = torch.export.load(file).module()
    assert_same_as_eager(loaded, lambda x: st.sparse_segment_mean(x, ROWS, IDS), table)


def test_symbolic_tracing():
    traced = torch.fx.symbolic_trace(lambda data, ids: st.segment_max(data, ids, 4))
    assert_same_as_eager(traced, st.segment_max, torch.randn(6, requires_grad=True), IDS)


@pytest.mark.filterwarnings("error:.*strew._core.direct")
def test_a_graph_break_at_an_operator_keeps_the_gradient():
    def function(data, ids):
        return st.segment_mean(data * 2, ids)

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=False):
        broken = compiled(function, fullgraph=False)
        assert_same_as_eager(broken, function, torch.randn(6, requires_grad=True), IDS)
