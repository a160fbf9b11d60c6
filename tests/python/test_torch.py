import gc
import sys

import numpy as np
import pytest

import strew
from support import DTYPES, assert_same_bits, output_of, random_values

torch = pytest.importorskip("torch")
make_fx = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx


class Subclass(torch.Tensor):
    """Takes the general path, through strew._libraries."""


@pytest.fixture(params=["plain", "subclass"])
def tensor(request):
    def make(values, **options):
        plain = torch.tensor(values, **options)
        return plain if request.param == "plain" else plain.as_subclass(Subclass)

    return make


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("kind", [torch.Tensor, Subclass])
def test_every_dtype_gives_a_tensor_with_numpys_bits(dtype, kind):
    def as_tensor(array):
        raw = torch.from_numpy(array.view(np.uint8))
        return raw.view(getattr(torch, array.dtype.name)).as_subclass(kind)

    rng = np.random.default_rng(0)
    data, indices = random_values(rng, (5, 4), dtype), rng.integers(4, size=(9, 1))
    updates = random_values(rng, (9, 5), dtype)
    result = strew.scatter_nd_add(as_tensor(data).T, as_tensor(indices), as_tensor(updates))
    assert result.dtype == getattr(torch, dtype.name)
    bits = result.view(torch.uint8).numpy().view(dtype)
    assert_same_bits(bits, strew.scatter_nd_add(data.T, indices, updates))


def test_the_result_has_the_type_of_data(tensor):
    assert isinstance(strew.gather_nd(tensor([1, 2]), np.array([[0]])), torch.Tensor)
    assert isinstance(strew.scatter_nd([[0]], tensor([1.0]), torch.Size([2])), torch.Tensor)
    assert isinstance(strew.gather_nd(np.array([1, 2]), tensor([[0]])), np.ndarray)


def test_scalar_and_empty_results(tensor):
    assert strew.gather_nd(tensor([1, 2]), [1]).tolist() == 2
    assert strew.sparse_segment_sum(tensor([[1.0, 2.0]]), [], []).shape == (0, 2)
    no_indices = tensor([], dtype=torch.int32)
    assert strew.sparse_segment_sum(tensor([]), no_indices, [], 1).tolist() == [0]


def test_a_result_outlives_its_inputs(tensor):
    view = strew.scatter_nd_add(tensor([1.0] * 1000), [[0]], 1)[:2]
    gc.collect()
    strew.scatter_nd_add(tensor([7.0] * 1000), [[0]], 1)
    assert view.tolist() == [2, 1]


def test_in_place_shares_memory(tensor):
    base = tensor([0.0] * 6, dtype=torch.bfloat16)
    view = base[1::2]
    assert strew.scatter_nd_add(view, [[2]], 1.5, out=view) is view
    assert base.tolist() == [0, 0, 0, 0, 0, 1.5]


@pytest.mark.parametrize("data", [None, np.ones(2, np.float32), torch.ones(2)])
def test_autograd_sees_a_write_to_out(tensor, data):
    saved = tensor([1.0, 2.0])
    loss = (torch.ones(2, requires_grad=True) * saved).sum()
    strew.scatter_nd_add(saved if data is None else data, [[0]], 1, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_failing_and_explaining_leave_the_version(tensor):
    data = tensor([1.0, 2.0])
    version = data._version
    strew.explain(strew.scatter_nd_add, data, [[0]], 1, out=data)
    with pytest.raises(IndexError):
        strew.scatter_nd_add(data, [[2]], 1, out=data)
    assert data._version == version


def test_inference_mode():
    with torch.inference_mode():
        data = torch.zeros(2)
        assert strew.scatter_nd_add(data, [[0]], 1, out=data).tolist() == [1, 0]


@pytest.fixture
def handed_on(monkeypatch):
    """Puts a stand-in in the place of strew.torch, whose functions return how they were called."""

    class FrontEnd:
        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)
            return lambda *args, **kwargs: calls.append((name, args, kwargs)) or torch.zeros(())

    calls = []
    monkeypatch.setitem(sys.modules, "strew.torch", FrontEnd())
    return calls


