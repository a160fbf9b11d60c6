"""Both calls in a row of docs/migrating.md give the same result."""

import re

import numpy as np
import pytest

import strew
from support import ROOT

LIBRARIES = {"NumPy": "numpy", "PyTorch": "torch", "TensorFlow": "tensorflow", "JAX": "jax"}
SECTIONS = dict(
    re.findall(
        r"^## (\w+)\n(.*?)(?=^## )", (ROOT / "docs" / "migrating.md").read_text(), re.M | re.S
    )
)
ROWS = [
    (library, *calls)
    for title, library in LIBRARIES.items()
    for calls in re.findall(r"^\| `(.*?)` \| `(.*?)` \|", SECTIONS[title], re.M)
]


def names_for(library):
    module, rng = pytest.importorskip(library), np.random.default_rng(0)
    n, entries, width = 6, 20, 3
    # Only NumPy's reduceat cannot give an empty segment.
    offsets = np.array([0, 3, 4 if library == "numpy" else 3, 9, 10, 16, entries])
    # Some rows get no entry.
    ids, cells = rng.choice([0, 2, 3, 5], entries), rng.integers(n, size=(entries, width))
    arrays = {
        "x": rng.standard_normal((entries, width), np.float32),
        "t": rng.standard_normal((n, width), np.float32),
        "v": rng.standard_normal(entries, np.float32),
        "w": rng.standard_normal(entries, np.float32),
        "ids": ids,
        "sorted_ids": np.sort(ids),
        "rows": rng.integers(n, size=entries),
        "columns": rng.integers(width, size=entries),
        "cells": cells,
        "offsets": offsets,
    }
    names = {**vars(strew), "np": np, "n": n, "bags": strew.Groups.from_offsets(offsets)}
    if library == "torch":
        convert, aliases = module.tensor, {"torch": module, "F": module.nn.functional}
    elif library == "jax":
        convert, aliases = module.numpy.array, {"jax": module, "jnp": module.numpy}
    elif library == "tensorflow":
        convert, aliases = module.constant, {"tf": module}
    else:
        convert, aliases = np.array, {}
    return names | aliases | {name: convert(array) for name, array in arrays.items()}


def result_of(call, library):
    names = names_for(library)
    result = eval(call, names)
    return np.asarray(names["t"] if result is None else result)


def test_each_library_has_a_table():
    assert {library for library, *_ in ROWS} == set(LIBRARIES.values())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("library", "theirs", "ours"), ROWS)
def test_row(library, theirs, ours):
    expected, actual = result_of(theirs, library), result_of(ours, library)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, atol=1e-5)
