"""embedding_bag and EmbeddingBag, against PyTorch's."""

import pytest
import torch
from torch.nn import functional

import strew.torch as st
from torch_cases import T, assert_equal, result_and_gradients

INPUT, OFFSETS = T([3, 1, 3, 7, 0, 1, 1, 5]), T([0, 3, 3, 4, 7])
MODES = ["sum", "mean", "max"]


def table(dtype=torch.float64):
    return torch.randn(9, 4, dtype=dtype, requires_grad=True)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("padding_idx", [None, 1, -2])
@pytest.mark.parametrize(
    ("input", "options"),
    [
        (INPUT, {"offsets": OFFSETS}),
        (INPUT.int(), {"offsets": T([0, 3, 3, 8, 8]).int(), "include_last_offset": True}),
        (INPUT.view(4, 2).T, {}),
        (INPUT[:0], {"offsets": T([0, 0])}),
    ],
    ids=["offsets", "last offset", "matrix", "empty"],
)
def test_results_and_gradients(mode, padding_idx, input, options):
    def run(function):
        def bags(weight, weights=None):
            named = {"mode": mode, "padding_idx": padding_idx, "per_sample_weights": weights}
            return function(input, weight, **named, **options)

        return result_and_gradients(bags, values)

    weights = torch.randn(input.shape, dtype=torch.float64, requires_grad=True)
    values = [table(), weights] if mode == "sum" else [table()]
    torch.testing.assert_close(run(st.embedding_bag), run(functional.embedding_bag))


@pytest.mark.parametrize("mode", MODES)
def test_a_sparse_gradient_has_the_dense_bits_in_the_rows_that_were_read(mode):
    values = [table(torch.float32), *[torch.randn(8, requires_grad=True)] * (mode == "sum")]

    def run(sparse):
        def bags(weight, weights=None):
            named = {"mode": mode, "sparse": sparse, "per_sample_weights": weights}
            return st.embedding_bag(INPUT, weight, OFFSETS, padding_idx=7, **named)

        return result_and_gradients(bags, values)

    result, rows, *others = run(sparse=True)
    assert rows.indices().tolist() == [[0, 1, 3, 5]]
    assert_equal((result, rows.to_dense(), *others), run(sparse=False))


def test_sparse_adam_trains_it_as_it_does_pytorchs():
    theirs = torch.nn.EmbeddingBag(9, 4, sparse=True)
    ours = st.EmbeddingBag(9, 4, sparse=True)
    ours.load_state_dict(theirs.state_dict())
    start = ours.weight.detach().clone()
    for module in (ours, theirs):
        optimizer = torch.optim.SparseAdam(module.parameters(), lr=0.1)
        for _ in range(3):
            optimizer.zero_grad()
            module(INPUT, OFFSETS).square().sum().backward()
            optimizer.step()
    torch.testing.assert_close(ours.weight, theirs.weight)
    assert (ours.weight != start).any(1).nonzero().flatten().tolist() == [0, 1, 3, 5, 7]


def test_a_sparse_gradient_costs_nothing_for_the_rows_of_a_huge_table():
    weight = torch.ones(1, 2).expand(2**40, 2).requires_grad_()
    result = st.embedding_bag(T([[2**39, 5, 5]]), weight, mode="sum", sparse=True)
    (rows,) = torch.autograd.grad(result.sum(), weight)
    assert (rows.indices().tolist(), rows.values().tolist()) == ([[5, 2**39]], [[2, 2], [1, 1]])


def test_max_norm():
    ours = st.EmbeddingBag.from_pretrained(table().detach() * 3, max_norm=1.0)
    theirs = torch.nn.EmbeddingBag.from_pretrained(ours.weight.clone(), max_norm=1.0)
    with pytest.raises(IndexError):
        ours(T([[0, -1]]))
    assert_equal(ours.weight, theirs.weight)
    torch.testing.assert_close(ours(INPUT, OFFSETS), theirs(INPUT, OFFSETS))
    assert_equal(ours.weight, theirs.weight)


def test_scale_grad_by_freq():
    weight = table()
    st.embedding_bag(INPUT, weight, OFFSETS, mode="sum", scale_grad_by_freq=True).sum().backward()
    assert weight.grad[:, 0].tolist() == [1, 1, 0, 1, 0, 1, 0, 1, 0]


def test_nested_input():
    weight, bags = table(), [INPUT[:3], INPUT[3:]]
    nested = torch.nested.nested_tensor(bags, layout=torch.jagged)
    assert_equal(st.embedding_bag(nested, weight), st.embedding_bag(INPUT, weight, T([0, 3])))


def test_compile_export_and_vmap():
    module = st.EmbeddingBag(9, 4, padding_idx=1)
    expected = result_and_gradients(lambda _: module(INPUT, OFFSETS), [module.weight])
    function = torch.compile(module, fullgraph=True, dynamic=True, backend="aot_eager")
    assert_equal(
        result_and_gradients(lambda _: function(INPUT, OFFSETS), [module.weight]), expected
    )
    program = torch.export.export(module, (INPUT.flip(0), OFFSETS // 2)).module()
    assert_equal(program(INPUT, OFFSETS), expected[0])
    batch = torch.stack([INPUT.flip(0), INPUT]), torch.stack([OFFSETS // 2, OFFSETS])
    assert_equal(torch.func.vmap(module)(*batch)[1], expected[0])


def test_a_compiled_model_keeps_its_sparse_gradient():
    module = st.EmbeddingBag(9, 4, sparse=True)
    torch.compile(module, backend="aot_eager")(INPUT, OFFSETS).sum().backward()
    assert module.weight.grad.coalesce().indices().tolist() == [[0, 1, 3, 5, 7]]


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"input": T([0] * 7 + [9])}, IndexError, r"indices\[7\] is 9"),
        ({"offsets": T([0, 9, 2])}, ValueError, r"offsets\[1\] is 9"),
        ({"offsets": T([0, 5, 2])}, ValueError, r"offsets\[2\] is 2"),
        ({"offsets": T([1, 2])}, ValueError, r"offsets\[0\] is 1"),
        ({"include_last_offset": True}, ValueError, r"offsets\[4\] is 7"),
        ({"offsets": T([0.0])}, TypeError, "integers"),
        ({"offsets": None}, ValueError, "needs 1-D offsets"),
        ({"input": INPUT.view(2, 4)}, ValueError, "takes none"),
        ({"mode": "min"}, ValueError, "mode is 'min'"),
        ({"padding_idx": 9}, ValueError, "padding_idx is 9"),
        ({"per_sample_weights": torch.ones(8)}, ValueError, "need mode 'sum'"),
        ({"per_sample_weights": torch.ones(7), "mode": "sum"}, ValueError, r"shape \(7,\)"),
        ({"sparse": True, "scale_grad_by_freq": True}, ValueError, "dense gradient"),
    ],
)
def test_bad_input(changes, error, message):
    with pytest.raises(error, match=message):
        st.embedding_bag(**{"input": INPUT, "weight": table(), "offsets": OFFSETS} | changes)


def test_a_padding_index_is_not_cut_to_the_type_of_the_input():
    weight = torch.randn(300, 2)
    result = st.embedding_bag(T([[1]], dtype=torch.uint8), weight, padding_idx=257)
    assert_equal(result[0], weight[1])
