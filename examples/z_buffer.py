"""A z-buffer: each pixel shows the nearest of the points that fall on it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import strew


def render(
    pixels: NDArray[Any], depth: NDArray[Any], colour: NDArray[Any], shape: tuple[int, int]
) -> tuple[Any, Any]:
    """The image and its depths. Points off the screen are dropped, and the first of a tie wins."""
    far = np.full(shape, np.inf, depth.dtype)
    nearest, point = strew.scatter_nd_min(far, pixels, depth, bounds="drop", return_arg=True)
    # A pixel that no point reached has position -1, which the gather fills with 0.
    return strew.gather(colour, point, bounds="drop"), nearest


def sphere(centre: tuple[float, float, float], radius: float) -> NDArray[np.float64]:
    directions = np.random.default_rng(0).standard_normal((50_000, 3))
    unit = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return np.asarray(centre + radius * unit)


def main() -> None:
    spheres = [sphere((5, 7, 10), 4.5), sphere((7.5, 12, 8), 4)]
    points = np.concatenate(spheres)
    colour = np.repeat([1, 2], [len(each) for each in spheres])
    pixels = np.floor(points[:, :2] * (1, 2)).astype(np.int32)  # A character is twice as tall.
    image, _ = render(pixels, points[:, 2], colour, (10, 36))
    for row in image:
        print("".join(".o#"[value] for value in row))


if __name__ == "__main__":
    main()