@pytest.mark.parametrize("argument", ["data", "updates", "out"])
def test_a_gradient_is_never_silently_lost(argument, tensor, handed_on):
    arguments = {"data": np.ones(2, "f4"), "indices": [[0], [1]], "updates": torch.ones(2)}
    arguments[argument] = tensor([1.0, 1.0], requires_grad=True)
    strew.scatter_nd_add(**arguments)
    assert handed_on == [("scatter_nd_add", (), arguments)]
    assert arguments[argument].tolist() == [1, 1]


def test_a_gradient_passes_through_a_plain_operator():
    table, weights = (
        torch.tensor([[1.0], [2.0]], requires_grad=True),
        torch.ones(3, requires_grad=True),
    )
    strew.sparse_segment_sum(
        table, [1, 1, 0], strew.Groups([0, 1, 1]), weights=weights
    ).sum().backward()
    assert (table.grad.tolist(), weights.grad.tolist()) == ([[1], [2]], [2, 2, 1])
    batched = torch.func.vmap(lambda ids: strew.segment_sum(torch.tensor([1, 2]), ids, 2))
    assert batched(torch.tensor([[0, 0], [1, 0]])).tolist() == [[3, 0], [2, 1]]


def test_weights_and_second_tables_are_handed_on_too(handed_on):
    table, followed = torch.ones(2, 1), torch.nn.Parameter(torch.ones(2, 1))
    strew.sparse_segment_sum(table, [0, 1], [0, 0], weights=followed)
    strew.gather_dot(table, [0], followed, [0])
    assert handed_on == [
        ("sparse_segment_sum", (table, [0, 1], [0, 0]), {"weights": followed}),
        ("gather_dot", (table, [0], followed, [0]), {}),
    ]


def with_fake_tensors(function, data):
    with torch._subclasses.FakeTensorMode() as mode:
        fake = mode.from_tensor(data)
    return function(fake)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", [torch.float32, torch.int32], ids=str)
@pytest.mark.parametrize(
    "transform",
    [
        lambda f, x: torch.func.vmap(f)(x[None]),
        lambda f, x: torch.func.functionalize(f)(x),
        pytest.param(
            lambda f, x: torch.jit.trace(f, x, check_trace=False),
            marks=pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="no torch.jit.trace"),
        ),
        lambda f, x: torch.fx.symbolic_trace(f),
        lambda f, x: make_fx(f)(x),
        with_fake_tensors,
    ],
    ids=["vmap", "functionalize", "jit.trace", "symbolic_trace", "make_fx", "fake"],
)
def test_a_traced_or_wrapped_tensor_is_handed_on(transform, dtype, handed_on):
    transform(lambda data: strew.gather(data, [0]), torch.ones(2, dtype=dtype))
    assert [name for name, *_ in handed_on] == ["gather"]


def test_what_no_gradient_passes_through_is_not_handed_on(tensor, handed_on):
    table = tensor([1.0, 2.0], requires_grad=True)
    assert strew.explain(strew.gather, table, [0]).entries == 1
    assert strew._core.direct.gather(table, [1]).tolist() == [2]
    version = table._version
    with torch.no_grad():
        assert strew.scatter_nd_sub(table, [[0]], 0.5, out=table) is table
    assert (table.tolist(), table._version) == ([0.5, 2], version + 1)
    assert handed_on == []


def test_groups_need_real_ids():
    with pytest.raises(TypeError, match=r"^Groups: ids is a fake or wrapped tensor"):
        with_fake_tensors(strew.Groups, torch.arange(2))


