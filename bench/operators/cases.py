"""The named cases, and the graph jobs among them."""

from dataclasses import dataclass, replace
from typing import Any

from bench.libraries import STREW
from bench.operators.case import OperatorCase

F16, BF16, F32, F64, I64 = "float16", "bfloat16", "float32", "float64", "int64"
K, M = 1_000, 1_000_000
SORTED: dict[str, Any] = {"sorted_segments": True}
OFFSETS: dict[str, Any] = {"sorted_segments": True, "grouped": True}


def _case(
    name: str, operator: str, dtype: str, rows: int, width: int, count: int, **more: Any
) -> OperatorCase:
    more = {"sorted_segments": False} | more
    return OperatorCase(name, operator, dtype, (rows,), width, count, **more)


def _segment(
    name: str, dtype: str, count: int, width: int, segments: int, **more: Any
) -> OperatorCase:
    """The name starts with the reduction."""
    word = name.partition("-")[0]
    case = _case(name, "", dtype, 1, width, count, segments=segments, **more)
    operator = "segment_" + word.removeprefix("arg")
    return replace(case, operator=operator, return_arg=word.startswith("arg"))


def _graph(
    name: str, operator: str, dtype: str, nodes: int, width: int, edges: int, **more: Any
) -> OperatorCase:
    return _case(name, operator, dtype, nodes, width, edges, segments=nodes, **more)


def _put(name: str, rows: int, width: int, count: int, **more: Any) -> OperatorCase:
    """The name's second word is the reduction."""
    more |= {"reduce": name.split("-")[1], "in_place": True}
    return _case(name, "scatter_elements", F32, rows, width, count, **more)


def _pick(name: str, rows: int, width: int, count: int, **more: Any) -> OperatorCase:
    return _case(name, "gather_elements", F32, rows, width, count, **more)


def _groups(name: str, count: int, segments: int, **more: Any) -> OperatorCase:
    return _case(name, "Groups", I64, 1, 1, count, segments=segments, **more)


_SUM, _MEAN, _MAX, _MIN = (f"sparse_segment_{word}" for word in ("sum", "mean", "max", "min"))
_HEADS: dict[str, Any] = {"heads": 8, "weighted": True}

CASES = {
    case.name: case
    for case in (
        _segment("sum-rows", F32, 1 * M, 32, 100 * K),
        _segment("sum-scalars", F64, 5 * M, 1, 1 * K),
        _segment("sum-offsets", F32, 1 * M, 64, 100 * K, **OFFSETS),
        _segment("sum-groups", BF16, 300 * K, 128, 30 * K, grouped=True),
        _segment("sum-last-axis", F32, 200 * K, 1, 5 * K, outer=64),
        _segment("sum-middle-axis", F32, 40 * K, 32, 4 * K, outer=16),
        _segment("sum-small", F32, 200, 16, 50),
        _segment("mean-voxels", F32, 2 * M, 4, 200 * K),
        _segment("mean-sorted-scalars", F64, 5 * M, 1, 50 * K, **SORTED),
        _segment("mean-middle-axis", F16, 2 * K, 256, 400, outer=32, **SORTED),
        _segment("mean-small", F32, 600, 64, 32, **SORTED),
        _segment("prod-rays", F32, 4 * M, 1, 60 * K, **SORTED),
        _segment("prod-small", F64, 300, 3, 40),
        _segment("max-points", F32, 400 * K, 64, 12 * K, segment_pattern="zipf"),
        _segment("max-offsets", F32, 1 * M, 64, 100 * K, **OFFSETS),
        _segment("max-last-axis", F32, 100 * K, 1, 2 * K, outer=64, **SORTED),
        _segment("max-small", F32, 1 * K, 32, 16, **SORTED),
        _segment("min-scalars", I64, 5 * M, 1, 100 * K),
        _segment("min-small", F64, 500, 1, 20),
        _segment("argmax-graph", F32, 1 * M, 64, 100 * K),
        _segment("argmin-depth", F32, 3 * M, 1, 500 * K),
        _segment("argmax-small", F32, 300, 16, 30),
        _segment("softmax-edges", F32, 2 * M, 8, 100 * K),
        _segment("softmax-offsets", F32, 1 * M, 4, 50 * K, **OFFSETS),
        _segment("softmax-last-axis", F32, 100 * K, 1, 5 * K, outer=32, **SORTED),
        _segment("softmax-small", F32, 500, 4, 100),
        _segment("logsumexp-scalars", F64, 2 * M, 1, 10 * K),
        _segment("logsumexp-rows", F32, 100 * K, 64, 5 * K, **SORTED),
        _segment("logsumexp-small", F32, 400, 1, 20),
        _case("gather-rows", "gather", F32, 100 * K, 64, 500 * K, in_place=True),
        _case("gather-last-axis", "gather", F32, 20 * K, 1, 100 * K, outer=64),
        _case("gather-middle-axis", "gather", F16, 4 * K, 128, 2 * K, outer=32),
        _case("gather-small", "gather", F32, 1 * K, 16, 100),
        _graph("neighbour-mean", _MEAN, F32, 100 * K, 64, 2 * M, **OFFSETS),
        _graph("neighbour-sum-edges", _SUM, F32, 100 * K, 16, 2 * M, grouped=True),
        _graph("neighbour-max", _MAX, F32, 50 * K, 32, 1 * M),
        _graph("neighbour-argmax", _MAX, F32, 30 * K, 64, 400 * K, return_arg=True, **OFFSETS),
        _graph("neighbour-min-labels", _MIN, I64, 500 * K, 1, 3 * M, **SORTED),
        _graph("neighbour-max-small", _MAX, F32, 100, 16, 400, **OFFSETS),
        _graph("neighbour-min-small", _MIN, F32, 100, 3, 400),
        _graph("heads-attention", _SUM, F32, 30 * K, 128, 300 * K, **_HEADS, **OFFSETS),
        _graph("heads-small", _SUM, F32, 100, 64, 400, **_HEADS),
        _graph("dot-heads", "gather_dot", F32, 30 * K, 128, 200 * K, heads=8),
        _graph("dot-offsets", "gather_dot", F32, 50 * K, 64, 500 * K, **OFFSETS),
        _graph("dot-small", "gather_dot", F32, 100, 32, 300),
        _put("elements-add-last-axis", 1 * K, 1, 2 * K, outer=2 * K, full_index=True),
        _put("elements-max-first-axis", 10 * K, 32, 100 * K, full_index=True),
        _put("elements-add-broadcast", 50 * K, 64, 500 * K),
        _put("elements-update-small", 100, 1, 5, outer=32, full_index=True),
        _pick("pick-last-axis", 4 * K, 1, 1 * K, outer=2 * K, full_index=True),
        _pick("pick-broadcast", 50 * K, 32, 200 * K),
        _pick("pick-small", 100, 1, 5, outer=32, full_index=True),
        _groups("groups-dense", 2 * M, 100 * K),
        _groups("groups-compact", 500 * K, 100 * M, segment_pattern="zipf", compact=True),
        _groups("groups-small", 500, 100),
    )
}


@dataclass(frozen=True)
class Job:
    """The rivals that a case is also timed against. None of them is asked for positions."""

    library: str
    calls: str  # How their labels start.


JOBS = {
    "neighbour-mean": Job("pytorch", "sparse.mm"),
    "argmax-graph": Job(STREW, "segment_max"),
    "softmax-edges": Job("pytorch", "scatter"),
}
