"""numpy_groupies, compiled by numba. It has only the calls of bench.operators."""

from importlib.metadata import version

import numpy as np

from bench.case import Array
from bench.inputs import Inputs
from bench.libraries import Setup

STRIDED = True


def configure(threads: int) -> str:
    return f"{version('numpy_groupies')}/{version('numba')}"


def calls(inputs: Inputs) -> dict[str, Setup]:
    return {}


def to_numpy(result: Array) -> Array:
    return np.asarray(result)