@pytest.mark.parametrize("in_place", [False, True])
def test_positions_are_a_tensor(tensor, in_place):
    data = tensor([1.0, 5.0])
    values, positions = strew.scatter_nd_max(
        data, [[0], [0]], [2, 3], out=data if in_place else None, return_arg=True
    )
    assert (values is data) == in_place
    assert (values.tolist(), positions.tolist(), positions.dtype) == ([3, 5], [1, -1], torch.int64)


def test_a_fill_that_requires_grad_is_refused():
    with pytest.raises(ValueError, match=r"^gather_nd: fill requires grad"):
        strew.gather_nd(
            torch.ones(2), [[5]], bounds="drop", fill=torch.ones((), requires_grad=True)
        )


def test_a_tensor_is_read_without_a_copy(tensor):
    # No memory could hold a copy.
    table = tensor([1.0, 2.0]).expand(2**50, 2)
    assert strew.gather_nd(table, [[2**50 - 1]]).tolist() == [[1, 2]]


def test_pytorchs_flush_to_zero_changes_no_bit():
    tiny = np.full((70_000, 1), 1e-45, np.float32)
    indices = np.arange(70_000)[:, None] % 2

    def results():
        return strew.scatter_nd(indices, tiny, (2, 1)), strew.scatter_nd_add(tiny, [[0]], 1e-45)

    expected = results()
    assert expected[0].view(np.uint32).tolist() == [[35_000], [35_000]]
    assert torch.set_flush_denormal(True)
    try:
        flushed = results()
        still_flushing = tiny[0] * np.float32(2) == 0
    finally:
        torch.set_flush_denormal(False)
    assert still_flushing
    for result, reference in zip(flushed, expected, strict=True):
        assert_same_bits(result, reference)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_a_tangent_is_never_silently_lost(handed_on):
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(torch.ones(2), torch.ones(2))
        strew.gather_nd(dual, [[0]])
        assert strew.gather_nd(torch.ones(2), [[0]]).tolist() == [1]
    assert handed_on == [("gather_nd", (dual, [[0]]), {})]


@pytest.mark.parametrize("entries", [1, 70_000])
def test_lazy_views_give_the_values_that_they_show(tensor, entries):
    conjugate = tensor([1 + 2j, 3 - 4j]).conj()
    negative = conjugate.imag
    assert conjugate.is_conj()
    assert negative.is_neg()
    indices = torch.ones((entries, 1), dtype=torch.int64)
    assert (strew.gather_nd(conjugate, indices) == 3 + 4j).all()
    assert (strew.gather_nd(negative, indices) == 4).all()

    assert strew.scatter_nd_add(negative, indices, 1, out=negative) is negative
    strew.scatter_nd_add(conjugate, [[0]], 1j, out=conjugate)
    assert conjugate.tolist() == [1 - 1j, 3 + (4 + entries) * 1j]
    with pytest.raises(ValueError, match="use_locking"):
        strew.scatter_nd_add(negative, [[0]], 1, out=negative, use_locking=True)


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: torch.ones(2).to_sparse(), TypeError),
        (lambda: torch.ones(2).to(torch.float8_e5m2), TypeError),
        (lambda: torch.ones(2, device="meta"), ValueError),
    ],
    ids=["sparse", "float8", "meta"],
)
def test_tensors_that_cannot_be_read(make, error):
    with pytest.raises(error, match=r"^gather_nd: data"):
        strew.gather_nd(make(), [[0]])


def test_an_expanded_out_is_refused():
    out = torch.zeros(1).expand(3)
    with pytest.raises(ValueError, match="overlap"):
        strew.scatter_nd_add(out, [[0]], 1, out=out)
    assert not out.any()


def test_bfloat16_needs_no_ml_dtypes():
    script = """
import sys; sys.modules["ml_dtypes"] = None
import strew, torch
print(strew.scatter_nd_add(torch.ones(2, dtype=torch.bfloat16), [[1]], [0.5]).tolist())
"""
    assert output_of(script) == "[1.0, 1.5]"
