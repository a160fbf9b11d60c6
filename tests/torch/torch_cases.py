"""A small call of every operator, in each way that it can address its arrays."""

import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import pytest
import torch

import strew
import strew.torch

FULL = os.environ.get("STREW_TEST_FULL") == "1"


@dataclass(frozen=True)
class Case:
    name: str
    call: Callable  # Takes a module of operators, the values, and then the indices.
    shapes: tuple
    indices: tuple

    def values(self, dtype=torch.float64, seed=0, batch=(), requires_grad=True):
        """Away from 0, where weights could cancel, and without ties."""
        generator = torch.Generator().manual_seed(seed)
        drawn = [torch.rand(batch + shape, generator=generator) + 0.5 for shape in self.shapes]
        return tuple(v.to(dtype).requires_grad_() if requires_grad else v.to(dtype) for v in drawn)

    def __call__(self, *values):
        return self.call(strew.torch, *values, *self.indices)


T = torch.tensor
IDS, ROWS = T([2, 0, 2, 3, 0, 2]), T([1, 1, 4, 0, 2, 1], dtype=torch.int32)
DROPPED_IDS, DROPPED_ROWS = T([2, -1, 2, 9, 0, 2]), T([1, 1, 7, 0, 2, 3])
WRAPPED_IDS, WRAPPED_ROWS = T([2, -4, -2, 3, 0, 2]), T([1, -4, -1, 0, 2, 1])
COORDS = T([[1, 0], [0, 2], [1, 0], [1, 2], [0, 2], [1, 0]])
DROPPED_COORDS = T([[[1, 0], [0, 3], [1, 0]], [[-1, 2], [0, 2], [1, 0]]])
ELEMENTS = T([[2, 0, 2, 1], [0, 0, 0, 2]])
GROUPS = strew.Groups(DROPPED_IDS, 4, bounds="drop")
ROW_GROUPS = strew.Groups(DROPPED_ROWS, 4, bounds="drop")  # Fewer than the tables' 5 rows.
GRID = strew.Groups.from_coords(COORDS, (2, 3))

CASES = []


def _add(name, form, shapes, indices, order, *args, **options):
    """`order` lists the arguments: a digit is a value, a letter an index."""

    def call(module, *arrays):
        values, index = arrays[: len(shapes)], arrays[len(shapes) :]
        given = [values[int(c)] if c.isdigit() else index[ord(c) - ord("i")] for c in order]
        weights = {"weights": values[1]} if "sparse" in name and len(values) > 1 else {}
        return getattr(module, name)(*given, *args, **weights, **options)

    CASES.append(Case(f"{name}-{form}", call, tuple(shapes), tuple(indices)))


for _reduce in ("sum", "mean", "prod", "max", "min", "softmax", "logsumexp"):
    _name = f"segment_{_reduce}"
    # The logsumexp of an empty segment is -inf, which has no numerical derivative.
    _full = _reduce == "logsumexp"
    _add(_name, "plain", [(6, 2)], [IDS % 2 if _full else IDS], "0i", 2 if _full else 4)
    _ids = T([1, -1, 1, 9, 0, 1]) if _full else DROPPED_IDS
    _add(_name, "drop", [(2, 6)], [_ids], "0i", 2 if _full else 4, axis=-1, bounds="drop")
    _grid = strew.Groups.from_coords(COORDS[:, :1], (2,)) if _full else GRID
    _add(_name, "grid", [(2, 6, 2)], [_grid], "0i", axis=1)
_add("segment_mean", "groups", [(6,)], [GROUPS], "0i")
_add("segment_mean", "wrap", [(6, 2)], [WRAPPED_IDS], "0i", 4, bounds="wrap")
_add("segment_max", "fill", [(6, 2)], [GROUPS], "0i", fill=-3.0)

