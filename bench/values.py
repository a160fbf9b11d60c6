"""Value arrays. Each repeats a seeded block, so making one is as quick as copying one."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.case import Array, Case, Layout, is_exact

# A prime, so that the block does not line up with the rows.
HALF_BLOCK = 16_381
CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Starts on a cache line, as the peers' own arrays do; JAX would copy any other."""
    size = math.prod(shape) * dtype.itemsize
    memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def aligned_copy(array: Array) -> Array:
    copy = aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


@dataclass(frozen=True)
class Values:
    """A (rows, width) array whose memory is `block`, repeated."""

    block: Array
    rows: int
    width: int
    layout: Layout = "contiguous"

    @property
    def steps(self) -> tuple[int, int]:
        """The strides, in elements."""
        return {
            "contiguous": (self.width, 1),
            "padded": (2 * self.width, 1),
            "stepped": (2 * self.width, 2),
            "transposed": (1, self.rows),
        }[self.layout]

    def array(self) -> Array:
        size = max(self.rows * self.steps[0], self.width * self.steps[1])
        memory = aligned_empty((size,), self.block.dtype)
        whole = size - size % self.block.size
        memory[:whole].view(np.uint8).reshape(-1, self.block.nbytes)[:] = self.block.view(np.uint8)
        memory[whole:] = self.block[: size - whole]
        strides = tuple(step * memory.itemsize for step in self.steps)
        return np.ndarray((self.rows, self.width), memory.dtype, memory.view(np.uint8), 0, strides)

    def take(self, rows: Array, columns: Array) -> Array:
        """array()[rows][:, columns].T, without making the array."""
        period = self.block.size
        row_places = rows.astype(np.int64) * self.steps[0] % period
        column_places = columns * self.steps[1] % period
        return np.asarray(np.tile(self.block, 2).take(column_places[:, None] + row_places))


def table_values(case: Case) -> Values:
    return Values(value_block(case, stream=1), case.rows, case.width, case.layout)


def update_values(case: Case) -> Values:
    block = value_block(case, stream=2)
    if case.reduction == "mul" and not is_exact(block.dtype):
        # Any other factor reaches zero or infinity when a call is repeated in place.
        block = np.sign(block)
    elif case.reduction == "mul" and block.dtype != bool:
        block |= 1
    return Values(block, case.count, case.width, case.layout)


def weight_values(case: Case) -> Values:
    # Positive and near 1, so that no divisor cancels and no half-precision product is subnormal.
    weights = np.abs(value_block(case, stream=3).astype(np.float64)) * 64
    return Values(weights.astype(case.value_dtype), case.count, 1)


def value_block(case: Case, stream: int) -> Array:
    rng = np.random.default_rng([case.seed, stream])
    dtype = case.value_dtype
    if dtype.kind == "b":
        return rng.random(2 * HALF_BLOCK) < 0.5
    if is_exact(dtype):
        info = np.iinfo(dtype)
        return rng.integers(
            max(info.min, -(1 << 20)), min(info.max, 1 << 20), 2 * HALF_BLOCK, dtype
        )

    # Away from zero, so that a lost update shows. Small and summing to zero, so that float16 stays
    # finite however often a call is repeated in place.
    def draw() -> Array:
        values: Array = rng.uniform(1 / 128, 1 / 64, HALF_BLOCK) * rng.choice((-1, 1), HALF_BLOCK)
        return values

    half = draw() + 1j * draw() if dtype.kind == "c" else draw()
    return np.concatenate([half, -half]).astype(dtype)
