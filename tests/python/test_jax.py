import ctypes
import functools
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import strew
from support import DTYPES, assert_same_bits, random_values

jax = pytest.importorskip("jax")


def on_cpu(values):
    return jax.device_put(np.asarray(values), jax.devices("cpu")[0])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_gives_a_jax_array_with_numpys_bits(dtype):
    rng = np.random.default_rng(0)
    arrays = (
        random_values(rng, (5, 4), dtype),
        np.int32([[1], [1]]),
        random_values(rng, (2, 4), dtype),
    )
    with jax.enable_x64(True):
        data, indices, updates = map(on_cpu, arrays)
    result = strew.scatter_nd_add(data, indices, updates)
    assert isinstance(result, jax.Array)
    assert result.device == data.device
    assert_same_bits(np.asarray(result), strew.scatter_nd_add(*arrays))
    assert_same_bits(np.asarray(data), arrays[0])


def test_a_64_bit_result_is_not_narrowed():
    result = strew.sparse_segment_sum(on_cpu(np.int32([2**31 - 1])), [0, 0], [0, 0])
    assert np.asarray(result).tolist() == [2**32 - 2]


@pytest.mark.parametrize("size", [1, 5, 1000, 10_000_000])
def test_jax_takes_a_result_without_a_copy(size, monkeypatch):
    # With copy=False, JAX raises unless the memory is aligned to 64 bytes.
    strict = functools.partial(jax.dlpack.from_dlpack, copy=False)
    monkeypatch.setattr(jax.dlpack, "from_dlpack", strict)
    result = strew.scatter_nd([[0]], on_cpu(np.float32([2])), (size,))
    assert np.asarray(result).sum() == 2


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_an_array_is_read_where_it_lies(dtype):
    with jax.enable_x64(True):
        data = on_cpu(np.zeros(1000, dtype)) + np.zeros(1, dtype)
    assert not np.asarray(strew.gather_nd(data, [0]))
    # JAX keeps any copy that it makes for the host, so a second call would not see this write.
    ctypes.memset(data.unsafe_buffer_pointer(), 1, data.itemsize)
    assert np.asarray(strew.gather_nd(data, [0])).tobytes() == b"\1" * data.itemsize


def test_scalar_and_empty_results():
    data = on_cpu(np.float32([1, 2]))
    assert strew.gather_nd(data, [1]).tolist() == 2
    assert strew.sparse_segment_sum(data, [], []).shape == (0,)


def test_an_immutable_array_is_refused_as_out():
    data = on_cpu(np.float32([1, 2]))
    with pytest.raises(ValueError, match="out is an immutable array"):
        strew.scatter_nd_add(data, [[0]], 1, out=data)
    assert data.tolist() == [1, 2]


def test_a_gradient_passes_through_a_plain_operator():
    def loss(x):
        return strew.segment_max(x, np.array([0, 0, 1]), 2).sum()

    assert jax.jit(jax.grad(loss))(on_cpu(np.float32([1, 2, 3]))).tolist() == [0, 1, 1]


def test_positions_are_a_64_bit_jax_array():
    values, positions = strew.segment_max(on_cpu(np.float32([1, 2])), [1, 1], return_arg=True)
    assert isinstance(positions, jax.Array)
    assert_same_bits(np.asarray(values), np.float32([0, 2]))
    assert_same_bits(np.asarray(positions), np.int64([-1, 1]))


@pytest.mark.parametrize("transform", [jax.jit, jax.vmap, jax.grad])
def test_a_tracer_is_handed_on_or_refused(transform, monkeypatch):
    calls, data = [], on_cpu(np.float32([[1, 2]]))

    def gather_nd(data, *args, **kwargs):
        calls.append((args, kwargs))
        return data.sum()

    monkeypatch.setitem(sys.modules, "strew.jax", SimpleNamespace(gather_nd=gather_nd))
    transform(lambda data: strew.gather_nd(data, [0], bounds="drop"))(data)
    assert calls == [(([0],), {"bounds": "drop"})]
    with pytest.raises(TypeError, match=r"^Groups: ids is a JAX tracer"):
        transform(strew.Groups)(data)
