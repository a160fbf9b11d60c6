"""The sweep's figures, with the worst cases first."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from statistics import fmean, geometric_mean

from bench.race import WRONG
from bench.reports.markdown import (
    MISSING,
    Record,
    milliseconds,
    page,
    plan_name,
    ratio,
    setting,
    table,
    times,
    title,
)
from bench.sweep_cases import MAX_COUNT, MAX_WIDTH

WIDTHS = (1, 8, 128, 4096, MAX_WIDTH)
COUNTS = (100, 10_000, MAX_COUNT)

# The time of something else over that of the planner's choice, where both are known.
Gain = Callable[[Record], float | None]


def report(result: Record, worst: int) -> str:
    cases = [case for case in result["cases"] if _seconds(case, "planner")]
    reused = result["peers_reused_from"]
    return page(
        setting(result),
        reused and f"**For tuning only: the peers' times come from an earlier run, {reused}.**",
        _failures(result["cases"]),
        _worst_against_peers(cases, worst),
        _worst_against_forced(cases, worst),
        _without_peer(cases),
        _by_kind(cases),
        _by_strategy(cases),
        _summary(cases),
    )


def _seconds(case: Record, variant: str | None) -> float | None:
    seconds: float | None = case.get("variants", {}).get(variant, {}).get("seconds")
    return seconds


def _gain(case: Record, variant: str | None) -> float | None:
    return ratio(_seconds(case, variant), _seconds(case, "planner"))


def _over_peer(case: Record) -> float | None:
    peer = case.get("best_peer")
    return ratio(peer and peer["seconds"], _seconds(case, "planner"))


def _over_published(case: Record) -> float | None:
    return _gain(case, "published")


def _over_row_split(case: Record) -> float | None:
    return _gain(case, case["row_split"])


def _loss(case: Record) -> float | None:
    """The planner's time over the best forced strategy's."""
    return ratio(1, _gain(case, case["best_forced"]))


def _known(cases: list[Record], gain: Gain) -> list[float]:
    return list(filter(None, map(gain, cases)))


def _mean(cases: list[Record], gain: Gain) -> str:
    known = _known(cases, gain)
    return times(geometric_mean(known) if known else None)


def _section(heading: str, header: list[str], rows: list[list[object]]) -> str:
    return page(f"### {heading}", table(header, rows)) if rows else ""


def _failures(cases: list[Record]) -> str:
    rows: list[list[object]] = [
        [case["case"]["name"], case["description"], variant, record["failure"]]
        for case in cases
        for variant, record in case.get("variants", {"all": case}).items()
        if "failure" in record
    ]
    return _section("strew failed", ["Case", "Call", "Variant", "Failure"], rows)


def _planned(case: Record) -> list[object]:
    planner = case["variants"]["planner"]
    timed = [plan_name(planner["plan"]), milliseconds(planner["seconds"])]
    return [case["case"]["name"], case["description"], *timed]


def _worst_against_peers(cases: list[Record], count: int) -> str:
    rows = []
    for case in sorted(filter(_over_peer, cases), key=lambda each: _over_peer(each) or 0)[:count]:
        peer = case["best_peer"]
        rival = [f"{title(peer['library'])} {peer['call']}", milliseconds(peer["seconds"])]
        rows.append([times(_over_peer(case)), *_planned(case), *rival])
    header = ["Speed-up", "Case", "Call", "Plan", "ms", "Fastest peer", "ms"]
    return _section("Worst against the fastest peer", header, rows)


def _worst_against_forced(cases: list[Record], count: int) -> str:
    rows = []
    for case in sorted(filter(_loss, cases), key=lambda each: -(_loss(each) or 0))[:count]:
        best = case["best_forced"]
        rows.append([times(_loss(case)), *_planned(case), best, milliseconds(_seconds(case, best))])
    header = ["Time", "Case", "Call", "Plan", "ms", "Best forced", "ms"]
    return _section("Worst against the best forced strategy", header, rows)


def _without_peer(cases: list[Record]) -> str:
    rows: list[list[object]] = []
    for case in cases:
        if "peers" in case and not case["best_peer"]:
            wrong = {title(call["library"]) for call in case["peers"] if call["failure"] == WRONG}
            rows.append([case["case"]["name"], case["description"], ", ".join(sorted(wrong))])
    header = ["Case", "Call", "Wrong answers from"]
    return _section("No correct peer, and left out of that mean", header, rows)


def _kinds(case: Record) -> list[tuple[tuple[int, int], str]]:
    """Each with its place in the table."""
    call = case["case"]
    width, count = bisect_left(WIDTHS, call["width"]), bisect_left(COUNTS, call["count"])
    kinds = (call["operator"], call["dtype"], call["pattern"], call["layout"])
    return [
        *(((place, 0), kind) for place, kind in enumerate(kinds)),
        ((4, 0), f"depth {len(call['axes'])}"),
        ((5, width), f"width up to {WIDTHS[width]:,}"),
        ((6, count), f"n up to {COUNTS[count]:,}"),
    ]


def _by_kind(cases: list[Record]) -> str:
    groups = defaultdict(list)
    for case in cases:
        for kind in _kinds(case):
            groups[kind].append(case)
    gains = (_over_peer, _loss, _over_published, _over_row_split)
    rows: list[list[object]] = [
        [kind, len(group), *(_mean(group, gain) for gain in gains)]
        for (_, kind), group in sorted(groups.items())
    ]
    header = ["Kind", "Cases", "Over peer", "Time / best forced", "Over published", "Over rows"]
    return _section("Geometric means by kind of case", header, rows)


def _by_strategy(cases: list[Record]) -> str:
    chosen = [case["variants"]["planner"]["plan"]["strategy"] for case in cases]
    leads: dict[str, list[float]] = {strategy: [] for strategy in chosen}
    for case in cases:
        best: dict[str, float] = {}
        for label, variant in case["variants"].items():
            strategy = variant["plan"]["strategy"]
            if label.startswith(strategy) and (seconds := variant.get("seconds")):
                best[strategy] = min(seconds, best.get(strategy, seconds))
                leads.setdefault(strategy, [])
        if len(best) > 1:
            first, second = sorted(best, key=best.__getitem__)[:2]
            leads[first].append(best[second] / best[first])
    rows: list[list[object]] = [
        [name, chosen.count(name), sum(by > 1.1 for by in won), times(max(won, default=None))]
        for name, won in sorted(leads.items())
    ]
    return _section("Strategies", ["Strategy", "Chosen", "Wins by 10%", "Widest win"], rows)


def _summary(cases: list[Record]) -> str:
    rows: list[list[object]] = []
    if gains := _known(cases, _over_peer):
        level = sum(gain >= 1 for gain in gains) / len(gains)
        for name, value, target in (
            ("Speed-up over the fastest peer", times(geometric_mean(gains)), "1.5x or more"),
            ("Cases at 1.0x or better", f"{level:.1%}", "95% or more"),
            ("Lowest speed-up", times(min(gains)), "0.7x or more"),
        ):
            rows.append([name, value, len(gains), target])
    if losses := _known(cases, _loss):
        for name, value, target in (
            (
                "Time against the best forced, arithmetic mean",
                times(fmean(losses)),
                "1.05x or less",
            ),
            ("Time against the best forced, at worst", times(max(losses)), "1.3x or less"),
            ("Cases over 1.3x", str(sum(loss > 1.3 for loss in losses)), "0"),
        ):
            rows.append([name, value, len(losses), target])
    segments = [case for case in cases if case["case"]["segments"]]
    for name, group, gain, target in (
        ("Speed-up over the published rules", cases, _over_published, "over 1x"),
        ("Speed-up over a plain split by rows", cases, _over_row_split, MISSING),
        ("The same, segment reductions only", segments, _over_row_split, MISSING),
    ):
        rows.append([name, _mean(group, gain), len(_known(group, gain)), target])
    header = ["The planner's choice", "Measured", "Cases", "Target"]
    return _section("Summary (speed-ups are geometric means)", header, rows)
