"""Random valid calls give the reference's bits, however they are laid out and planned."""

from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
import strew
from support import (
    DTYPES,
    INTEGERS,
    LAYOUTS,
    SCATTER_DTYPES,
    SEGMENT_DTYPES,
    assert_same_bits,
    random_values,
    scatter_op,
    segment_op,
    threads,
    with_layout,
)

# Sizes on both sides of a vector and of a run.
ROW_SHAPES = [(), (1,), (3,), (8,), (17,), (2, 3), (4, 16), (65,), (300,), (0,)]
COUNTS = [0, 1, 2, 7, 33, 255, 256, 257, 600, 3000]


class Maker:
    """Makes one example. Its choices come from one seed, which spreads them evenly."""

    def __init__(self, seed):
        self.seed = seed
        self.rng = np.random.default_rng(seed)
        self.bounds = self.pick(["raise", "wrap", "drop"])
        self.special = self.pick([False, False, True])

    def __repr__(self):
        return f"Maker({self.seed})"

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def values(self, shape, dtype):
        return random_values(self.rng, shape, dtype, self.special)

    def indices(self, batch, sizes):
        """Of shape batch + (len(sizes),), reaching as far out of range as `bounds` allows."""
        dtype = self.pick([np.dtype("int32"), np.dtype("int64"), self.pick(INTEGERS)])
        sizes = np.array(sizes, np.int64)
        low = {"raise": 0, "wrap": -sizes, "drop": -1}[self.bounds] if dtype.kind == "i" else 0
        high = sizes + (self.bounds == "drop")
        return self.rng.integers(low, high, (*batch, len(sizes))).astype(dtype)

    def sizes(self, depth):
        return tuple(self.pick([1, 2, 5, 100 if depth == 1 else 7]) for _ in range(depth))

    def batch(self):
        return self.pick([(self.pick(COUNTS),)] * 4 + [(), (3, self.pick(COUNTS[:6]))])

    def lay_out(self, *arrays):
        return [with_layout(array, self.pick(LAYOUTS + ["contiguous"] * 6)) for array in arrays]

    def out_like(self, expected):
        return self.pick([None, *self.lay_out(self.values(expected.shape, expected.dtype))])

    @contextmanager
    def planning(self):
        strategy = self.pick([None, None, *strew.STRATEGIES])
        rules = self.pick(["measured", "published"])
        isa = self.pick(["baseline", "avx2", "avx512"])
        with threads(self.pick([1, 2, 3, 7])), strew.planning(strategy, rules, isa):
            yield


makers = st.integers(0, 2**32).map(Maker)


def check(result, out, expected):
    assert out is None or result is out
    assert_same_bits(result, expected)


def scatter_inputs(make, dtype):
    sizes, row, batch = make.sizes(make.pick([0, 1, 1, 2, 3])), make.pick(ROW_SHAPES), make.batch()
    scalar = batch != () and make.pick([False] * 5 + [True])
    updates = make.values(() if scalar else batch + row, dtype)
    return make.values(sizes + row, dtype), make.indices(batch, sizes), updates


@pytest.mark.parametrize("reduction", SCATTER_DTYPES)
@given(make=makers)
def test_scatter(reduction, make):
    inputs = scatter_inputs(make, make.pick(SCATTER_DTYPES[reduction]))
    expected = reference.scatter(reduction, *inputs, make.bounds)
    arrays = make.lay_out(*inputs)
    out = make.pick([arrays[0], make.out_like(expected)])
    with make.planning():
        check(scatter_op(reduction)(*arrays, out=out, bounds=make.bounds), out, expected)
    for array, original in zip(arrays, inputs, strict=True):
        if array is not out:
            assert_same_bits(array, original)


@given(make=makers)
def test_scatter_into_zeros(make):
    data, indices, updates = scatter_inputs(make, make.pick(DTYPES))
    expected = reference.scatter("add", np.zeros_like(data), indices, updates, make.bounds)
    with make.planning():
        result = strew.scatter_nd(*make.lay_out(indices, updates), data.shape, bounds=make.bounds)
    assert_same_bits(result, expected)


@pytest.mark.parametrize("batch_dims", [0, 1, 2])
@given(make=makers)
def test_gather_nd(batch_dims, make):
    paired, sizes = (2, 3)[:batch_dims], make.sizes(make.pick([0, 1, 1, 2, 3]))
    data = make.values(paired + sizes + make.pick(ROW_SHAPES), make.pick(DTYPES))
    indices = make.indices(paired + make.pick([(), (0,), (1,), (33,), (4, 9)]), sizes)
    options = {"batch_dims": batch_dims, "bounds": make.bounds, "fill": make.pick([0, 1])}
    expected = reference.gather_nd(data, indices, **options)
    out = make.out_like(expected)
    with make.planning():
        check(strew.gather_nd(*make.lay_out(data, indices), out=out, **options), out, expected)


@pytest.mark.parametrize("reduction", SEGMENT_DTYPES)
@pytest.mark.parametrize("weighted", [False, True])
@given(make=makers)
def test_sparse_segment(reduction, weighted, make):
    dtype = make.pick(SEGMENT_DTYPES["sqrtn" if weighted else reduction])
    (rows,), (segments,), count = make.sizes(1), make.sizes(1), make.pick(COUNTS)
    data = make.values((rows, *make.pick(ROW_SHAPES)), dtype)
    indices, ids = make.indices((count,), [rows])[:, 0], make.indices((count,), [segments])[:, 0]
    ids = make.pick([ids, np.sort(ids)])
    num_segments = segments if make.bounds == "wrap" else make.pick([segments, None])
    weights = None
    if weighted:
        heads = data.shape[1 : make.pick(range(1, data.ndim + 1))]
        weights = make.values((count, *heads), make.pick([dtype, reference.accumulator(dtype)]))

    expected = reference.sparse_segment(
        reduction, data, indices, ids, num_segments, weights, make.bounds
    )
    out = make.out_like(expected)
    options = {"weights": make.lay_out(weights)[0] if weighted else None, "bounds": make.bounds}
    with make.planning():
        arrays = make.lay_out(data, indices, ids)
        check(segment_op(reduction)(*arrays, num_segments, out=out, **options), out, expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(make=makers)
def test_up_to_one_run_equals_numpy_add_at(dtype, make):
    data, updates = make.values((3, 5), dtype), make.values((256, 5), dtype)
    rows = make.rng.integers(make.pick([1, 3]), size=256)
    result = strew.scatter_nd_add(data, rows[:, None], updates)
    with np.errstate(all="ignore"):
        np.add.at(data, rows, updates)
    assert_same_bits(result, data)


@pytest.mark.parametrize(
    ("terms", "total"),
    [
        ([2**24] + [1] * 255, 16777216),
        ([2**24] + [1] * 511, 16777472),
        ([2**24] + [0] * 65535 + ([1] + [0] * 255) * 2, 16777218),
    ],
    ids=["one run", "two runs", "three levels"],
)
def test_worked_examples_of_the_run_rule(terms, total):
    updates, indices = np.array(terms, np.float32), np.zeros((len(terms), 1), np.int64)
    assert reference.scatter("add", np.zeros(1, np.float32), indices, updates) == [total]
    assert strew.scatter_nd(indices, updates, (1,)) == [total]
