"""The table of the named workloads."""

from statistics import geometric_mean

from bench.libraries import FLOOR, OURS, STREW
from bench.race import WRONG
from bench.reports.markdown import (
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

NARROW_LEAD = 1.2


def report(result: Record) -> str:
    workloads, peers = result["workloads"], peers_of(result)
    header = ["Workload", "strew", "Floor", *map(title, peers)]
    header += ["Speed-up", "Fastest peer's call"] * bool(peers) + ["Plan"]
    return page(
        f"{setting(result)} Median milliseconds.",
        table(header, (_row(workload, peers) for workload in workloads)),
        failures(workloads),
        _summary(workloads, peers),
    )


def peers_of(result: Record) -> list[str]:
    return [name for name in result["versions"] if name not in (*OURS, FLOOR)]


def seconds(workload: Record, library: str) -> float | None:
    found: float | None = workload["libraries"].get(library, {}).get("seconds")
    return found


def fastest_peer(workload: Record, peers: list[str]) -> str:
    """Empty if no peer is correct."""
    timed = {peer: time for peer in peers if (time := seconds(workload, peer))}
    return min(timed, key=timed.__getitem__, default="")


def speed_up(workload: Record, peers: list[str]) -> float | None:
    return ratio(seconds(workload, fastest_peer(workload, peers)), seconds(workload, STREW))


def _cell(workload: Record, library: str) -> str:
    calls = workload["libraries"].get(library, {}).get("calls", {}).values()
    time = seconds(workload, library)
    wrong = time is None and any(call.get("failure") == WRONG for call in calls)
    return "wrong" if wrong else milliseconds(time)


def _row(workload: Record, peers: list[str]) -> list[str]:
    name = workload["case"]["name"] + " (Groups)" * workload["case"].get("grouped", False)
    row = [name, *(_cell(workload, name) for name in (STREW, FLOOR, *peers))]
    if peers:
        peer = fastest_peer(workload, peers)
        call = peer and f"{title(peer)} {workload['libraries'][peer]['call']}"
        row += [times(speed_up(workload, peers)), call]
    return [*row, plan_name(workload["plan"]) if workload["plan"] else ""]


def failures(workloads: list[Record]) -> str:
    """Every wrong answer, and anything at all that went wrong in strew."""
    names: dict[str, list[str]] = {}
    for workload in workloads:
        for library, record in workload["libraries"].items():
            for call, outcome in record["calls"].items():
                failure = outcome.get("failure")
                if failure == WRONG or (failure and library in OURS):
                    line = f"{title(library)} {call}, {failure}"
                    names.setdefault(line, []).append(workload["case"]["name"])
    lines = [f"- {line}: {', '.join(where)}" for line, where in names.items()]
    return page("Not counted:", "\n".join(lines)) if lines else ""


def _gains(workloads: list[Record], peers: list[str]) -> dict[str, float]:
    return {each["case"]["name"]: gain for each in workloads if (gain := speed_up(each, peers))}


def _summary(workloads: list[Record], peers: list[str]) -> str:
    rivals = {"The fastest peer of each": peers} | {title(peer): [peer] for peer in peers}
    rows = [
        [name, len(gains), times(geometric_mean(gains.values())), times(min(gains.values()))]
        for name, group in rivals.items()
        if (gains := _gains(workloads, group))
    ]
    narrow = [
        [
            each["case"]["name"],
            times(gain),
            times(ratio(seconds(each, STREW), seconds(each, FLOOR))),
        ]
        for each in workloads
        if (gain := speed_up(each, peers)) and gain < NARROW_LEAD
    ]
    return page(
        table([f"Under {NARROW_LEAD}x", "Speed-up", "Time over the floor"], narrow) * bool(narrow),
        table(["Speed-up over", "Workloads", "Geometric mean", "Lowest"], rows) * bool(rows),
    )
