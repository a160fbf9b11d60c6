"""The chart of the named workloads."""

from pathlib import Path

from matplotlib.figure import Figure

from bench.libraries import FLOOR, STREW
from bench.reports.markdown import Record, ratio, times, title
from bench.reports.workloads import peers_of, seconds, speed_up

WIDEST_RATIO = 64


def draw(result: Record, path: Path) -> None:
    """A line for each workload, with every library's time as a multiple of strew's."""
    workloads, peers = result["workloads"], peers_of(result)
    places = range(len(workloads))
    figure = Figure(figsize=(9, 1.8 + 0.28 * len(workloads)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(1, color="black", label="strew")

    def relative(library: str) -> list[float]:
        ratios = (ratio(seconds(each, library), seconds(each, STREW)) for each in workloads)
        return [min(value, WIDEST_RATIO) if value else float("nan") for value in ratios]

    if FLOOR in result["versions"]:
        axes.plot(relative(FLOOR), places, "|", color="gray", markersize=11, label="memory floor")
    for peer, marker in zip(peers, "osD^v", strict=False):
        axes.plot(relative(peer), places, marker, alpha=0.85, label=title(peer))

    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:.3g}x")
    axes.set_xlabel(f"Time as a multiple of strew's, shown up to {WIDEST_RATIO}x")
    axes.set_yticks(places, [each["case"]["name"] for each in workloads])
    axes.set_ylim(len(workloads) - 0.4, -0.6)
    axes.grid(alpha=0.25)
    if peers:
        gains = axes.secondary_yaxis("right")
        gains.set_yticks(places, [times(speed_up(each, peers)) for each in workloads])
        gains.set_ylabel("Speed-up over the fastest peer")
    axes.set_title(f"{result['cpu']}, {result['threads']} threads")
    figure.legend(loc="outside lower center", ncols=7, frameon=False, fontsize="small")
    figure.savefig(path, dpi=130)