for _reduce in ("sum", "mean", "sqrtn", "max", "min"):
    _name = f"sparse_segment_{_reduce}"
    _add(_name, "plain", [(5, 2)], [ROWS, IDS], "0ij", 4)
    _add(_name, "drop", [(5, 2)], [DROPPED_ROWS, DROPPED_IDS], "0ij", 4, bounds="drop")
    _add(_name, "groups", [(5,)], [ROW_GROUPS, GROUPS], "0ij")
    if _reduce in ("max", "min"):
        _add(_name, "wrap", [(5, 2)], [WRAPPED_ROWS, WRAPPED_IDS], "0ij", 4, bounds="wrap")
        _add(_name, "grid", [(2, 3, 2)], [GRID, GRID], "0ij")
        continue
    _add(_name, "weights", [(5, 2), (6,)], [ROWS, IDS], "0ij", 4)
    _add(_name, "heads", [(5, 2, 2), (6, 2)], [DROPPED_ROWS, GROUPS], "0ij", bounds="drop")
    _add(_name, "grid", [(2, 3, 2), (6, 2)], [GRID, GRID], "0ij")

for _reduce in ("add", "sub", "mul", "update", "max", "min"):
    _name = f"scatter_nd_{_reduce}"
    _add(_name, "plain", [(2, 3, 2), (6, 2)], [COORDS], "0i1")
    _add(_name, "drop", [(2, 3), (2, 3)], [DROPPED_COORDS], "0i1", bounds="drop")
    _add(_name, "scalar", [(4, 2), ()], [GROUPS], "0i1")
    _name, _options = "scatter_elements", {"axis": -1, "reduce": _reduce}
    _add(_name, _reduce, [(3, 3), (2, 4)], [ELEMENTS], "0i1", **_options)
    _add(_name, f"{_reduce}-scalar", [(2, 2), ()], [ELEMENTS], "0i1", bounds="drop", **_options)
_add("scatter_nd_update", "depth-0", [(2,), (3, 2)], [torch.zeros(3, 0, dtype=int)], "0i1")
_add("scatter_elements", "groups", [(4,), (6,)], [GROUPS], "0i1", reduce="max")
_add("scatter_nd", "plain", [(6, 2)], [COORDS], "i0", (2, 3, 2))
_add("scatter_nd", "scalar", [()], [DROPPED_COORDS], "i0", (2, 3, 2), bounds="drop")

_add("gather", "plain", [(5, 2)], [ROWS], "0i")
_add("gather", "matrix", [(2, 2, 2)], [ELEMENTS], "0i", axis=1, bounds="drop", fill=7)
_add("gather", "one", [(3, 2)], [T(-1)], "0i", bounds="wrap")
_add("gather", "groups", [(5, 2)], [ROW_GROUPS], "0i")
_add("gather", "grid", [(2, 2, 3)], [GRID], "0i", axis=-1)
_add("gather_nd", "plain", [(2, 3, 2)], [COORDS], "0i")
_add("gather_nd", "batch", [(2, 2, 3)], [DROPPED_COORDS], "0i", batch_dims=1, bounds="drop", fill=1)
_add("gather_nd", "grid", [(2, 3)], [GRID], "0i")
_add("gather_elements", "plain", [(3, 3)], [ELEMENTS], "0i", axis=1)
_add("gather_dot", "plain", [(5, 3), (4, 3)], [ROWS, IDS], "0i1j")
_add("gather_dot", "heads", [(5, 2, 2), (2, 3, 2, 2)], [ROW_GROUPS, GRID], "0i1j")


def each_case(one_in=1, where=lambda case: True):
    """Runs a test on all cases, or on a fixed share of them unless STREW_TEST_FULL is set."""

    def decorate(test):
        chosen = [
            case
            for case in CASES
            if where(case)
            and (FULL or zlib.crc32(f"{test.__name__}{case.name}".encode()) % one_in == 0)
        ]
        return pytest.mark.parametrize("case", chosen, ids=lambda case: case.name)(test)

    return decorate


def result_and_gradients(function, values):
    result = function(*values)
    upstream = torch.linspace(-1, 2, result.numel()).to(result).view(result.shape)
    return result.detach(), *torch.autograd.grad(result, values, upstream)


def assert_equal(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
