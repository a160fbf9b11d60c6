"""TensorFlow's operators of the same names give the same results, within rounding."""

import numpy as np
import pytest

import strew
from support import scatter_op, segment_op

tf = pytest.importorskip("tensorflow")

SEEDS = range(10)


def values(rng, shape, dtype):
    return (rng.standard_normal(shape) * 10).astype(dtype)


def nd_inputs(seed, dtype, unique=False):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 9, rng.integers(1, 5)))
    depth = rng.integers(1, len(shape) + 1)
    indices = rng.integers(shape[:depth], size=(rng.integers(1, 1000), depth))
    if unique:
        indices = rng.permutation(np.unique(indices, axis=0))
    return values(rng, shape, dtype), indices, values(rng, (len(indices), *shape[depth:]), dtype)


def assert_agrees(result, expected, rounds=True):
    assert result.dtype == expected.numpy().dtype
    tolerance = 1e4 * np.finfo(result.dtype).eps if rounds and result.dtype.kind == "f" else 0
    np.testing.assert_allclose(result, expected.numpy(), rtol=0, atol=tolerance, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
class TestNd:
    def test_scatter_nd(self, dtype):
        for seed in SEEDS:
            data, *rest = nd_inputs(seed, dtype)
            assert_agrees(strew.scatter_nd(*rest, data.shape), tf.scatter_nd(*rest, data.shape))

    @pytest.mark.parametrize("reduction", ["add", "sub", "update", "max", "min"])
    def test_tensor_scatter_nd(self, reduction, dtype):
        for seed in SEEDS:
            # TensorFlow does not say which of several updates wins.
            inputs = nd_inputs(seed, dtype, unique=reduction == "update")
            expected = getattr(tf, f"tensor_scatter_nd_{reduction}")(*inputs)
            assert_agrees(scatter_op(reduction)(*inputs), expected, reduction in ("add", "sub"))

    def test_gather_nd(self, dtype):
        for seed in SEEDS:
            data, indices, _ = nd_inputs(seed, dtype)
            assert_agrees(strew.gather_nd(data, indices), tf.gather_nd(data, indices), False)
            paired = np.stack([data, -data]), np.stack([indices, indices[::-1]])
            expected = tf.gather_nd(*paired, batch_dims=1)
            assert_agrees(strew.gather_nd(*paired, batch_dims=1), expected, False)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("ours", "theirs"), [("sum", "sum"), ("mean", "mean"), ("sqrtn", "sqrt_n")]
)
def test_sparse_segment(ours, theirs, dtype):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        data = values(rng, tuple(rng.integers(1, 20, rng.integers(1, 4))), dtype)
        count, segments = rng.integers(1, 1000), int(rng.integers(1, 200))
        ids = np.sort(rng.integers(segments, size=count))
        inputs = data, rng.integers(len(data), size=count), ids
        num_segments = segments if seed % 2 else None
        expected = getattr(tf.sparse, f"segment_{theirs}")(*inputs, num_segments=num_segments)
        assert_agrees(segment_op(ours)(*inputs, num_segments), expected)


@pytest.mark.parametrize("make", [tf.constant, tf.Variable])
def test_tensors_are_read_but_never_written(make):
    data = make([1.0, 2.0], dtype=tf.bfloat16)
    result = strew.scatter_nd_add(data, tf.constant([[1]]), 1)
    assert type(result) is np.ndarray
    assert result.tolist() == [1, 3]
    with pytest.raises((ValueError, TypeError), match=r"^scatter_nd_add: out"):
        strew.scatter_nd_add(data, [[1]], 1, out=data)
    assert data.numpy().tolist() == [1, 2]
