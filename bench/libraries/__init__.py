"""What is timed: strew, its peers and the memory floor, a module each."""

import importlib
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any, Protocol, cast

from bench.case import Array
from bench.inputs import Inputs

Run = Callable[[], Any]  # The timed call. It returns the result, in the library's own form.
Setup = Callable[[], Run]  # Untimed: conversion, compilation. It raises if the call cannot serve.

# Below any weight, and above zero even in float16: what an empty segment's zeros are divided by.
TINY_DIVISOR = 2**-10

STREW = "strew"
STREW_JAX = "strew_jax"
OURS = (STREW, STREW_JAX)
FLOOR = "floor"
PEERS = {
    "jax": "JAX",
    "pytorch": "PyTorch",
    "tensorflow": "TensorFlow",
    "onnxruntime": "ONNX Runtime",
    "numpy": "NumPy/SciPy",
}
OPERATOR_PEERS = PEERS | {"groupies": "numpy_groupies"}
_IMPORTS = {
    STREW_JAX: ("strew", "jax"),
    FLOOR: ("strew_bench",),
    "pytorch": ("torch",),
    "onnxruntime": ("onnx", "onnxruntime"),
    "numpy": ("scipy",),
    "groupies": ("numpy_groupies", "numba"),
}


class Library(Protocol):
    STRIDED: bool  # Whether its arrays can have strides.

    def configure(self, threads: int) -> str:
        """Runs once, before any call, and returns the version."""

    def calls(self, inputs: Inputs) -> Mapping[str, Setup]:
        """Its ways to compute the case, likeliest first. Listing them makes no array."""

    def to_numpy(self, result: Any) -> Array: ...


def after(flatten: Callable[[], object], setup: Setup) -> Run:
    """A call that takes row numbers, timed together with computing them from the coordinates."""
    call = setup()

    def run() -> Any:
        flatten()
        return call()

    return run


def is_installed(name: str) -> bool:
    return all(map(find_spec, _IMPORTS.get(name, (name,))))


def load(name: str) -> Library:
    return cast(Library, importlib.import_module(f"{__name__}.with_{name}"))
