"""strew.torch.scatter, against loops over the elements."""

import itertools
import math
import sys

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

from strew.torch import scatter as ts
from torch_cases import T, assert_equal, result_and_gradients

FOLDS = {
    "sum": sum,
    "mul": math.prod,
    "mean": lambda group: sum(group) / max(len(group), 1),
    "max": lambda group: max(group, default=0),
    "min": lambda group: min(group, default=0),
}
SHAPE = (2, 5, 3)
INDEX_SHAPES = [(5,), (1, 5), (2, 5), (1, 5, 3), (2, 5, 3), (2, 1, 3), (1,)]
needs_script = pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="no TorchScript")


def groups_of(src, index, size):
    """For each element of the result along axis 1, the positions and values that go to it."""
    index = (index.view(1, -1, 1) if index.dim() == 1 else index.view(*index.shape[:2], -1)).expand(
        SHAPE
    )
    return [
        [(i, src[b, i, c].item()) for i in range(SHAPE[1]) if index[b, i, c] == s]
        for b, s, c in itertools.product(range(SHAPE[0]), range(size), range(SHAPE[2]))
    ]


def table_of(elements, dtype=torch.float64):
    return T(list(elements), dtype=dtype).view(SHAPE[0], -1, SHAPE[2])


@pytest.mark.parametrize("reduce", FOLDS)
@pytest.mark.parametrize("index_shape", INDEX_SHAPES)
def test_broadcasting(reduce, index_shape):
    src, index = torch.randint(-3, 4, SHAPE).double(), torch.randint(3, index_shape)
    groups = groups_of(src, index, 4)
    expected = table_of(FOLDS[reduce]([value for _, value in group]) for group in groups)
    assert_equal(ts.scatter(src, index, -2, dim_size=4, reduce=reduce), expected)
    assert_equal(ts.scatter(src, index, 1, reduce=reduce), expected[:, : index.max() + 1])
    if reduce in ("max", "min"):
        winners = (FOLDS[reduce]([v for _, v in group]) for group in groups)
        args = [
            next((i for i, value in group if value == winner), 5)
            for group, winner in zip(groups, winners, strict=True)
        ]
        ours = getattr(ts, f"scatter_{reduce}")(src, index, 1, dim_size=4)
        assert_equal(ours, (expected, table_of(args, torch.int64)))


@pytest.mark.parametrize("reduce", ["sum", "mean", "max", "min"])
@pytest.mark.parametrize("indptr", [[[0, 2, 2, 5]], [[1, 2, 2, 4]], [[0, 0, 3, 5], [1, 4, 4, 4]]])
def test_offsets(reduce, indptr):
    src, indptr = torch.randn(SHAPE, dtype=torch.float64), T(indptr)
    ids = T([[sum(o <= i for o in row) - 1 for i in range(5)] for row in indptr.tolist()])
    groups = groups_of(src, ids, 3)
    expected = table_of(FOLDS[reduce]([value for _, value in group]) for group in groups)
    torch.testing.assert_close(ts.segment_csr(src, indptr, reduce=reduce), expected)
    out = torch.full_like(expected, 9)
    assert ts.segment_csr(src, indptr, out, reduce) is out
    torch.testing.assert_close(out, expected)


def test_gathers():
    src = T([[1, 2, 3], [4, 5, 6]])
    assert ts.gather_coo(src, T([[0, 0, 2]])).tolist() == [[1, 1, 3], [4, 4, 6]]
    assert ts.gather_coo(src, T([1, 1])).tolist() == [[4, 5, 6]] * 2
    indptr = T([[0, 2, 2, 3], [1, 1, 2, 3]])
    assert ts.gather_csr(src, indptr).tolist() == [[1, 1, 3], [0, 5, 6]]
    out = torch.full((2, 4), 9)
    assert ts.gather_csr(src, indptr, out).tolist() == [[1, 1, 3, 9], [9, 5, 6, 9]]


def test_out_is_folded_into():
    src, index = T([-7.0, 2, 5]), T([0, 0, 2])
    expected = {"sum": [-3, 2, 7], "mul": [-28, 2, 10], "mean": [-1.5, 2, 7], "min": [-7, 2, 2]}
    for reduce, values in expected.items():
        out = torch.full((3,), 2.0)
        assert ts.scatter(src, index, 0, out, 9, reduce) is out
        assert out.tolist() == values
    assert ts.scatter_max(src, index, out=torch.full((3,), 2.0))[1].tolist() == [3, 3, 2]


def test_integers_keep_their_type_and_means_round_as_in_torch_scatter():
    src, index = T([-7, 2, 127, 127], dtype=torch.int8), T([0, 0, 2, 2])
    assert_equal(ts.scatter_sum(src, index), T([-5, 0, -2], dtype=torch.int8))
    assert_equal(ts.scatter_mean(src, index), T([-3, 0, 127], dtype=torch.int8))
    assert ts.segment_mean_coo(src, index).tolist() == [-2, 0, 127]
    assert ts.segment_mean_csr(src, T([0, 2, 2, 4])).tolist() == [-2, 0, 127]


