"""strew against itself: tiny calls, hot rows, huge tables, ten times the size, more threads."""

import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Any

from bench.case import Case
from bench.comparison import compare
from bench.entrants import promising_calls
from bench.lab import Lab, open_lab
from bench.libraries import FLOOR, STREW, is_installed
from bench.native import native_file
from bench.race import Pace, run_final, run_heats
from bench.session import Session
from bench.variants import PLANNER
from bench.workloads import WORKLOADS, workload

CHECKED_TERMS = 1 << 16
HEATS = Pace(turn_seconds=0.002, warm_below=0.02, min_rounds=1, max_rounds=3, seconds=0.1)
FINAL = Pace(turn_seconds=0.005, warm_below=0.05, min_rounds=5, max_rounds=15, seconds=0.5)
TALL_TABLE_ROWS = (100_000, 100_000_000)
GROWTH = 10


def call_cost() -> dict[str, dict[str, float]]:
    """Nanoseconds by front end and operator, each front end in a fresh process."""
    front_ends = {"NumPy": "numpy"} | ({"PyTorch": "torch"} if is_installed("pytorch") else {})
    commands = {
        name: [sys.executable, "-m", "bench.call_cost", module]
        for name, module in front_ends.items()
    }
    costs = {name: json.loads(subprocess.check_output(line)) for name, line in commands.items()}
    if is_installed(FLOOR):
        for call, by_language in json.loads(
            subprocess.check_output(native_file("call_cost"))
        ).items():
            for language, nanoseconds in by_language.items():
                costs.setdefault(language, {})[call] = nanoseconds
    return costs


def hot_row(cases: Sequence[Case], threads: int) -> list[dict[str, Any]]:
    """The row that is hot is one of the result's: a segment, in a segment reduction."""

    def pair(case: Case) -> tuple[Case, Case]:
        if case.family == "segment":
            return case, replace(case, segment_pattern="hot")
        return replace(case, pattern="uniform"), replace(case, pattern="hot")

    with open_lab([STREW], threads) as lab:
        return [_side_by_side(lab, pair(case)) for case in cases]


def tall_table(seed: int, threads: int) -> list[dict[str, Any]]:
    def pair(reduction: str, dtype: str) -> list[Case]:
        name, operator = f"{reduction} {dtype}", f"scatter_nd_{reduction}"
        return [
            Case(name, operator, dtype, (rows,), 1, 1000, in_place=True, seed=seed)
            for rows in TALL_TABLE_ROWS
        ]

    kinds = (("add", "float32"), ("add", "bfloat16"), ("max", "float32"), ("update", "int8"))
    with open_lab([STREW], threads) as lab:
        return [_side_by_side(lab, pair(*kind)) for kind in kinds]


def growth(cases: Sequence[Case], threads: int) -> list[dict[str, Any]]:
    """The floor grows too, which shows how much of the growth is the caches' doing."""
    with open_lab([STREW, FLOOR] if is_installed(FLOOR) else [STREW], threads) as lab:
        return [_side_by_side(lab, (case, case.scaled(GROWTH))) for case in cases]


def scaling(cases: Sequence[Case], libraries: Sequence[str], threads: int) -> list[dict[str, Any]]:
    """On 1, 2, 4 and so on up to `threads` CPUs."""
    runs = []
    for count in sorted({1 << power for power in range(threads.bit_length())} | {threads}):
        with open_lab(libraries, count) as lab:
            runs.append(lab.describe() | {"workloads": [compare(lab, case) for case in cases]})
    return runs


def run(
    checks: Sequence[str], names: Sequence[str], seed: int, libraries: Sequence[str], threads: int
) -> dict[str, Any]:
    cases = [workload(name, seed) for name in names or WORKLOADS]
    measurements: dict[str, Callable[[], object]] = {
        "call-cost": call_cost,
        "hot-row": lambda: hot_row(cases, threads),
        "tall-table": lambda: tall_table(seed, threads),
        "growth": lambda: growth(cases, threads),
        "scaling": lambda: scaling(cases, libraries, threads),
    }
    with open_lab([STREW], threads) as lab:
        result = lab.describe()
    for check in checks:
        print(f"Measuring {check}", file=sys.stderr)
        result[check] = measurements[check]()
    return result


def _side_by_side(lab: Lab, cases: Sequence[Case]) -> dict[str, Any]:
    """The cases take turns, as rivals do."""
    with ExitStack() as stack:
        stages = [stack.enter_context(lab.staged(case, CHECKED_TERMS)) for case in cases]
        plans = [lab.workers[STREW].ask(Session.plans, each, [PLANNER])[PLANNER] for each in stages]
        best = {
            (staged, name): run_heats(promising_calls([worker], staged, HEATS, lab.threads), HEATS)
            for staged in stages
            for name, worker in lab.workers.items()
        }
        run_final(best.values(), FINAL)
    sides = [
        {"description": str(staged.case), "plan": asdict(plan)}
        | {name: entrant.seconds for name in lab.workers if (entrant := best[staged, name])}
        for staged, plan in zip(stages, plans, strict=True)
    ]
    return {"name": cases[0].name, "sides": sides}
