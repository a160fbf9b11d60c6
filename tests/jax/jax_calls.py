"""A small call of each operator."""

import os
from dataclasses import dataclass, field

import numpy as np

FULL = os.environ.get("STREW_TEST_FULL") == "1"
RNG = np.random.default_rng(0)
# Segment 3 is empty, and so is row 1 of the table.
IDS = np.array([2, 0, 2, 4, 1, 2, 0], np.int32)
ROWS = np.array([3, 3, 0, 2, 4, 5, 0], np.int32)
CELLS = np.array([[[1, 2], [0, 0]], [[1, 2], [3, 1]], [[1, 2], [0, 0]]], np.int32)
ELEMENTS = np.array([[1, 1, 0, 2], [2, 0, 2, 2]], np.int32)


def normal(*shape):
    return RNG.normal(size=shape)


@dataclass
class Call:
    operator: str
    arrays: dict
    options: dict = field(default_factory=dict)
    note: str = ""

    def __str__(self):
        return "-".join(filter(None, (self.operator, self.note)))

    @property
    def values(self):
        return {name: x for name, x in self.arrays.items() if x.dtype.kind == "f"}

    @property
    def indices(self):
        return {name: x for name, x in self.arrays.items() if x.dtype.kind == "i"}

    def on(self, module, arrays=(), **options):
        return getattr(module, self.operator)(
            **self.arrays | dict(arrays), **self.options | options
        )


def _calls():
    for name in ("sum", "mean", "prod", "max", "min", "softmax", "logsumexp"):
        arrays = {"data": normal(2, 7, 3), "segment_ids": IDS}
        # A finite difference of -inf is no use.
        if name == "logsumexp":
            arrays["segment_ids"] = IDS % 4 % 3
        count = int(arrays["segment_ids"].max()) + 1
        yield Call(f"segment_{name}", arrays, {"num_segments": count, "axis": -2})
    for name in ("sum", "mean", "sqrtn", "max", "min"):
        arrays = {"data": normal(6, 2, 3), "indices": ROWS, "segment_ids": IDS}
        yield Call(f"sparse_segment_{name}", arrays, {"num_segments": 5})
        if name not in ("max", "min"):
            weights = {"weights": 1 + RNG.random((7,) if name == "mean" else (7, 2))}
            yield Call(f"sparse_segment_{name}", arrays | weights, {"num_segments": 5}, "weighted")
    for name in ("add", "sub", "mul", "update", "max", "min"):
        arrays = {"data": normal(4, 3, 2), "indices": CELLS, "updates": normal(3, 2, 2)}
        yield Call(f"scatter_nd_{name}", arrays)
        if name in ("add", "max"):
            yield Call(f"scatter_nd_{name}", arrays | {"updates": np.array(0.1)}, note="scalar")
        if name not in ("sub", "min"):
            arrays = {"data": normal(3, 3), "indices": ELEMENTS, "updates": normal(2, 4)}
            yield Call("scatter_elements", arrays, {"axis": 1, "reduce": name}, name)
    yield Call("scatter_nd", {"indices": CELLS, "updates": normal(3, 2, 2)}, {"shape": (4, 3, 2)})
    yield Call("gather_nd", {"data": normal(4, 3, 2), "indices": CELLS}, {"fill": 7})
    arrays = {"data": normal(3, 4, 3, 2), "indices": CELLS}
    yield Call("gather_nd", arrays, {"batch_dims": 1}, "paired")
    yield Call("gather", {"data": normal(2, 3, 2), "indices": ELEMENTS}, {"axis": 1, "fill": 7})
    yield Call("gather_elements", {"data": normal(3, 3), "indices": ELEMENTS}, {"axis": 1})
    arrays = {"a": normal(6, 2, 3), "a_indices": ROWS, "b": normal(5, 2, 3), "b_indices": IDS}
    yield Call("gather_dot", arrays)


CALLS = list(_calls())


def one_of_each_family(calls):
    """For what does not depend on the reduction. Compiling is what takes the time."""

    def family(call):
        return (
            tuple(call.arrays),
            call.note == "scalar",
            call.operator * ("gather" in call.operator),
        )

    return (
        calls if FULL else list({(family(c), "elements" in c.operator): c for c in calls}.values())
    )


def spoiled(call, value):
    """The call's index arrays, with `value` at another place in each."""
    arrays = {name: x.copy() for name, x in call.indices.items()}
    for place, array in enumerate(arrays.values()):
        array.flat[2 + place] = value
    return arrays


def assert_same_bits(found, wanted):
    found, wanted = np.asarray(found), np.asarray(wanted)
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    assert found.tobytes() == wanted.tobytes(), (found, wanted)
