"""Pools a point cloud into voxels, without ever making the grid."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import strew


def pool(points: NDArray[Any], features: NDArray[Any], size: float) -> tuple[Any, Any, Any]:
    """The occupied voxels, the centroid of each, and the max of its points' features."""
    cells = np.floor((points - points.min(axis=0)) / size).astype(np.int64)
    voxels = strew.Groups.from_coords(cells, cells.max(axis=0) + 1, compact=True)
    return voxels.keys, strew.segment_mean(points, voxels), strew.segment_max(features, voxels)


def main() -> None:
    # Three clusters of 10 cm, up to 2 km apart: a dense grid would have 10^10 cells.
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0, 0], [2000.2, 10.2, 3.2], [40.2, 1500.2, 400.2]])
    points = rng.choice(centres, 30_000) + rng.uniform(0, 0.1, (30_000, 3))
    features = rng.random((len(points), 16), np.float32)
    cells, centroids, pooled = pool(points, features, size=0.5)
    print(f"{len(points)} points in {len(cells)} voxels, with features of shape {pooled.shape}")
    for cell, centroid in zip(cells, centroids, strict=True):
        print(cell.tolist(), "has its centroid at", centroid.round(2).tolist())


if __name__ == "__main__":
    main()
