"""Gradients in eager mode."""

import inspect
import math

import numpy as np
import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import strew
import strew.torch as st
from torch_cases import CASES, FULL, T, assert_equal, each_case, result_and_gradients

OPERATORS = [name for name in strew.__all__ if name.startswith(("sca", "gat", "seg", "spa"))]


def leaf(values, dtype=torch.float32):
    return T(values, dtype=dtype, requires_grad=True)


def gradient(result, values, upstream=None):
    upstream = torch.ones_like(result) if upstream is None else T(upstream, dtype=result.dtype)
    return [grad.tolist() for grad in torch.autograd.grad(result, values, upstream)]


@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator_has_the_plain_signature_and_a_case(name):
    def parameters(module):
        found = inspect.signature(getattr(module, name)).parameters.values()
        return [(parameter.name, parameter.kind, parameter.default) for parameter in found]

    assert parameters(st) == parameters(strew)
    assert any(case.name.startswith(f"{name}-") for case in CASES)


@each_case()
def test_results_are_plain_strews_and_plain_strew_keeps_gradients(case):
    values = case.values(torch.float32)
    expected = case.call(strew, *(value.detach() for value in values), *case.indices)
    ours = result_and_gradients(case, values)
    assert_equal(ours[0], expected)
    assert_equal(result_and_gradients(lambda *v: case.call(strew, *v, *case.indices), values), ours)


@each_case()
def test_gradcheck(case):
    assert gradcheck(case, case.values(), check_forward_ad=FULL, check_batched_grad=True)


@each_case()
def test_gradgradcheck(case):
    assert gradgradcheck(case, case.values(), check_fwd_over_rev=True, fast_mode=not FULL)


@each_case(where=lambda case: len(case.shapes) == 2)
def test_one_value_alone_may_need_a_gradient(case):
    values = case.values()
    expected = result_and_gradients(case, values)
    first, second = (value.detach() for value in values)
    assert_equal(result_and_gradients(lambda v: case(v, second), values[:1])[1], expected[1])
    assert_equal(result_and_gradients(lambda v: case(first, v), values[1:])[1], expected[2])


@each_case(2)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_gradients_are_close_to_exact_ones(case, dtype):
    values = case.values(dtype)
    exact = result_and_gradients(case, [v.detach().double().requires_grad_() for v in values])
    tolerance = 8 * torch.finfo(dtype).eps
    for ours, expected in zip(result_and_gradients(case, values), exact, strict=True):
        torch.testing.assert_close(ours, expected.to(dtype), rtol=tolerance, atol=tolerance)


@each_case()
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_same_bits(case):
    values, indices = case.values(torch.float32), [index.to("cuda") for index in case.indices]
    ours = result_and_gradients(
        lambda *v: case.call(st, *(value.cuda() for value in v), *indices).cpu(), values
    )
    assert_equal(ours, result_and_gradients(case, values))


def test_complex_gradients():
    data = torch.randn(3, 2, dtype=torch.complex128, requires_grad=True)
    ids = T([1, 1, 0])
    assert gradcheck(lambda x: st.gather(st.segment_sum(x, ids).conj(), ids), [data])
    assert gradcheck(lambda x: st.scatter_nd_update(x, ids[:, None], 2j * x), [data])


def test_the_last_writer_gets_the_gradient():
    data, updates = leaf([1, 2]), leaf([3, 4])
    result = st.scatter_nd_update(data, [[1], [1]], updates)
    assert gradient(result, [updates, data], [3, 5]) == [[0, 5], [3, 0]]


@pytest.mark.parametrize(("reduce", "sign"), [("max", 1), ("min", -1)])
def test_the_first_winner_gets_the_gradient(reduce, sign):
    values, ids = leaf([sign * x for x in (3, 9, 9, 9)]), [0, 0, 0, 0]
    assert gradient(getattr(st, f"segment_{reduce}")(values, ids), values) == [[0, 1, 0, 0]]
    result = getattr(st, f"sparse_segment_{reduce}")(values, [0, 3, 1, 2], ids)
    assert gradient(result, values) == [[0, 0, 0, 1]]
    data = leaf([sign * 9, 0])
    result, arg = getattr(st, f"scatter_nd_{reduce}")(
        data, [[0], [0], [1], [1]], values, return_arg=True
    )
    assert arg.tolist() == [-1, 2]
    assert gradient(result, [data, values]) == [[1, 0], [0, 0, 1, 0]]


