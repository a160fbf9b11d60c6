"""Who enters the race for a case: the libraries' calls, or strew's variants."""

import math
from collections.abc import Sequence

from bench.race import Entrant, Pace, fastest
from bench.session import Session
from bench.staging import Staged, stage
from bench.variants import PLANNER, PlanSummary, Variant
from bench.worker import CallError, Worker

# Some of the peers' calls take a hundred times as long as others. For a large case each is first
# timed on a pilot, which is this many times smaller.
PILOT_RATIO = 32
PILOT_MIN_ELEMENTS = 1 << 22
PILOT_PACE = Pace(turn_seconds=0, warm_below=0.02, min_rounds=1, max_rounds=1, seconds=0)
# A pilot overstates a call by its fixed cost, and by the threads that it is too small to use.
ALWAYS_TRY_SECONDS = 0.02
PILOT_MARGIN_PER_THREAD = 1.5


def promising_calls(
    workers: Sequence[Worker], staged: Staged, pace: Pace, threads: int
) -> list[Entrant]:
    """Tries out every call but those whose pilot is far behind a correct call's real time."""
    entrants = [entrant for worker in workers for entrant in _listed(worker, staged)]
    estimates = _estimates(entrants, staged) if len(entrants) > 1 and _needs_pilot(staged) else {}
    for entrant in sorted(entrants, key=lambda each: estimates.get(each, 0)):
        leader = fastest(entrants)
        limit = leader.seconds * PILOT_MARGIN_PER_THREAD * max(threads, 2) if leader else math.inf
        if (estimate := estimates.get(entrant, 0)) > max(limit, ALWAYS_TRY_SECONDS):
            entrant.failure = f"not run: a pilot puts it at {estimate:.3g} s"
        elif not entrant.failure:
            entrant.try_out(pace)
    return entrants


def strew_variants(
    worker: Worker, staged: Staged, pace: Pace, variants: list[Variant] | None = None
) -> dict[Variant, tuple[PlanSummary, Entrant]]:
    """Variants that come to the same work share an entrant, so no noise can tell them apart."""
    plans = worker.ask(Session.plans, staged, variants)
    # The process's first call on these arrays pays for things that no later one does.
    Entrant(worker, staged, PLANNER).try_out(pace)
    distinct: dict[object, Entrant] = {}
    entered = {}
    for variant, plan in plans.items():
        work = (plan, variant.rules, variant.threads)
        if work not in distinct:
            distinct[work] = Entrant(worker, staged, variant)
            distinct[work].try_out(pace)
        entered[variant] = plan, distinct[work]
    return entered


def _listed(worker: Worker, staged: Staged) -> list[Entrant]:
    try:
        return [Entrant(worker, staged, call) for call in worker.ask(Session.calls, staged)]
    except CallError as error:
        return [Entrant(worker, staged, "any call", failure=str(error))]


def _needs_pilot(staged: Staged) -> bool:
    case = staged.case
    made_rows = 0 if case.overwrites_table else case.result_rows
    rows = max(case.count, made_rows)
    # With fewer rows, rounding up would make the pilot much more than its share of the work.
    divisible = case.count >= 4 * PILOT_RATIO or made_rows >= 4 * PILOT_RATIO**2
    return divisible and rows * case.entry_elements >= PILOT_MIN_ELEMENTS


def _estimates(entrants: Sequence[Entrant], staged: Staged) -> dict[Entrant, float]:
    """A call that fails its pilot has none, and gets its try."""
    pilot = stage(staged.case.scaled(1 / PILOT_RATIO), staged.folder, checked_terms=0)
    estimates = {}
    for entrant in entrants:
        trial = Entrant(entrant.worker, pilot, entrant.call)
        trial.try_out(PILOT_PACE)
        if not trial.failure:
            estimates[entrant] = trial.seconds * PILOT_RATIO
    return estimates
