"""strew, each peer's best call and the memory floor on the operator cases; then the graph jobs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tqdm import tqdm

from bench.comparison import CHECKED_TERMS, Effort, compare
from bench.lab import Lab, open_lab
from bench.libraries import STREW
from bench.operators.case import OperatorCase
from bench.operators.cases import CASES, JOBS, Job
from bench.race import Entrant, Pace, run_final
from bench.session import Session
from bench.workloads import rescaled

BRISK = Effort(
    heats=Pace(turn_seconds=0.002, warm_below=0.02, min_rounds=2, max_rounds=3, seconds=0.1),
    final=Pace(turn_seconds=0.004, warm_below=0.02, min_rounds=5, max_rounds=11, seconds=0.4),
    far_behind=1.6,
)


def run(names: Sequence[str], seed: int, libraries: Sequence[str], threads: int) -> dict[str, Any]:
    records, jobs = [], []
    with open_lab(libraries, threads) as lab:
        for name in (progress := tqdm(names, unit="case", disable=None)):
            progress.set_postfix_str(name)
            case = rescaled(CASES[name], seed)
            records.append(compare(lab, case, BRISK))
            if name in JOBS and JOBS[name].library in lab.workers:
                jobs += duel(lab, case, JOBS[name])
    return lab.describe() | {"workloads": records, "jobs": jobs}


def duel(lab: Lab, case: OperatorCase, job: Job) -> list[dict[str, Any]]:
    """strew against each of the calls that a job names, however slow they are."""
    worker = lab.workers[job.library]
    with (
        lab.staged(case, CHECKED_TERMS) as staged,
        lab.staged(replace(case, return_arg=False), CHECKED_TERMS) as plain,
    ):
        ours = Entrant(lab.workers[STREW], staged, case.operator)
        calls = [call for call in worker.ask(Session.calls, plain) if call.startswith(job.calls)]
        rivals = [Entrant(worker, plain, call) for call in calls]
        for entrant in (ours, *rivals):
            entrant.try_out(BRISK.heats)
        run_final([ours, *rivals], BRISK.final)
    common = {"name": case.name, "library": job.library, "strew": ours.record()}
    return [common | {"call": rival.call, "rival": rival.record()} for rival in rivals]
