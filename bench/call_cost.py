"""Prints the nanoseconds that a call with 8 indices takes, as native/call_cost.cc does for C++.

The argument names the module whose arrays are passed: numpy or torch.
"""

import importlib
import json
import sys
import timeit
from statistics import median

import strew

BATCH = 2000
CALLS = {
    "scatter_nd_add": "(data, coordinates, updates, out=data)",
    "scatter_nd_max": "(data, coordinates, updates, out=data)",
    "sparse_segment_mean": "(data, ids, segment_ids, out=means)",
    "gather_nd": "(data, coordinates, out=updates)",
    "sparse_segment_mean, new result": "(data, ids, segment_ids, 4)",
    "gather_nd, new result": "(data, coordinates)",
}


def nanoseconds(module: str) -> dict[str, float]:
    arrays = importlib.import_module(module)
    ids = arrays.asarray([61, 3, 98, 17, 42, 3, 75, 29])
    names = {
        "strew": strew,
        "data": arrays.ones((100, 16), dtype=arrays.float32),
        "updates": arrays.full((8, 16), 0.5, dtype=arrays.float32),
        "means": arrays.zeros((4, 16), dtype=arrays.float32),
        "ids": ids,
        "coordinates": ids.reshape(8, 1),
        "segment_ids": arrays.asarray([0, 0, 0, 1, 2, 2, 3, 3]),
    }
    costs = {}
    for label, arguments in CALLS.items():
        statement = f"strew.{label.partition(',')[0]}{arguments}"
        batches = timeit.repeat(statement, globals=names, repeat=51, number=BATCH)
        costs[label] = median(batches) / BATCH * 1e9
    return costs


if __name__ == "__main__":
    print(json.dumps(nanoseconds(sys.argv[1])))
