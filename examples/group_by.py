"""A group-by in NumPy: several statistics for each key, from one sort."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import strew


def summarise(customer: NDArray[Any], amount: NDArray[Any]) -> dict[str, Any]:
    groups = strew.Groups(customer, compact=True)  # The ids may be huge, and far apart.
    mean = strew.segment_mean(amount, groups)
    deviation = amount - strew.gather(mean, groups)
    largest, order = strew.segment_max(amount, groups, return_arg=True)
    return {
        "customer": groups.keys,
        "orders": groups.counts,
        "total": strew.segment_sum(amount, groups),
        "mean": mean,
        "std": np.sqrt(strew.segment_mean(deviation**2, groups)),
        "largest": largest,
        "its order": order,
    }


def main() -> None:
    customer = np.array([9_000_000_017, 42, 9_000_000_017, 512, 42, 9_000_000_017])
    amount = np.array([30, 5, 70, 12, 9, 20])
    for name, column in summarise(customer, amount).items():
        print(f"{name:<10}", *(f"{round(value, 1):>11}" for value in column.tolist()))


if __name__ == "__main__":
    main()
