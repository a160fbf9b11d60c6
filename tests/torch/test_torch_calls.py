"""`out`, arguments that are not tensors, autocast, and bad input."""

import subprocess
import sys
import weakref

import numpy as np
import pytest
import torch
import torch.utils.checkpoint

import strew
import strew.torch as st
from torch_cases import COORDS, IDS, ROWS, T, assert_equal, each_case, result_and_gradients

SCATTERS = ["add", "sub", "mul", "update", "max", "min"]


@pytest.mark.parametrize("reduce", SCATTERS)
@pytest.mark.parametrize("through_view", [False, True])
def test_in_place_has_the_gradients_of_out_of_place(reduce, through_view):
    operator = getattr(st, f"scatter_nd_{reduce}")

    def in_place(data, updates):
        whole = data.clone()
        target = whole[:] if through_view else whole
        version = whole._version
        assert operator(target, COORDS, updates, out=target) is target
        assert whole._version > version
        return whole

    values = torch.randn(2, 3, 2, requires_grad=True), torch.randn(6, 2, requires_grad=True)
    expected = result_and_gradients(lambda data, updates: operator(data, COORDS, updates), values)
    assert_equal(result_and_gradients(in_place, values), expected)


def test_in_place_with_gradients_never_copies_the_table(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "copy_", None)
    table, updates = torch.zeros(4), torch.ones(2, requires_grad=True)
    st.scatter_nd_add(table, [[1], [1]], updates, out=table)
    table.backward(T([1.0, 2, 3, 4]))
    assert (table.tolist(), updates.grad.tolist()) == ([0, 2, 0, 0], [2, 2])


def test_a_write_invalidates_a_graph_that_saved_the_tensor():
    table = torch.ones(3, requires_grad=True)
    loss = table.square().sum()
    with torch.no_grad():
        st.scatter_nd_sub(table, [[0]], [1.0], out=table)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_leaf_is_refused_as_out_before_it_changes():
    table = torch.ones(3, requires_grad=True)
    with pytest.raises(RuntimeError, match="leaf"):
        st.scatter_nd_add(table, [[0]], [1.0], out=table)
    assert table.tolist() == [1, 1, 1]


def test_out_gives_the_number_of_segments_and_loses_its_own_history():
    data, old = torch.ones(2, 3, requires_grad=True), torch.ones(2, 4, requires_grad=True)
    out = old * 1
    assert st.segment_sum(data, [1, 1, 0], axis=1, out=out) is out
    out.sum().backward()
    assert out.tolist() == [[1, 2, 0, 0]] * 2
    assert (data.grad.tolist(), old.grad.count_nonzero()) == ([[1, 1, 1]] * 2, 0)


def test_numpy_arguments_may_change_before_the_backward_pass():
    table, rows, weights = torch.ones(3, requires_grad=True), np.array([2, 0]), np.float32([5, 7])
    result = st.sparse_segment_sum(table, rows, [0, 0], weights=weights)
    rows[:], weights[:] = 1, 0
    result.backward()
    assert table.grad.tolist() == [7, 0, 5]


def test_numpy_data_with_updates_that_need_a_gradient():
    updates = torch.ones(2, requires_grad=True)
    result = strew.scatter_nd_mul(np.float32([2, 3]), [[1], [1]], updates)
    assert torch.autograd.grad(result.sum(), updates)[0].tolist() == [3, 3]


def test_a_number_rounds_as_in_plain_strew():
    data, just_above_a_tie = torch.zeros(1, dtype=torch.float16), 1 + 2**-11 + 2**-30
    result = st.scatter_nd_update(data.requires_grad_(), [[0]], just_above_a_tie)
    assert result.item() == 1 + 2**-10


@each_case(4)
def test_meta_tensors_give_the_shape(case):
    indices = [i.to("meta") if isinstance(i, torch.Tensor) else i for i in case.indices]
    result = case.call(st, *(value.to("meta") for value in case.values()), *indices)
    assert result.is_meta
    assert result.shape == case(*case.values()).shape


def test_inference_mode_and_checkpoints():
    table, ids = torch.randn(5, 2, requires_grad=True), IDS.clone()
    with torch.inference_mode():
        groups = strew.Groups(ids)
        expected = st.sparse_segment_mean(table, ROWS, groups)

    def mean(table):
        return st.sparse_segment_mean(table, ROWS, groups)

    def checkpointed(table):
        return torch.utils.checkpoint.checkpoint(mean, table, use_reentrant=False)

    ours = result_and_gradients(checkpointed, [table])
    assert_equal(ours, result_and_gradients(mean, [table]))
    assert_equal(ours[0], expected)
    assert_equal(torch.func.grad(lambda t: mean(t).sum())(table).shape, table.shape)