@pytest.mark.parametrize(("values", "expected"), [([0, 4, 5], [20, 0, 0]), ([0, 0, 5], [0, 0, 0])])
def test_gradient_of_a_product_with_zeros(values, expected):
    values = leaf(values, torch.float64)
    for product in (
        lambda x: st.segment_prod(x, [0, 0, 0]),
        lambda x: st.scatter_nd_mul(x.new_ones(1), [[0]] * 3, x),
        lambda x: st.scatter_elements(x.new_ones(1), [0] * 3, x, reduce="mul"),
    ):
        assert gradient(product(values), values) == [expected]
        assert gradgradcheck(product, [values])


def test_gradient_of_a_product_that_underflows():
    values = leaf([2.0**-100, 2.0**-100, 2.0**20])
    assert gradient(st.segment_prod(values, [0, 0, 0]), values) == [[2.0**-80, 2.0**-80, 0]]


def test_a_dropped_entry_gets_no_gradient():
    values = leaf([1, 2, 3])
    result = st.segment_sum(values, [0, 7, 1], 2, bounds="drop")
    assert gradient(result, values, [10, 20]) == [[10, 0, 20]]


@pytest.mark.parametrize("reduce", ["sum", "mean", "prod", "max", "softmax", "logsumexp"])
def test_a_dropped_nan_reaches_no_gradient(reduce):
    values, operator = leaf([1, math.nan, 3]), getattr(st, f"segment_{reduce}")
    result = operator(values, [0, 7, 0], 1, bounds="drop")
    upstream = [1, math.inf, 2] if reduce == "softmax" else [1]
    kept = leaf([1, 3])
    [[first, last]] = gradient(operator(kept, [0, 0]), kept, upstream[::2])
    assert gradient(result, values, upstream) == [[first, 0, last]]


def test_weights_that_sum_to_zero_give_a_constant():
    table, weights = leaf([[1, 2], [3, 4]]), leaf([1, -1])
    result = st.sparse_segment_mean(table, [0, 1], [0, 0], weights=weights)
    assert gradient(result, [table, weights]) == [[[0, 0], [0, 0]], [0, 0]]


@pytest.mark.parametrize("reduce", ["sum", "mean", "sqrtn", "max"])
def test_no_indices(reduce):
    table = torch.ones(3, 2, requires_grad=True)
    result = getattr(st, f"sparse_segment_{reduce}")(table, [], [], 2)
    assert result.tolist() == [[0, 0]] * 2
    assert gradient(result, table) == [[[0, 0]] * 3]


def test_hessian():
    groups = strew.Groups.from_offsets([0, 2, 3])
    hessian = torch.autograd.functional.hessian(
        lambda x: st.segment_sum(x, groups).square().sum(), T([1.0, 2, 3])
    )
    assert hessian.tolist() == [[2, 2, 0], [2, 2, 0], [0, 0, 2]]


def test_the_gradient_of_a_mean_divides_and_then_folds_in_input_order():
    rng = np.random.default_rng(0)
    rows, ids = rng.integers(40, size=3000), rng.integers(70, size=3000)
    upstream = rng.standard_normal((70, 9), np.float32)
    expected = np.zeros((40, 9), np.float32)
    np.add.at(expected, rows, (upstream / np.bincount(ids)[:, None].astype(np.float32))[ids])
    table = torch.randn(40, 9, requires_grad=True)
    for form in (torch.from_numpy, strew.Groups):
        result = st.sparse_segment_mean(table, form(rows), form(ids))
        assert gradient(result, table, upstream) == [expected.tolist()]


def test_gradients_have_the_same_bits_on_any_thread_count():
    rows, ids = torch.randint(50, (2, 60_000))
    values = torch.randn(50, 2, 8).requires_grad_(), torch.randn(60_000, 2).requires_grad_()

    def attention(table, bias):
        shares = st.segment_softmax(st.gather_dot(table, rows, table, ids) + bias, ids)
        return st.sparse_segment_sqrtn(table, rows, ids, weights=shares)

    before, found = (strew.get_num_threads(), torch.get_num_threads()), []
    try:
        for threads in (1, 3):
            strew.set_num_threads(threads)
            torch.set_num_threads(threads)
            found.append(result_and_gradients(attention, values))
    finally:
        strew.set_num_threads(before[0])
        torch.set_num_threads(before[1])
    assert_equal(*found)


def test_a_linear_call_lets_its_input_and_result_change():
    table = torch.ones(3, 2, requires_grad=True)
    hidden = table * 2
    result = st.sparse_segment_mean(hidden, [0, 2], [0, 0], weights=T([1.0, 3])).relu_()
    hidden.zero_()
    assert gradient(result, table) == [[[0.5, 0.5], [0, 0], [1.5, 1.5]]]
