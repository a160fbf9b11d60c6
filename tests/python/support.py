"""Arrays, layouts and checks that the tests share."""

import os
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import ml_dtypes
import numpy as np

import strew
from reference import is_real_float

ROOT = Path(__file__).parents[2]
FULL = os.environ.get("STREW_TEST_FULL") == "1"

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype("float32"), np.dtype("float64"), np.dtype("float16"), BFLOAT16]
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (64, 32, 16, 8)]
COMPLEX = [np.dtype("complex64"), np.dtype("complex128")]
BOOL = np.dtype(bool)
REALS = FLOATS + INTEGERS
DTYPES = [*REALS, BOOL, *COMPLEX]

SCATTER_DTYPES = {
    "add": DTYPES,
    "sub": REALS + COMPLEX,
    "mul": [*REALS, BOOL],
    "update": DTYPES,
    "max": [*REALS, BOOL],
    "min": [*REALS, BOOL],
}
SEGMENT_DTYPES = {"sum": DTYPES, "mean": [*REALS, BOOL], "sqrtn": FLOATS}
LAYOUTS = ["contiguous", "transposed", "reversed", "stepped", "unaligned", "byte-swapped"]


def scatter_op(reduction):
    return getattr(strew, f"scatter_nd_{reduction}")


def segment_op(reduction):
    return getattr(strew, f"sparse_segment_{reduction}")


@contextmanager
def threads(count):
    before = strew.get_num_threads()
    strew.set_num_threads(count)
    try:
        yield
    finally:
        strew.set_num_threads(before)


def random_values(rng, shape, dtype, special=False):
    """With `special`, some floats are NaN, infinite, zero or subnormal."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    values = rng.standard_normal(shape)
    if dtype.kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    elif special:
        tiny = float(ml_dtypes.finfo(dtype).smallest_subnormal)
        odd = rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0, 0.0, -0.0, tiny, -tiny], shape)
        values = np.where(rng.random(shape) < 0.2, odd, values)
    return np.asarray(values).astype(dtype)


def with_layout(array, layout):
    """A writable copy that shows the same values."""
    if layout == "byte-swapped" and array.dtype != BFLOAT16:
        return array.astype(array.dtype.newbyteorder())
    if layout == "unaligned":
        copy = np.zeros(array.shape, [("pad", "u1"), ("value", array.dtype)])["value"]
    elif layout == "transposed":
        copy = np.zeros(array.shape[::-1], array.dtype).T
    elif layout == "reversed" and array.ndim > 0:
        copy = np.flip(np.zeros(array.shape, array.dtype))
    elif layout == "stepped":
        larger = np.zeros([2 * size for size in array.shape], array.dtype)
        copy = larger[(..., *[slice(None, None, 2)] * array.ndim)]
    else:
        copy = np.zeros(array.shape, array.dtype)
    copy[...] = array
    return copy


def bits_of(array):
    """One unsigned integer per real number, with every NaN alike."""
    array = np.array(array, array.dtype.newbyteorder("="), order="C", ndmin=1)
    if array.dtype.kind == "c":
        array = array.view(array.real.dtype)
    if is_real_float(array.dtype):
        array[np.isnan(array)] = np.nan
    return array.view(f"u{array.itemsize}")


def assert_same_bits(actual, expected):
    assert actual.dtype.name == expected.dtype.name
    assert actual.shape == expected.shape
    np.testing.assert_array_equal(bits_of(actual), bits_of(expected))


def numpy_bytes_taken(function, *arguments, **keywords):
    """The most memory that NumPy and Python held for the call."""
    tracemalloc.start()
    try:
        function(*arguments, **keywords)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run_python(*arguments, **environment):
    """Runs a fresh interpreter, with extra environment variables. None unsets one."""
    merged = {**os.environ, **environment}
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env={name: value for name, value in merged.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def output_of(script, **environment):
    finished = run_python("-c", script, **environment)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()
