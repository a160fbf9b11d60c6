"""The 25 named workloads."""

import zlib
from dataclasses import replace

import numpy as np

from bench.case import AnyCase, Case, Pattern

SIZE_JITTER = 0.04
# A narrower row is a feature count, such as the 3 of a force, and is what its workload is about.
SMALLEST_RESCALED_WIDTH = 2048


def _scatter(
    name: str,
    dtype: str,
    axes: tuple[int, ...],
    width: int,
    count: int,
    pattern: Pattern = "uniform",
) -> Case:
    operator = "scatter_nd_" + name.partition("-")[0]
    return Case(name, operator, dtype, axes, width, count, pattern, in_place=True)


def _mean(
    name: str,
    dtype: str,
    rows: int,
    width: int,
    count: int,
    segments: int,
    pattern: Pattern = "uniform",
) -> Case:
    operator = "sparse_segment_mean"
    return Case(name, operator, dtype, (rows,), width, count, pattern, segments=segments)


WORKLOADS = {
    case.name: case
    for case in (
        _scatter("add-graph", "float32", (100_000,), 64, 1_000_000),
        _scatter("add-embedding-grad", "float32", (1_000_000,), 128, 200_000, "zipf"),
        _scatter("add-bf16", "bfloat16", (100_000,), 64, 1_000_000),
        _scatter("add-forces", "float64", (100_000,), 3, 3_000_000),
        _scatter("add-histogram", "float32", (1_000,), 1, 10_000_000),
        _scatter("add-splat", "float32", (4096, 4096), 1, 5_000_000),
        _scatter("add-wide", "float32", (64,), 65_536, 256),
        _scatter("add-small", "float32", (100,), 16, 200),
        _scatter("update-cache", "float16", (32, 2048), 1024, 512),
        _scatter("max-graph", "float32", (100_000,), 64, 1_000_000),
        _scatter("max-wide", "float32", (100, 60), 6_000, 8_000),
        _scatter("max-int8", "int8", (100_000,), 64, 1_000_000),
        _scatter("max-voxels", "float32", (512, 512, 32), 1, 2_000_000),
        _scatter("max-bool", "bool", (200, 50), 32, 100_000),
        _scatter("min-half-wide", "float16", (64, 64), 10_000, 2_000),
        _scatter("min-int64", "int64", (1_000_000,), 1, 5_000_000),
        _scatter("min-narrow", "float32", (40, 50), 20, 50_000),
        _mean("mean-bags", "float32", 1_000_000, 64, 524_288, 16_384),
        _mean("mean-half", "float16", 1_000_000, 64, 524_288, 16_384),
        _mean("mean-bf16-zipf", "bfloat16", 200_000, 128, 524_288, 16_384, "zipf"),
        _mean("mean-small-table", "float32", 1_000, 32, 1_000_000, 10_000),
        _mean("mean-long-segments", "float32", 100_000, 128, 500_000, 3),
        _mean("mean-wide", "float32", 2_000, 20_000, 1_200, 300),
        _mean("mean-scalars", "float32", 5_000_000, 1, 2_000_000, 200_000),
        _mean("mean-small", "float32", 1_000, 16, 2_048, 512),
    )
}


def workload(name: str, seed: int) -> Case:
    return rescaled(WORKLOADS[name], seed)


def rescaled(case: AnyCase, seed: int) -> AnyCase:
    """The case with its sizes moved by a few percent, so that no one shape is measured."""
    rng = np.random.default_rng([seed, zlib.crc32(case.name.encode())])

    def moved(size: int) -> int:
        return round(size * rng.uniform(1 - SIZE_JITTER, 1 + SIZE_JITTER))

    return replace(
        case,
        axes=tuple(map(moved, case.axes)),
        width=moved(case.width) if case.width >= SMALLEST_RESCALED_WIDTH else case.width,
        count=moved(case.count),
        segments=moved(case.segments),
        seed=int(rng.integers(1 << 31)),
    )
