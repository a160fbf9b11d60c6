"""Index arrays."""

from dataclasses import dataclass

import numpy as np

from bench.case import Array, Case, Pattern

ZIPF_EXPONENT = 1.1
HOT_SHARE = 0.7


@dataclass(frozen=True)
class Indices:
    rows: Array  # The table row of each entry, with the indexed axes flattened.
    segment_ids: Array  # Empty unless the operator takes them.


def draw_indices(case: Case) -> Indices:
    rng = np.random.default_rng([case.seed, 0])
    rows = _draw(rng, case.pattern, case.rows, case.index_count)
    segment_ids = np.empty(0)
    if case.family == "segment":
        segment_ids = _draw(rng, case.segment_pattern, case.segments, case.count)
        if case.sorted_segments:
            segment_ids.sort()
    return Indices(
        rows.astype(case.index_dtype, copy=False), segment_ids.astype(case.index_dtype, copy=False)
    )


def _draw(rng: np.random.Generator, pattern: Pattern, size: int, count: int) -> Array:
    if pattern == "zipf":
        return (rng.zipf(ZIPF_EXPONENT, count) - 1) % size
    if pattern == "one_hot":
        return np.full(count, rng.integers(size))
    if pattern == "unique":
        # One row from each of `count` stretches, which costs nothing table-sized.
        starts = np.arange(count) * size // count
        return rng.permutation(starts + rng.integers(max(size // count, 1), size=count))
    ids = rng.integers(size, size=count)
    if pattern == "hot":
        ids[rng.random(count) < HOT_SHARE] = rng.integers(size)
    if pattern == "sorted":
        ids.sort()
    return ids
