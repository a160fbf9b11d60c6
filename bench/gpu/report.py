"""Tables of the GPU's times."""

from collections.abc import Iterator
from statistics import geometric_mean

from bench.reports.markdown import MISSING, Record, figure, page, ratio, table, times

MODES = ("default", "deterministic")
HEADER = ["Workload", "Strategy", "drop", "raise", "PyTorch", "Deterministic", "Gain", "Gain, det."]


def _microseconds(seconds: float | None) -> str:
    return figure(seconds and seconds * 1e6)


def _peer(workload: Record, mode: str) -> float | None:
    best = workload.get("pytorch", {}).get(mode)
    return float(best["seconds"]) if best else None


def _variants(workload: Record) -> Iterator[tuple[str, Record]]:
    yield workload["name"], workload
    for label in ("hot", "uniform"):
        if label in workload:
            yield f"{workload['name']}, {label}", workload[label]


def wrong_results(result: Record) -> list[str]:
    return [
        f"{name} at {scale}x"
        for scale, workloads in result["scales"].items()
        for workload in workloads
        for name, variant in _variants(workload)
        if not variant.get("same_bits", True)
    ] + [each["name"] for each in result["operators"] if not each.get("same_bits", True)]


def _means(rows: list[list[float | None]]) -> list[str]:
    known = (list(filter(None, column)) for column in zip(*rows, strict=True))
    return [times(geometric_mean(column)) if column else MISSING for column in known]


def _gains(workload: Record, key: str = "seconds") -> list[float | None]:
    return [ratio(_peer(workload, mode), workload[key]) for mode in MODES]


def _first_cells(workload: Record) -> list[str]:
    seconds = [workload["seconds"], workload["raise"], *(_peer(workload, m) for m in MODES)]
    return [workload["name"], workload.get("strategy", MISSING), *map(_microseconds, seconds)]


def _times(workloads: list[Record], bandwidth: float) -> str:
    def ratios(workload: Record) -> list[float | None]:
        uniform = workload.get("uniform", workload)["seconds"]
        return [*_gains(workload), workload["hot"]["seconds"] / uniform]

    def row(workload: Record) -> list[str]:
        share = f"{workload['bytes'] / workload['seconds'] / bandwidth:.0%}"
        return [*_first_cells(workload), *map(times, ratios(workload)), share]

    def mean(label: str, rows: list[list[float | None]]) -> list[str]:
        means = _means(rows)
        return [label, *[""] * 5, *means, *[""] * (4 - len(means))]

    raising = [_gains(each, "raise") for each in workloads]
    means = [mean("Geometric mean", list(map(ratios, workloads))), mean("With raise", raising)]
    return table([*HEADER, "Hot / uniform", "Bandwidth"], [*map(row, workloads), *means])


def _operator_times(cases: list[Record]) -> str:
    rows = [[*_first_cells(each), *map(times, _gains(each))] for each in cases]
    return table(HEADER, [*rows, ["Geometric mean", *[""] * 5, *_means(list(map(_gains, cases)))]])


def _loops(workloads: list[Record]) -> str:
    rows = []
    for each in workloads:
        if "loop" in each:
            peers = (each.get("pytorch", {}).get(mode, {}).get("loop") for mode in MODES)
            rows.append([each["name"], *map(_microseconds, [*each["loop"].values(), *peers])])
    header = ["In a loop, by the host's clock", "drop", "raise", "PyTorch", "Deterministic"]
    return table(header, rows) if rows else ""


def _details(workloads: list[Record], key: str) -> str:
    return "\n".join(
        f"- {name}, {_microseconds(variant['seconds'])}: "
        + ", ".join(f"{part} {_microseconds(seconds)}" for part, seconds in variant[key].items())
        for workload in workloads
        for name, variant in _variants(workload)
        if variant.get(key)
    )


def _all_details(workloads: list[Record]) -> Iterator[str]:
    for key, heading in (("forced", "Other strategies:"), ("kernels", "By kernel:")):
        if details := _details(workloads, key):
            yield from (heading, details)


def report(result: Record) -> str:
    bandwidth = result["bandwidth"]
    blocks = [
        f"{result['gpu']}, PyTorch {result['pytorch']}, seed {result['seed']}. "
        f"A copy moves {figure(bandwidth / 1e9)} GB/s. Times are in microseconds."
    ]
    for scale, workloads in result["scales"].items():
        blocks += [f"### {scale}x the indices", _times(workloads, bandwidth), _loops(workloads)]
        blocks += _all_details(workloads)
    if operators := result["operators"]:
        blocks += ["### The other operators", _operator_times(operators), *_all_details(operators)]
    if wrong := wrong_results(result):
        blocks.append(f"These differ from the CPU's results: {'; '.join(wrong)}.")
    elif result["checked"]:
        blocks.append("Every result has the CPU's bits.")
    return page(*blocks)
