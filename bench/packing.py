"""Strided cases, for the libraries whose arrays have no strides."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bench.indices import Indices
from bench.inputs import Inputs
from bench.libraries import Library, Run, Setup

# With this many rows to an entry, copying the table loses to any call that reads it where it is.
MAX_ROWS_PER_ENTRY = 16


def packed_calls(library: Library, strided: Inputs) -> dict[str, Setup]:
    """The library's calls on contiguous copies. Copying in, and back if in place, is timed."""
    case = strided.case
    names = ["table"] * (case.operator != "scatter_nd") + ["updates"] * (case.family == "scatter")
    if "table" in names and case.rows > MAX_ROWS_PER_ENTRY * case.count:
        return {}
    packed = Inputs(replace(case, layout="contiguous"), Indices(strided.rows, strided.segment_ids))

    def pack() -> None:
        for name in names:
            np.copyto(getattr(packed, name), getattr(strided, name))

    def with_copies(setup: Setup) -> Run:
        pack()
        call = setup()

        def run() -> Any:
            pack()
            result = call()
            if case.overwrites_table:
                np.copyto(strided.table, library.to_numpy(result).reshape(strided.table.shape))
            return result

        return run

    calls = library.calls(packed)
    return {f"copy, {label}": partial(with_copies, setup) for label, setup in calls.items()}
