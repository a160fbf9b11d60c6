"""The memory floor: native/floor.cc, in a few settings of which the quickest counts."""

import ctypes
from functools import partial

import numpy as np

from bench.case import Array
from bench.inputs import Inputs
from bench.libraries import Run, Setup
from bench.native import native_file

STRIDED = False
PREFETCH_DISTANCES = (0, 16, 48, 128)

_touch_rows = ctypes.CDLL(native_file("floor.so")).touch_rows
_thread_counts = {1}


def configure(threads: int) -> str:
    _thread_counts.add(threads)
    return ""


def calls(inputs: Inputs) -> dict[str, Setup]:
    return {
        f"{threads} threads, {ahead} ahead": partial(_setup, inputs, threads, ahead)
        for threads in sorted(_thread_counts, reverse=True)
        for ahead in PREFETCH_DISTANCES
    }


def to_numpy(result: int) -> Array:
    raise TypeError("the floor computes nothing")


def _setup(inputs: Inputs, threads: int, ahead: int) -> Run:
    case = inputs.case
    stream = inputs.updates if case.family == "scatter" else inputs.segment_ids
    return partial(
        _touch_rows,
        inputs.table.ctypes.data_as(ctypes.c_void_p),
        ctypes.c_int64(inputs.table.nbytes // case.rows),
        inputs.rows.astype(np.int64, copy=False).ctypes.data_as(ctypes.c_void_p),
        ctypes.c_int64(case.count),
        stream.ctypes.data_as(ctypes.c_void_p),
        ctypes.c_int64(stream.nbytes // case.count),
        ctypes.c_int64(ahead),
        ctypes.c_int(threads),
    )
