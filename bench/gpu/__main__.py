"""The command line."""

import argparse
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import torch

from bench.gpu.inputs import host_inputs
from bench.gpu.measure import Extras, hot_and_uniform, measure
from bench.gpu.operators import measure_operator
from bench.gpu.report import report, wrong_results
from bench.gpu.timing import copy_bandwidth
from bench.lab import usable_cpus
from bench.libraries import with_pytorch
from bench.operators.cases import CASES
from bench.reports.markdown import Record
from bench.workloads import WORKLOADS, rescaled, workload


def _measure_scale(names: list[str], seed: int, scale: int, extras: Extras) -> list[Record]:
    cases = [workload(name, seed) for name in names]
    cases = [replace(case, count=case.count * scale) for case in cases]
    variants = {variant for case in cases for variant in (case, *hot_and_uniform(case))}
    with ThreadPoolExecutor() as pool:
        drawn = dict(zip(variants, pool.map(host_inputs, variants), strict=True))
    records = []
    for case in cases:
        print(f"Measuring {case.name} at {scale}x", file=sys.stderr)
        records.append(measure(case, drawn, extras))
    return records


def _measure_operators(names: list[str], seed: int, extras: Extras) -> list[Record]:
    records = []
    for name in names:
        print(f"Measuring {name}", file=sys.stderr)
        records.append(measure_operator(rescaled(CASES[name], seed), extras))
    return records


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description="strew on a GPU.")
    add = parser.add_argument
    names = [*WORKLOADS, *CASES]
    add("--workloads", nargs="+", choices=names, default=names, metavar="NAME")
    add("--scales", nargs="+", type=int, default=[1, 16], help="multiples of the index count")
    add("--seed", type=int, default=0, help="sets the sizes and the inputs")
    add("--no-check", dest="check", action="store_false", help="do not compare with the CPU")
    add("--no-peers", dest="peers", action="store_false", help="time strew alone")
    add("--strategies", action="store_true", help="also time each strategy that can be forced")
    add("--profile", action="store_true", help="also time each kernel")
    add("--json", type=Path, default=Path("build/bench/gpu.json"), help="the report goes beside it")
    args = parser.parse_args()
    if min(args.scales) < 1 or args.seed < 0:
        parser.error("a scale must be positive, and the seed must not be negative")
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU")

    extras = Extras(args.check, args.peers, args.strategies, args.profile)
    workloads = [name for name in args.workloads if name in WORKLOADS]
    operators = [name for name in args.workloads if name in CASES]
    scales = args.scales if workloads else []
    result = {
        "gpu": torch.cuda.get_device_name(),
        "pytorch": with_pytorch.configure(usable_cpus()),
        "seed": args.seed,
        "checked": args.check,
        "bandwidth": copy_bandwidth(),
        "scales": {scale: _measure_scale(workloads, args.seed, scale, extras) for scale in scales},
        "operators": _measure_operators(operators, args.seed, extras),
    }
    args.json.parent.mkdir(parents=True, exist_ok=True)
    args.json.write_text(json.dumps(result))
    args.json.with_suffix(".md").write_text(report(result) + "\n")
    print(report(result))
    sys.exit(1 if wrong_results(result) else 0)


if __name__ == "__main__":
    main()