@pytest.mark.parametrize("index_shape", [(5,), (2, 5, 3)])
def test_composites(index_shape):
    src, index = torch.randn(SHAPE, dtype=torch.float64), torch.randint(3, index_shape)
    groups = [T([value for _, value in g], dtype=src.dtype) for g in groups_of(src, index, 4)]
    sums = table_of(group.logsumexp(0) if len(group) else 0 for group in groups)
    torch.testing.assert_close(ts.scatter_logsumexp(src, index, 1, dim_size=4), sums)
    logs = src - sums.gather(1, ts.utils.broadcast(index, src, 1))
    torch.testing.assert_close(ts.scatter_log_softmax(src, index, 1), logs)
    torch.testing.assert_close(ts.scatter_softmax(src, index, 1), logs.exp())
    for unbiased in (False, True):
        stds = table_of(group.std(unbiased) if len(group) > 1 else 0 for group in groups)
        torch.testing.assert_close(ts.scatter_std(src, index, 1, None, 4, unbiased), stds)
    out = ts.scatter_logsumexp(src, index, 1, torch.ones_like(sums))
    torch.testing.assert_close(out, table_of(math.log(g.exp().sum() + math.e) for g in groups))


def test_nan_and_infinity_are_kept():
    src, index = T([math.nan, -math.inf]), T([1, 2])
    assert_equal(ts.scatter_max(src, index), (T([0, math.nan, -math.inf]), T([2, 0, 1])))
    assert_equal(ts.scatter_logsumexp(src, index), T([0, math.nan, -math.inf]))
    assert_equal(ts.scatter_log_softmax(src, index), src)


INDEX, INDPTR = T([[0, 0, 2, 2, 2], [1, 1, 1, 2, 2]]), T([[0, 2, 2, 5], [0, 0, 3, 5]])
CALLS = {
    name: (getattr(ts, name), (INDPTR,) if "csr" in name else (INDEX,))
    for name in ts.__all__
    if name.startswith(("scatter", "segment", "gather"))
}


def values_of(function, name):
    def run(src):
        result = function(src[:, :3] if "gather" in name else src, *CALLS[name][1])
        return result[0] if isinstance(result, tuple) else result

    return run


@pytest.mark.parametrize("name", CALLS)
def test_first_and_second_derivatives(name):
    src = torch.randn(2, 5, dtype=torch.float64, requires_grad=True)
    assert gradcheck(values_of(CALLS[name][0], name), [src], fast_mode=True)
    assert gradgradcheck(values_of(CALLS[name][0], name), [src], fast_mode=True)


@pytest.mark.parametrize("reduce", FOLDS)
def test_gradients_through_out(reduce):
    values = [torch.randn(2, n, dtype=torch.float64, requires_grad=True) for n in (5, 3)]
    assert gradcheck(lambda src, out: ts.scatter(src, INDEX, 1, out * 1, None, reduce), values)


@needs_script
@pytest.mark.parametrize("name", CALLS)
def test_script(name):
    function, src = CALLS[name][0], torch.randn(2, 5, requires_grad=True)
    ours = result_and_gradients(values_of(torch.jit.script(function), name), [src])
    assert_equal(ours, result_and_gradients(values_of(function, name), [src]))


def add_twice(src: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    out = torch.zeros(2)
    ts.scatter_add(src, index, out=out)
    ts.scatter_add(src, index, out=out)
    return out


@needs_script
def test_script_keeps_writes_to_out():
    function = torch.jit.script(add_twice)
    for _ in range(3):  # The optimised graph takes over after two runs.
        assert function(T([1.0, 2]), T([1, 1])).tolist() == [0, 6]


def test_compile():
    def function(src):
        shares = ts.scatter_softmax(src, INDEX[0], dim_size=3)
        return ts.scatter_max(shares, INDEX, dim_size=3)[0] + ts.segment_csr(src, INDPTR)

    src = torch.randn(2, 5, requires_grad=True)
    ours = result_and_gradients(torch.compile(function, fullgraph=True, backend="aot_eager"), [src])
    assert_equal(ours, result_and_gradients(function, [src]))


def test_bad_input_changes_nothing():
    src, out = torch.ones(2, 5), torch.zeros(2, 2)
    for reduce in FOLDS:
        with pytest.raises(IndexError, match="is 2"):
            ts.scatter(src, INDEX, 1, out, None, reduce)
    with pytest.raises(IndexError, match="is -1"):
        ts.scatter_max(src, INDEX - 1)
    with pytest.raises(ValueError, match=r"indptr\[1, 1\] is 6"):
        ts.segment_csr(src, T([[0, 1, 5], [0, 6, 5]]), out)
    with pytest.raises(ValueError, match="reduce is 'median'"):
        ts.scatter(src, INDEX, reduce="median")
    with pytest.raises(ValueError, match="dim is 2"):
        ts.scatter(src, INDEX, 2)
    assert not out.any()


def test_install():
    ts.install()
    try:
        import torch_scatter
        from torch_scatter.composite.softmax import scatter_softmax
        from torch_scatter.scatter import scatter_max
        from torch_scatter.testing import tensor
        from torch_scatter.utils import broadcast
    finally:
        for name in [name for name in sys.modules if name.startswith("torch_scatter")]:
            del sys.modules[name]
    assert (torch_scatter, scatter_max, scatter_softmax) == (ts, ts.scatter_max, ts.scatter_softmax)
    assert broadcast(tensor([1.5, 2], torch.int64, "cpu"), INDEX, 0).tolist() == [[1] * 5, [2] * 5]
