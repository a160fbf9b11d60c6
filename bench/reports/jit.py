"""The table of strew.jax against JAX's own operators."""

from statistics import geometric_mean

from bench.libraries import STREW, STREW_JAX
from bench.reports.markdown import Record, milliseconds, page, ratio, setting, table, times
from bench.reports.workloads import failures, seconds


def report(result: Record) -> str:
    rows, gains = [], []
    for workload in result["workloads"]:
        plain, ours, theirs = (seconds(workload, name) for name in (STREW, STREW_JAX, "jax"))
        gains.append(ratio(theirs, ours))
        cells = map(milliseconds, (plain, ours, theirs))
        rows.append([workload["case"]["name"], *cells, times(gains[-1])])
    known = list(filter(None, gains))
    summary = [[len(known), times(geometric_mean(known)), times(min(known))]] if known else []
    return page(
        f"{setting(result)} Median milliseconds.",
        table(["Workload", "Plain strew", "strew.jax", "JAX", "Speed-up"], rows),
        failures(result["workloads"]),
        table(["Workloads", "Geometric mean", "Lowest"], summary),
    )
