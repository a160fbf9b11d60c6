"""Random valid arguments, for the property tests."""

from contextlib import contextmanager, suppress

import numpy as np
from hypothesis import strategies as st

import strew
from support import INTEGERS, LAYOUTS, assert_same_bits, random_values, threads, with_layout


def is_built(isa):
    with strew.planning(isa=isa), suppress(ValueError):
        return strew.gather([1], 0) == 1
    return False


ISAS = [isa for isa in ("baseline", "avx2", "avx512") if is_built(isa)]
# Sizes on both sides of a vector and of a run.
ROW_SHAPES = [(), (1,), (3,), (8,), (17,), (2, 3), (4, 16), (65,), (300,), (0,)]
COUNTS = [0, 1, 2, 7, 33, 255, 256, 257, 600, 3000]


class Maker:
    """Makes one example. Its choices come from one seed, which spreads them evenly."""

    def __init__(self, seed):
        self.seed = seed
        self.rng = np.random.default_rng(seed)
        self.bounds = self.pick(["raise", "wrap", "drop"])
        self.special = self.pick([False, False, True])

    def __repr__(self):
        return f"Maker({self.seed})"

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def values(self, shape, dtype):
        return random_values(self.rng, shape, dtype, self.special)

    def indices(self, batch, sizes):
        """Of shape batch + (len(sizes),), reaching as far out of range as `bounds` allows."""
        dtype = self.pick([np.dtype("int32"), np.dtype("int64"), self.pick(INTEGERS)])
        sizes = np.array(sizes, np.int64)
        low = {"raise": 0, "wrap": -sizes, "drop": -1}[self.bounds] if dtype.kind == "i" else 0
        high = sizes + (self.bounds == "drop")
        return self.rng.integers(low, high, (*batch, len(sizes))).astype(dtype)

    def sizes(self, depth):
        return tuple(self.pick([1, 2, 5, 100 if depth == 1 else 7]) for _ in range(depth))

    def batch(self):
        return self.pick([(self.pick(COUNTS),)] * 4 + [(), (3, self.pick(COUNTS[:6]))])

    def lay_out(self, *arrays):
        return [with_layout(array, self.pick(LAYOUTS + ["contiguous"] * 6)) for array in arrays]

    def maybe_groups(self, ids, size):
        """1-D ids in some layout, or the Groups that stand for them."""
        (ids,) = self.lay_out(ids)
        return strew.Groups(ids, size, bounds=self.bounds) if self.pick([False, True]) else ids

    def maybe_coords(self, indices, sizes):
        """Likewise for ND indices with one batch axis."""
        (indices,) = self.lay_out(indices)
        if indices.ndim != 2 or self.pick([False, True]):
            return indices
        return strew.Groups.from_coords(indices, sizes, bounds=self.bounds)

    def ids(self, count, size):
        ids = self.indices((count,), [size])[:, 0]
        return self.pick([ids, np.sort(ids)])

    def num_segments(self, size):
        return size if self.bounds == "wrap" else self.pick([size, None])

    def around(self, size):
        """A shape that has `size` on some axis, and that axis, counted from either end."""
        before = self.pick([(), (), (1,), (3,), (2, 5), (40,)])
        shape = (*before, size, *self.pick([(), *ROW_SHAPES[: 6 if before else None]]))
        return shape, len(before) - self.pick([0, len(shape)])

    def tied_values(self, shape, dtype):
        """Often so few distinct ones that an extreme is attained many times."""
        if self.pick([False, True]):
            return self.values(shape, dtype)
        return np.asarray(self.values((3,), dtype)[self.rng.integers(3, size=shape)])

    def out_like(self, expected):
        return self.pick([None, *self.lay_out(self.values(expected.shape, expected.dtype))])

    @contextmanager
    def planning(self):
        strategy = self.pick([None, None, *strew.STRATEGIES])
        rules = self.pick(["measured", "published"])
        isa = self.pick(ISAS)
        with threads(self.pick([1, 2, 3, 7])), strew.planning(strategy, rules, isa):
            yield


makers = st.integers(0, 2**32).map(Maker)


def check(result, out, expected):
    assert out is None or result is out
    assert_same_bits(result, expected)
