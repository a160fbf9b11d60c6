"""One case, on each library's best call."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from bench.case import Case
from bench.entrants import promising_calls
from bench.lab import Lab
from bench.libraries import OURS, STREW
from bench.race import Entrant, Pace, run_final, run_heats
from bench.session import Session
from bench.variants import PLANNER


@dataclass(frozen=True)
class Effort:
    heats: Pace
    final: Pace
    far_behind: float  # A peer this far behind the fastest keeps its time from the heats.


CHECKED_TERMS = 1 << 21
HEATS = Pace(turn_seconds=0.005, warm_below=0.1, min_rounds=2, max_rounds=4, seconds=0.5)
FINAL = Pace(turn_seconds=0.01, warm_below=0.05, min_rounds=7, max_rounds=15, seconds=1.5)
PEER_MARGINS = (3, 1.3)
THOROUGH = Effort(HEATS, FINAL, far_behind=4)


def compare(lab: Lab, case: Case, effort: Effort = THOROUGH) -> dict[str, Any]:
    with lab.staged(case, CHECKED_TERMS) as staged:
        # The peers' best calls take row numbers, and here they may have them for nothing.
        flat = replace(staged, case=replace(case, axes=(case.rows,)))
        plan = lab.workers[STREW].ask(Session.plans, staged, [PLANNER]).get(PLANNER)
        calls, best = {}, {}
        for name, worker in lab.workers.items():
            given = staged if name in OURS else flat
            calls[name] = promising_calls([worker], given, effort.heats, lab.threads)
            if winner := run_heats(calls[name], effort.heats):
                best[name] = winner
        peers = [best[worker.name] for worker in lab.peers if worker.name in best]
        # A peer's only sample so far may have been cold, so those that are near get another.
        leader = run_heats(peers, effort.heats, PEER_MARGINS)
        behind = [
            peer for peer in peers if leader and peer.seconds > effort.far_behind * leader.seconds
        ]
        run_final([entrant for entrant in best.values() if entrant not in behind], effort.final)
    return {
        "case": asdict(case),
        "description": str(case),
        "plan": plan and asdict(plan),
        "libraries": {name: _record(calls[name], best.get(name)) for name in lab.workers},
    }


def _record(calls: list[Entrant], best: Entrant | None) -> dict[str, Any]:
    summary = {"call": best.call, "seconds": best.seconds} if best and not best.failure else {}
    return summary | {"calls": {entrant.call: entrant.record() for entrant in calls}}
