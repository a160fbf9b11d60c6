"""Arrays of PyTorch, CuPy and JAX on a GPU give the bits of the same call on NumPy arrays."""

import pickle
from functools import partial

import cupy
import jax
import numpy as np
import pytest
import torch

import strew


class Foreign:
    """An array of a library that strew knows only through DLPack."""

    def __init__(self, host):
        array = cupy.asarray(host)
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


LIBRARIES = {
    "torch": (lambda host: torch.from_numpy(host).cuda(), torch.Tensor),
    "cupy": (cupy.asarray, cupy.ndarray),
    "jax": (jax.numpy.asarray, jax.Array),
    "foreign": (Foreign, strew.DeviceArray),
}


@pytest.fixture(params=LIBRARIES)
def library(request):
    return LIBRARIES[request.param]


def bits(array):
    return cupy.from_dlpack(array).get().tobytes()


def calls(entries, dtype=np.float32):
    rng = np.random.default_rng(entries)
    data = rng.standard_normal((300, 12)).astype(dtype)
    rows = (rng.zipf(1.3, entries) % 300).astype(np.int32)
    ids = rng.integers(40, size=entries, dtype=np.int32)
    updates = (1 + rng.standard_normal((entries, 12)) / 100).astype(dtype)
    for name in ("add", "sub", "mul", "max", "min", "update"):
        yield getattr(strew, f"scatter_nd_{name}"), (data, rows[:, None], updates)
    yield lambda *arrays: strew.scatter_nd(*arrays, data.shape), (rows[:, None], updates)
    yield strew.gather_nd, (data, rows[:, None])
    for name in ("sum", "mean", "sqrtn", "max", "min"):
        yield getattr(strew, f"sparse_segment_{name}"), (data, rows, ids)
    for name in ("sum", "mean", "prod", "max", "min", "softmax", "logsumexp"):
        yield getattr(strew, f"segment_{name}"), (updates, ids)
        yield partial(getattr(strew, f"segment_{name}"), axis=-1), (updates.T.copy(), ids)
    yield partial(strew.gather, axis=1), (data.T.copy(), rows)
    yield strew.gather_dot, (data, rows, data, ids)
    elements = rng.integers(300, size=updates.shape, dtype=np.int32)
    yield strew.gather_elements, (data, elements)
    yield partial(strew.scatter_elements, reduce="add"), (data, elements, updates)
    yield lambda x, ids: strew.segment_softmax(x, strew.Groups(ids, compact=True)), (updates, ids)
    yield (
        lambda x, rows, ids: strew.sparse_segment_mean(x, rows, strew.Groups(ids, 50)),
        (data, rows, ids),
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("entries", [0, 100, 50_000])
def test_each_operator_returns_the_cpus_bits_in_the_librarys_array(library, entries, dtype):
    upload, array_type = library
    for operator, arrays in calls(entries, dtype):
        result = operator(*map(upload, arrays))
        assert isinstance(result, array_type)
        assert bits(result) == operator(*arrays).tobytes(), operator


@pytest.mark.parametrize("name", ["torch", "cupy", "jax"])
def test_positions_and_groups_are_those_of_the_cpu(name):
    upload, array_type = LIBRARIES[name]
    rng = np.random.default_rng(0)
    data, ids = rng.integers(9, size=(5000, 4)).astype(np.float32), rng.integers(30, size=5000) * 7

    def parts(values, groups):
        found = strew.segment_max(values, groups, return_arg=True)
        return *found, groups.ids, groups.keys, groups.counts

    host = strew.Groups(ids, compact=True)
    expected = [each.tobytes() for each in parts(data, host)]
    with jax.enable_x64(True):
        made = strew.Groups(upload(ids), compact=True)
        for groups in (made, pickle.loads(pickle.dumps(made))):
            found = parts(upload(data), groups)
            assert all(isinstance(each, array_type) for each in found)
            assert list(map(bits, found)) == expected
        assert list(map(bits, parts(upload(data), host.to("cuda")))) == expected
        assert bits(strew.segment_sum(upload(data), made)) == (
            strew.segment_sum(data, made.to("cpu")).tobytes()
        )


def test_a_bad_index_raises_the_cpus_error_and_the_next_call_works(library):
    upload, _ = library
    data, good, updates = np.ones(4, np.float32), np.int32([[1], [3]]), np.float32([5, 6])
    message = r"scatter_nd_add: indices\[1, 0\] is 4, but axis 0 of data has size 4"
    with pytest.raises(IndexError, match=message):
        strew.scatter_nd_add(upload(data), upload(good + 1), upload(updates))
    result = strew.scatter_nd_add(upload(data), upload(good), upload(updates))
    assert bits(result) == np.float32([1, 6, 1, 7]).tobytes()


@pytest.mark.parametrize("name", ["torch", "cupy", "jax"])
def test_lists_and_numbers_are_sent_to_the_gpu(name):
    data = LIBRARIES[name][0](np.zeros(3, np.float32))
    assert bits(strew.scatter_nd_add(data, [[2], [2]], 0.5)) == np.float32([0, 0, 1]).tobytes()


def test_libraries_can_be_mixed():
    out = cupy.zeros(3, "float32")
    data, indices = torch.ones(3, device="cuda"), jax.numpy.asarray([[1]])
    assert strew.scatter_nd_add(data, indices, cupy.ones(1, "float32"), out=out) is out
    assert out.tolist() == [1, 2, 1]


def test_arrays_on_different_devices_are_refused():
    with pytest.raises(ValueError, match="indices is on the CPU, but another array is on GPU 0"):
        strew.gather_nd(torch.ones(3, device="cuda"), torch.tensor([[1]]))


def test_running_out_of_memory_is_a_memory_error(library):
    upload, _ = library
    data, ids = upload(np.ones(3, np.float32)), upload(np.int32([0]))
    with pytest.raises(MemoryError):
        strew.sparse_segment_sum(data, ids, ids, 1 << 42)
    assert bits(strew.sparse_segment_sum(data, ids, ids)) == np.float32([1]).tobytes()


@pytest.mark.parametrize("strategy", [None, "split_by_index", "private_copies"])
def test_a_table_of_over_four_billion_rows(strategy):
    data = torch.zeros((1 << 32) + 9, dtype=torch.int8, device="cuda")
    rows = torch.tensor([[(1 << 32) + 5], [5], [1 << 31], [(1 << 32) + 5]], device="cuda")
    with strew.planning(strategy=strategy):
        strew.scatter_nd_add(data, rows, [1, 2, 3, 4], out=data)
        strew.scatter_nd_max(data, rows, [0, 0, 9, 0], out=data)
    assert strew.gather_nd(data, rows).tolist() == [5, 2, 9, 5]
    assert data.sum(dtype=torch.int8) == 5 + 2 + 9


def test_over_two_billion_entries():
    entries = (1 << 31) + 1024
    rows = torch.ones((1, 1), dtype=torch.int32, device="cuda").expand(entries, 1)
    assert strew.scatter_nd_add(torch.zeros(2, device="cuda"), rows, 1).tolist() == [0, entries]
    torch.cuda.empty_cache()
