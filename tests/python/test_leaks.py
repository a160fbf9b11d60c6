"""A million calls, failing ones among them, leave no memory and no reference behind."""

import ctypes
import gc
import pickle
import sys
from contextlib import suppress

import numpy as np
import pytest

import strew
from support import FULL


class Heap(ctypes.Structure):
    """glibc's struct mallinfo2."""

    _fields_ = (
        ("before", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("between", ctypes.c_size_t * 2),
        ("in_use", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    )


def in_use():
    """The bytes that malloc has handed out, and the blocks that Python's own allocator has."""
    gc.collect()
    measure = ctypes.CDLL(None).mallinfo2
    measure.restype = Heap
    heap = measure()
    return np.array([heap.in_use + heap.mapped, sys.getallocatedblocks()])


def failing(error, function, *args, **kwargs):
    def call():
        with suppress(error):
            function(*args, **kwargs)
            raise AssertionError("the call did not fail")

    return call


def check(quick, slow, shared, calls):
    """A slow call is made once for every 16 of a quick one."""
    one_round = quick * 16 + slow

    def run(rounds):
        for _ in range(rounds):
            for call in one_round:
                call()

    run(50)
    rounds = -(-calls // len(one_round))
    references, before = [sys.getrefcount(each) for each in shared], in_use()
    run(rounds)
    heap_bytes, blocks = in_use() - before
    # A leak in any one call would take a block, or 32 bytes of the heap, in every round.
    assert heap_bytes < 8 * rounds
    assert blocks < rounds / 4
    assert [sys.getrefcount(each) for each in shared] == references


@pytest.mark.parametrize(
    ("library", "calls"), [("numpy", 1_000_000), ("torch", 1_000_000 if FULL else 200_000)]
)
def test_calls_leak_nothing(library, calls):
    array = pytest.importorskip(library).asarray
    data, out = array(np.ones((4, 3), "f4")), array(np.ones((4, 3), "f4"))
    ids, bad, swapped = array([3, 0, 1, 3]), array([3, 0, 1, 9]), np.ones((4, 3), ">f4")
    rows, cells, groups = ids[:, None], array(np.zeros((4, 3), "i4")), strew.Groups(ids)
    quick = [
        lambda: strew.scatter_nd_add(out, rows, data, out=out),
        lambda: strew.scatter_nd_max(data, groups, data, return_arg=True),
        lambda: strew.scatter_elements(data, cells, data, reduce="min", out=out, return_arg=True),
        lambda: strew.segment_mean(data, ids),
        lambda: strew.segment_softmax(data, groups),
        lambda: strew.sparse_segment_sum(data, groups, groups, weights=data),
        lambda: strew.gather(data, bad, bounds="drop", fill=0.5),
        lambda: strew.gather_dot(data, ids, data, groups),
    ]
    slow = [
        lambda: strew.scatter_nd_update(out, [[0], [1]], 0.5, out=out, use_locking=True),
        lambda: strew.scatter_nd_add(swapped, [[1]], 2**80, out=swapped),
        lambda: strew.scatter_nd(rows, data, (4, 3)),
        lambda: strew.gather_nd(swapped, rows, out=swapped),
        lambda: strew.gather_elements(out, cells, out=out),
        lambda: strew.explain(strew.segment_sum, data, ids).tiles,
        lambda: strew.Groups(ids, compact=True).keys,
        lambda: strew.Groups.from_offsets([0, 1, 4]).counts,
        lambda: strew.Groups.from_coords(rows, (4,)).ids,
        lambda: pickle.loads(pickle.dumps(strew.Groups([0, 2]))),
        failing(IndexError, strew.segment_max, data, bad, 4, return_arg=True),
        failing(IndexError, strew.sparse_segment_mean, data, bad, groups, out=out),
        failing(IndexError, strew.Groups, bad, 4),
        failing(ValueError, strew.Groups.from_offsets, bad),
        failing(ValueError, strew.scatter_nd_add, data, rows, [[1], [2, 3]]),
        failing(ValueError, strew.gather, data, groups, bounds="clip"),
        failing(TypeError, strew.gather, data, data),
        failing(TypeError, strew.gather, data, ids, out=[]),
        failing(TypeError, strew.gather, data),
        failing(MemoryError, strew.segment_sum, data, ids, 2**55),
    ]
    check(
        quick, slow, [data, out, ids, bad, rows, groups, groups._native, swapped, data.dtype], calls
    )
