"""Trains an embedding table by sparse updates, whose cost does not depend on its height."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import strew


def step(
    table: NDArray[Any], tokens: NDArray[Any], offsets: NDArray[Any], wanted: NDArray[Any]
) -> float:
    """One step of gradient descent, in place, on the squared error of each bag's mean."""
    bags = strew.Groups.from_offsets(offsets)
    error = strew.sparse_segment_mean(table, tokens, bags) - wanted

    # The gradient is the same lookup the other way round: from bags to the rows in use.
    rows = strew.Groups(tokens, len(table), compact=True)
    share = error / np.maximum(bags.counts, 1)[:, None].astype(table.dtype)
    gradient = strew.sparse_segment_sum(share, bags, rows)
    strew.scatter_nd_sub(table, rows.keys[:, None], gradient, out=table)
    return float((error**2).sum() / 2)


def main() -> None:
    rng = np.random.default_rng(0)
    table = np.zeros((1_000_000, 16), np.float32)
    offsets = np.append(0, rng.integers(1, 8, 200).cumsum())
    tokens = rng.choice(rng.integers(len(table), size=2000), offsets[-1])
    wanted = rng.standard_normal((200, 16), np.float32)
    for number in range(21):
        loss = step(table, tokens, offsets, wanted)
        if number % 10 == 0:
            print(f"step {number:2}: loss {loss:.0f}")
    print(f"{table.any(axis=1).sum()} of {len(table)} rows have changed")


if __name__ == "__main__":
    main()
