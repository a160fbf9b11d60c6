"""Aggregates each node's neighbours in a graph with strew and with NumPy, and compares the two."""

import argparse
import hashlib
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from edge_files import EdgeFileError, read_edges
from numpy.typing import NDArray

import strew

FEATURES = 64
THREAD_COUNTS = (1, 2, 7)

Features = NDArray[np.float32]
Ids = NDArray[np.int64]


@dataclass
class Job:
    """One aggregation, written twice."""

    name: str
    with_strew: Callable[[], Features]
    with_numpy: Callable[[], Features]
    #: NumPy adds a long list one by one, and so rounds differently from strew's runs of 256.
    tolerance: float


def generate_edges(nodes: int = 50_000, edges: int = 500_000) -> Ids:
    """A random graph in which a few hubs have thousands of neighbours."""
    rng = np.random.default_rng(0)
    targets = rng.permutation(nodes)[(nodes * rng.random(edges) ** 3).astype(np.int64)]
    return np.stack([rng.integers(nodes, size=edges), targets])


def make_jobs(features: Features, sources: Ids, targets: Ids) -> list[Job]:
    nodes = len(features)
    messages = features[sources]

    def numpy_mean() -> Features:
        sums = np.zeros_like(features)
        np.add.at(sums, targets, features[sources])
        sums /= np.bincount(targets, minlength=nodes).clip(1).astype(np.float32)[:, None]
        return sums

    def numpy_max() -> Features:
        largest = features.copy()
        np.maximum.at(largest, targets, messages)
        return largest

    return [
        Job(
            "sparse_segment_mean",
            lambda: strew.sparse_segment_mean(features, sources, targets, nodes),
            numpy_mean,
            tolerance=1e-4,
        ),
        Job(
            "scatter_nd_max",
            lambda: strew.scatter_nd_max(features, targets[:, None], messages),
            numpy_max,
            tolerance=0,
        ),
    ]


def best_time(function: Callable[[], Features], repeats: int = 3) -> tuple[float, Features]:
    """The shortest of a few runs, in milliseconds, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append((time.perf_counter() - start) * 1e3)
    return min(times), result


def digest_on(threads: int, function: Callable[[], Features]) -> str:
    before = strew.get_num_threads()
    strew.set_num_threads(threads)
    digest = hashlib.sha256(function().tobytes()).hexdigest()[:16]
    strew.set_num_threads(before)
    return digest


def report(job: Job) -> bool:
    """Prints how the job went, and returns whether every check passed."""
    strew_ms, result = best_time(job.with_strew)
    numpy_ms, expected = best_time(job.with_numpy)
    difference = float(np.abs(result - expected).max())
    agrees = difference <= job.tolerance
    digests = [digest_on(threads, job.with_strew) for threads in THREAD_COUNTS]
    repeats = len(set(digests)) == 1

    print(f"\n{job.name}")
    print(f"  strew {strew_ms:.2f} ms, NumPy {numpy_ms:.2f} ms: {numpy_ms / strew_ms:.1f}x")
    print(
        f"  {'agrees' if agrees else 'DISAGREES'} with NumPy: largest difference {difference:.1g}"
    )
    for threads, digest in zip(THREAD_COUNTS, digests, strict=True):
        print(f"  digest with threads={threads}: {digest}")
    print(f"  {'the same' if repeats else 'DIFFERENT'} bits on each thread count")
    return agrees and repeats


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "edges",
        nargs="?",
        type=Path,
        help="a .npz or .npy file with integers of shape (2, n) or (n, 2), or a text file with a "
        "source and a target on each line (default: a generated graph)",
    )
    path = parser.parse_args().edges
    try:
        edges = generate_edges() if path is None else read_edges(path)
    except EdgeFileError as error:
        print(f"cannot read {path}: {error}", file=sys.stderr)
        return 2

    # Ids in real files have gaps, so number the nodes that occur.
    ids, numbers = np.unique(edges, return_inverse=True)
    sources, targets = numbers.reshape(edges.shape)
    features = np.random.default_rng(1).standard_normal((len(ids), FEATURES), dtype=np.float32)
    print(f"strew {strew.__version__}, {strew.get_isa()}, threads={strew.get_num_threads()}")
    print(f"{len(ids):,} nodes with {FEATURES} features each, and {len(sources):,} edges")
    passed = [report(job) for job in make_jobs(features, sources, targets)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
