"""The memory floor of the scatter that touches as many bytes, in the same pattern."""

from dataclasses import replace

import numpy as np

from bench.case import Case
from bench.indices import Indices
from bench.inputs import Inputs
from bench.libraries import Setup, with_floor
from bench.operators.inputs import OperatorInputs


def calls(inputs: OperatorInputs) -> dict[str, Setup]:
    case, rows, ids = inputs.case, inputs.rows, inputs.segment_ids
    if case.kind == "groups":
        return {}
    like = Case("", "scatter_nd_add", case.dtype, case.axes, case.entry_elements, case.count)
    if case.kind == "segment":
        like, rows = replace(like, axes=(case.segments,)), ids
    elif case.kind == "sparse":
        like = replace(like, operator="sparse_segment_sum")
    elif case.kind == "dot":
        rows = ids = np.stack([rows, ids + case.rows], axis=1).ravel()
        height = case.rows + case.segments
        like = replace(like, operator="sparse_segment_sum", axes=(height,), count=rows.size)
    elif case.full_index:
        outer, _, column = np.ogrid[: case.outer, :1, : case.width]
        rows = (outer * case.rows + rows.reshape(case.outer, -1, case.width)) * case.width + column
        like = replace(like, axes=(case.rows * case.entry_elements,), width=1, count=rows.size)
    return with_floor.calls(Inputs(like, Indices(rows.ravel(), ids)))
