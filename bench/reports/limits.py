"""A table for each of the limits."""

from collections.abc import Callable
from statistics import geometric_mean
from typing import Any

from bench.libraries import FLOOR, STREW
from bench.reports.markdown import (
    Record,
    figure,
    milliseconds,
    page,
    plan_name,
    ratio,
    setting,
    table,
    times,
)
from bench.reports.workloads import peers_of, seconds, speed_up

TARGET_NANOSECONDS = {"NumPy": 1000, "PyTorch": 2000, "C++": 200}
TARGET_C_OVER_CPP = 1.05


def _call_cost(costs: dict[str, dict[str, float]]) -> str:
    rows = [[call, *(figure(each.get(call)) for each in costs.values())] for call in costs["NumPy"]]
    rows.append(["Target", *(figure(TARGET_NANOSECONDS.get(name)) for name in costs)])
    header = ["Call", *costs]
    if "C" in costs:
        header.append("C / C++")
        ratios = [ratio(costs["C"].get(call), costs["C++"].get(call)) for call in costs["NumPy"]]
        for row, each in zip(rows, [*ratios, TARGET_C_OVER_CPP], strict=True):
            row.append(times(each))
    return page("### A call with 8 indices, in nanoseconds", table(header, rows))


def _timed(pair: Record) -> list[str]:
    first, second = (side.get(STREW) for side in pair["sides"])
    return [pair["name"], milliseconds(first), milliseconds(second), times(ratio(second, first))]


def _scratch(pair: Record) -> list[str]:
    return [f"{side['plan']['scratch_bytes']:,}" for side in pair["sides"]]


def _hot_row(pairs: list[Record]) -> str:
    header = ["Workload", "Uniform, ms", "Hot, ms", "Hot / uniform", "Uniform plan", "Hot plan"]
    rows = ([*_timed(pair), *(plan_name(side["plan"]) for side in pair["sides"])] for pair in pairs)
    return page("### 70% of the entries on one row", table(header, rows))


def _tall_table(pairs: list[Record]) -> str:
    header = [
        "Scatter",
        "100k rows, ms",
        "100M rows, ms",
        "Ratio",
        "Scratch, 100k",
        "Scratch, 100M",
    ]
    rows = ([*_timed(pair), *_scratch(pair)] for pair in pairs)
    return page("### 1,000 updates in place (scratch in bytes)", table(header, rows))


def _growth(pairs: list[Record]) -> str:
    header = ["Workload", "1x, ms", "10x, ms", "Growth", "Floor's", "Scratch, 1x", "Scratch, 10x"]
    rows = []
    for pair in pairs:
        small, large = (side.get(FLOOR) for side in pair["sides"])
        rows.append([*_timed(pair), times(ratio(large, small)), *_scratch(pair)])
    return page("### Ten times the entries and rows (scratch in bytes)", table(header, rows))


def _scaling(runs: list[Record]) -> str:
    def across(heading: str, gain: Callable[[Record, Record], float | None]) -> str:
        """`gain` takes a workload on some threads, and the same on one."""
        alone = runs[0]["workloads"]
        columns = [list(map(gain, run["workloads"], alone)) for run in runs]
        rows = [
            [workload["case"]["name"], milliseconds(seconds(workload, STREW)), *map(times, gains)]
            for workload, *gains in zip(alone, *columns, strict=True)
        ]
        known = [list(filter(None, column)) for column in columns]
        means = [times(geometric_mean(column) if column else None) for column in known]
        header = ["Workload", "strew on 1, ms", *(str(run["threads"]) for run in runs)]
        return page(f"### {heading}", table(header, [*rows, ["Geometric mean", "", *means]]))

    peers = peers_of(runs[0])
    gains: dict[str, Callable[[Record, Record], float | None]] = {
        "Speed-up over one thread": lambda many, one: ratio(
            seconds(one, STREW), seconds(many, STREW)
        )
    }
    if FLOOR in runs[0]["versions"]:
        gains["Time over the floor"] = lambda many, _: ratio(
            seconds(many, STREW), seconds(many, FLOOR)
        )
    if peers:
        gains["Speed-up over the fastest peer"] = lambda many, _: speed_up(many, peers)
    tables = (across(f"{heading}, by threads", gain) for heading, gain in gains.items())
    return page(*tables)


CHECKS: dict[str, Callable[[Any], str]] = {
    "call-cost": _call_cost,
    "hot-row": _hot_row,
    "tall-table": _tall_table,
    "growth": _growth,
    "scaling": _scaling,
}


def report(result: Record) -> str:
    versions = result["scaling"][0]["versions"] if "scaling" in result else result["versions"]
    tables = (show(result[check]) for check, show in CHECKS.items() if check in result)
    return page(setting(result | {"versions": versions}), *tables)
