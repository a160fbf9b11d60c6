"""Every variant of strew, and the fastest peer, on the generated cases."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from time import perf_counter
from typing import Any

from tqdm import tqdm

from bench.case import Case
from bench.entrants import promising_calls, strew_variants
from bench.lab import Lab, open_lab
from bench.libraries import STREW
from bench.race import WARM_MARGINS, Entrant, Pace, run_final, run_heats
from bench.variants import PLANNER, PUBLISHED, row_split
from bench.worker import CallError

CHECKED_TERMS = 1 << 16
HEATS = Pace(turn_seconds=0.0005, warm_below=0.005, min_rounds=2, max_rounds=5, seconds=0.05)
FINAL = Pace(turn_seconds=0.001, warm_below=0.01, min_rounds=3, max_rounds=9, seconds=0.05)
# The published rules and the split by rows keep their time from the heats if this far behind.
FAR_BEHIND = 1.5
# A case that would head a list of the worst is measured again at the end, when a slow spell of the
# machine that may have put it there has passed. The second result stands, better or worse.
SUSPECT_LOSS = 1.2


def run(
    cases: Sequence[Case], peers: Sequence[str], threads: int, effort: float, reuse: Path | None
) -> dict[str, Any]:
    earlier = _earlier_peers(reuse, threads) if reuse else {}
    heats, final = _scaled(HEATS, effort), _scaled(FINAL, effort)
    with open_lab([STREW, *peers], threads) as lab:

        def record_of(case: Case) -> dict[str, Any]:
            start = perf_counter()
            record = {"case": asdict(case), "description": str(case)}
            try:
                record |= _measure(lab, case, heats, final)
            except CallError as error:
                record["failure"] = str(error)
            record |= earlier.get(_identity(record), {})
            return record | {"wall_seconds": perf_counter() - start}

        records = [record_of(case) for case in tqdm(cases, unit="case", disable=None)]
        suspects = [number for number, record in enumerate(records) if _is_suspect(record)]
        for number in tqdm(suspects, "again", unit="case", disable=None):
            records[number] = record_of(cases[number]) | {"first_try": records[number]}
    return lab.describe() | {"peers_reused_from": reuse and str(reuse), "cases": records}


def _measure(lab: Lab, case: Case, heats: Pace, final: Pace) -> dict[str, Any]:
    with lab.staged(case, CHECKED_TERMS) as staged:
        calls = promising_calls(lab.peers, staged, heats, lab.threads)
        peer = run_heats(calls, heats)

        entered = strew_variants(lab.workers[STREW], staged, heats)
        entrants = {variant: entrant for variant, (_, entrant) in entered.items()}
        forced = {entrant: variant for variant, entrant in entrants.items() if variant.strategy}
        best = run_heats(list(forced), heats, WARM_MARGINS)

        planner = entrants[PLANNER]
        baselines = filter(None, map(entrants.get, (PUBLISHED, row_split(case))))
        close = [each for each in baselines if each.seconds < FAR_BEHIND * planner.seconds]
        run_final([planner, best, peer, *close], final)

    record = {
        "variants": {
            str(variant): {"plan": asdict(plan)} | entrant.record()
            for variant, (plan, entrant) in entered.items()
        },
        "best_forced": best and str(forced[best]),
        "row_split": str(row_split(case)),
    }
    return record | (_peer_record(calls, peer) if lab.peers else {})


def _is_suspect(record: dict[str, Any]) -> bool:
    """A case with a failure is not, so that a wrong answer is never measured away."""
    variants = record.get("variants", {})
    if not variants or any("failure" in variant for variant in variants.values()):
        return False
    rivals = [SUSPECT_LOSS * variants[record["best_forced"]]["seconds"]]
    if peer := record.get("best_peer"):
        rivals.append(peer["seconds"])
    return bool(variants[str(PLANNER)]["seconds"] > min(rivals))


def _peer_record(calls: Iterable[Entrant], best: Entrant | None) -> dict[str, Any]:
    def named(entrant: Entrant) -> dict[str, Any]:
        return {"library": entrant.worker.name, "call": entrant.call} | entrant.record()

    return {
        "peers": list(map(named, calls)),
        "best_peer": named(best) if best and not best.failure else None,
    }


def _earlier_peers(path: Path, threads: int) -> dict[object, dict[str, Any]]:
    earlier = json.loads(path.read_text())
    if earlier.get("command") != "sweep" or earlier["threads"] != threads:
        raise SystemExit(f"{path} is not the result of a sweep on {threads} threads")
    return {
        _identity(record): {key: record[key] for key in ("peers", "best_peer")}
        for record in earlier["cases"]
        if "peers" in record
    }


def _identity(record: dict[str, Any]) -> object:
    return record["description"], record["case"]["seed"]


def _scaled(pace: Pace, effort: float) -> Pace:
    return replace(
        pace,
        min_rounds=max(1, round(pace.min_rounds * effort)),
        max_rounds=max(1, round(pace.max_rounds * effort)),
        seconds=pace.seconds * effort,
    )
