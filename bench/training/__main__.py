"""The command line."""

import argparse
import json
import sys
from contextlib import closing
from pathlib import Path
from statistics import median
from time import perf_counter

from tqdm import tqdm

from bench.lab import Lab, open_lab, usable_cpus
from bench.reports import markdown
from bench.reports.markdown import Record
from bench.training import requests
from bench.training.jobs import JOBS, Setting
from bench.worker import Worker

LIBRARY = "pytorch"
TURN_SECONDS = 0.1
# Training repeats its step, so a turn begins with an untimed one, unless that takes this long.
WARM_BELOW = 2.0
# Quick jobs take further turns, until they have had this long for each round.
ROUND_SECONDS = 0.6
# Sums taken in another order differ by far less than this share of a result's norm.
TOLERANCE = 1e-2


def _is_ours(way: str) -> bool:
    return way.startswith("strew")


def _measure(name: str, setting: Setting, lab: Lab, ours: Worker, rounds: int) -> Record:
    """The rivals run in one process and strew in another, since patch_pyg changes its process."""
    job, theirs = JOBS[name], lab.workers[LIBRARY]
    threads = 1 if job.one_thread else lab.threads
    ours.ask(requests.load, name, setting, threads)
    ways = theirs.ask(requests.load, name, setting, threads)
    workers = {way: ours if _is_ours(way) else theirs for way in ways}
    prints = {way: worker.ask(requests.try_out, way) for way, worker in workers.items()}
    samples: dict[str, list[float]] = {way: [] for way in ways}
    end = perf_counter() + rounds * ROUND_SECONDS
    while len(samples[ways[0]]) < rounds or perf_counter() < end:
        for way, worker in workers.items():
            samples[way].append(worker.ask(requests.turn, way, TURN_SECONDS, WARM_BELOW))

    record: Record = {}
    for way in ways:
        pairs = zip(prints[way], prints[ways[-1]], strict=True)
        agrees = all(abs(a - b) <= TOLERANCE * norm for (a, _), (b, norm) in pairs)
        record[way] = {"seconds": median(samples[way]), "samples": samples[way], "agrees": agrees}
    for way in job.weighed:
        # In a new process, no memory kept from an earlier call can hide any.
        with closing(Worker(LIBRARY, threads)) as fresh:
            fresh.ask(requests.load, name, setting, threads)
            record[way] |= fresh.ask(requests.peak_bytes, way)
    return record


def report(result: Record) -> str:
    rows = []
    for name, ways in result["jobs"].items():
        first = next(iter(ways.values()))
        for way, found in ways.items():
            rows.append(
                [
                    name if found is first else "",
                    way,
                    markdown.milliseconds(found["seconds"]) if found["agrees"] else "wrong",
                    markdown.times(markdown.ratio(found["seconds"], first["seconds"])),
                    markdown.figure(markdown.ratio(found.get("step_bytes"), 2**20)),
                    markdown.figure(markdown.ratio(found.get("total_bytes"), 2**20)),
                ]
            )
    header = ["Job", "Way", "ms", "Over strew", "Peak MiB", "With set-up"]
    return markdown.page(markdown.setting(result), markdown.table(header, rows))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.training", description="Forward and backward with strew.torch."
    )
    add = parser.add_argument
    add("--jobs", nargs="+", choices=JOBS, default=list(JOBS), metavar="NAME")
    add("--graph", type=Path, help="an .npz of edges and features, for the small models")
    add("--rounds", type=int, default=5, help="the least turns for each way")
    add("--scale", type=float, default=1.0, help="multiplies the sizes")
    add("--seed", type=int, default=0, help="sets the sizes and the inputs")
    add("--threads", type=int, default=usable_cpus())
    add("--json", type=Path, default=Path("build/bench/training.json"), help="and .md beside it")
    args = parser.parse_args(arguments)
    if min(args.rounds, args.scale, args.threads) <= 0 or args.seed < 0:
        parser.error("rounds, scale and threads must be positive, and the seed not negative")
    if args.graph and not args.graph.is_file():
        parser.error(f"there is no file {args.graph}")

    setting = Setting(args.seed, args.scale, args.graph)
    with open_lab([LIBRARY], args.threads) as lab, closing(Worker(LIBRARY, args.threads)) as ours:
        jobs = {name: _measure(name, setting, lab, ours, args.rounds) for name in tqdm(args.jobs)}
        result = lab.describe() | {"seed": args.seed, "jobs": jobs}
    args.json.parent.mkdir(parents=True, exist_ok=True)
    args.json.write_text(json.dumps(result))
    args.json.with_suffix(".md").write_text(report(result) + "\n")
    print(report(result))
    if not all(found["agrees"] for ways in jobs.values() for found in ways.values()):
        sys.exit("Some ways gave different answers")


if __name__ == "__main__":
    main()
