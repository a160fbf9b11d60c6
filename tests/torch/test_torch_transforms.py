"""Forward mode and torch.func."""

import pytest
import torch
from torch.autograd import forward_ad
from torch.func import grad, hessian, jvp, vjp, vmap

import strew.torch as st
from torch_cases import T, assert_equal, each_case, result_and_gradients


def constants(case, seed, batch=()):
    return case.values(seed=seed, batch=batch, requires_grad=False)


def difference(function, values, tangents, step=1e-6):
    ahead, behind = (
        function(*(value + sign * step * t for value, t in zip(values, tangents, strict=True)))
        for sign in (1, -1)
    )
    return (ahead - behind) / (2 * step)


@each_case()
def test_vjp_gives_the_eager_bits(case):
    expected = result_and_gradients(case, case.values())
    result, pull_back = vjp(case, *constants(case, 0))
    upstream = torch.linspace(-1, 2, result.numel()).to(result).view(result.shape)
    assert_equal((result, *pull_back(upstream)), expected)


@each_case()
def test_jvp(case):
    values, tangents = constants(case, 0), constants(case, 1)
    tangent = jvp(case, values, tangents)[1]
    torch.testing.assert_close(tangent, difference(case, values, tangents))
    parts = []
    for moving in range(len(values)):
        with forward_ad.dual_level():
            duals = list(values)
            duals[moving] = forward_ad.make_dual(values[moving], tangents[moving])
            parts.append(forward_ad.unpack_dual(case(*duals)).tangent)
    torch.testing.assert_close(sum(parts), tangent)


@each_case(2)
def test_nested_jvp(case):
    def slope(*values):
        return jvp(case, values, constants(case, 1))[1]

    values, tangents = constants(case, 0), constants(case, 2)
    torch.testing.assert_close(jvp(slope, values, tangents)[1], difference(slope, values, tangents))


def test_nested_jvp_through_weights_and_table():
    def fold(x):
        return st.sparse_segment_sum(x, T([0, 1]), T([0, 0]), 1, weights=x)

    x, ones = T([2.0, 3]), torch.ones(2)
    assert jvp(lambda x: jvp(fold, (x,), (ones,))[1], (x,), (ones,))[1].tolist() == [4]


@each_case(4)
def test_hessian(case):
    first, *others = constants(case, 0)

    def loss(x):
        return case(x, *others).square().sum()

    torch.testing.assert_close(hessian(loss)(first), torch.autograd.functional.hessian(loss, first))


@each_case()
def test_vmap_over_values(case):
    batches, shared = constants(case, 1, (3,)), constants(case, 0)
    for mapped in [(True,)] if len(shared) == 1 else [(True, True), (True, False), (False, True)]:
        picks = list(zip(mapped, batches, shared, strict=True))
        expected = [case(*(b[i] if m else s for m, b, s in picks)) for i in range(3)]
        function = vmap(case, tuple(-1 if m else None for m in mapped))
        result = function(*(b.movedim(0, -1) if m else s for m, b, s in picks))
        assert_equal(result, torch.stack(expected))


@each_case(2, where=lambda case: isinstance(case.indices[0], torch.Tensor))
def test_gradients_per_sample_of_indices(case):
    first, *others = case.indices
    batch, shared = torch.stack([first, first.flip(0)]), constants(case, 0)

    def gradient(index):
        def loss(*values):
            return case.call(st, *values, index, *others).square().sum()

        return grad(loss, tuple(range(len(shared))))(*shared)

    expected = [torch.stack(parts) for parts in zip(*map(gradient, batch), strict=True)]
    assert_equal(list(vmap(gradient)(batch)), expected)


@pytest.mark.parametrize("count", [2, None])
def test_vmap_over_values_and_ids(count):
    function = vmap(lambda data, ids: st.segment_sum(data, ids, count))
    data, ids = T([[1.0, 2], [3, 4]]), T([[0, 0], [1, 0]])
    assert function(data, ids).tolist() == [[3, 0], [4, 3]]
    assert function(data[:0], ids[:0]).shape == (0, count or 0)


def test_vmap_returns_positions_and_checks_each_sample():
    function = vmap(lambda ids: st.segment_max(T([3, 9, 9]), ids, 2, return_arg=True))
    values, arg = function(T([[0, 0, 0], [1, 0, 1]]))
    assert (values.tolist(), arg.tolist()) == ([[9, 0], [9, 9]], [[1, -1], [1, 2]])
    with pytest.raises(IndexError, match=r"segment_ids\[1\] is 2"):
        function(T([[0, 2, 0], [0, 0, 0]]))
    with pytest.raises(ValueError, match="axis is -2"):
        vmap(lambda data: st.segment_sum(data, T([0, 0]), axis=-2))(torch.ones(2, 2))