@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: lambda *v: torch.func.vjp(f, *v)[0]])
@each_case(3, where=lambda case: len(case.shapes) == 2)
def test_autocast_widens_values_that_differ(case, wrap):
    wide, narrow = case.values(torch.float32)[0], case.values(torch.bfloat16)[1]
    with pytest.raises(TypeError, match="dtype"):
        case(wide, narrow)
    with torch.autocast("cpu", torch.bfloat16):
        ours = result_and_gradients(wrap(case), (wide, narrow))
    assert_equal(ours, result_and_gradients(lambda a, b: case(a, b.float()), (wide, narrow)))


def test_autocast_keeps_a_half_table_with_float32_weights():
    layer, weights = torch.nn.Linear(3, 2), torch.rand(6, requires_grad=True)
    with torch.autocast("cpu", torch.bfloat16):
        hidden = layer(torch.randn(5, 3))
        result = st.sparse_segment_sum(hidden, ROWS, IDS, weights=weights)
    assert result.dtype == torch.bfloat16
    assert_equal(result, strew.sparse_segment_sum(hidden.detach(), ROWS, IDS, weights=weights.data))
    result.sum().backward()
    torch.testing.assert_close(weights.grad, hidden[ROWS].float().sum(1), rtol=0.01, atol=0)


BAD_CALLS = {
    "index": lambda m, x: m.sparse_segment_mean(x, T([0, 3]), T([0, 0]), 1),
    "segment": lambda m, x: m.segment_max(x, T([0, -1, 1]), 2),
    "coordinate": lambda m, x: m.scatter_nd_mul(x, T([[0, 2]]), x[0, :1]),
    "in place": lambda m, x: m.scatter_nd_add(y := x * 1, T([[0], [9]]), x[:2], out=y),
    "length": lambda m, x: m.segment_softmax(x, T([0, 1]), 2),
    "axis": lambda m, x: m.gather(x, T([0]), axis=2),
    "float indices": lambda m, x: m.gather_elements(x, torch.zeros(1, 1)),
    "dtypes": lambda m, x: m.gather_dot(x, T([0]), x.double(), T([0])),
    "bounds": lambda m, x: m.gather_nd(x, T([[0]]), bounds="clip"),
    "reduce": lambda m, x: m.scatter_elements(x, T([[0]]), 1.0, reduce="mean"),
    "arg of a sum": lambda m, x: m.scatter_elements(x, T([[0]]), 1.0, reduce="add", return_arg=1),
    "huge": lambda m, x: m.segment_sum(x, T([0, 0, 0]), 2**62),
}
BAD_EAGER_CALLS = {
    "ragged list": lambda m, x: m.gather(x, [[0], [0, 1]]),
    "float list": lambda m, x: m.gather(x, [0.5]),
    "out shape": lambda m, x: m.gather(x, T([0]), out=torch.zeros(3, 2)),
    "out dtype": lambda m, x: m.gather(x, T([0]), out=torch.zeros(1, 2).double()),
    "out overlaps": lambda m, x: m.gather(x, T([0]), out=torch.zeros(1, 1).expand(1, 2)),
    "out count": lambda m, x: m.segment_sum(x, T([0, 0, 0]), 2, out=torch.zeros(1, 2)),
}


@pytest.mark.parametrize("name", BAD_CALLS | BAD_EAGER_CALLS)
def test_bad_input_raises_plain_strews_error(name):
    def error(run):
        with pytest.raises((IndexError, TypeError, ValueError)) as caught:
            run()
        return caught.type, str(caught.value)

    call, x = (BAD_CALLS | BAD_EAGER_CALLS)[name], torch.ones(3, 2)
    expected = error(lambda: call(strew, x))
    assert error(lambda: call(st, x)) == expected
    assert error(lambda: call(st, x.clone().requires_grad_())) == expected
    if name in BAD_CALLS:
        assert error(lambda: torch.func.vjp(lambda x: call(st, x), x)) == expected


def test_indices_that_turn_bad_raise_in_the_backward_pass():
    table, ids = torch.ones(3, requires_grad=True), T([0, 1, 1])
    result = st.segment_sum(table, ids).sum()
    ids.numpy()[2] = 9  # Behind autograd's back.
    with pytest.raises(IndexError, match=r"\[2\] is 9"):
        result.backward(retain_graph=True)
    ids[2] = 0
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.backward()


def test_a_groups_is_freed_after_use():
    groups = strew.Groups(IDS)
    st.segment_mean(torch.ones(6, requires_grad=True), groups).sum().backward()
    reference = weakref.ref(groups)
    del groups
    assert reference() is None


def test_a_groups_made_before_strew_torch_is_imported():
    program = """
import sys, torch, strew
groups = strew.Groups([0, 1, 1])
assert "strew.torch" not in sys.modules
data = torch.ones(3, requires_grad=True)
strew.segment_mean(data, groups).sum().backward()
print(data.grad.tolist())
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output == "[1.0, 0.5, 0.5]\n"
