"""The command line. A command's module is imported late, so that it alone needs its packages."""

import argparse
import fnmatch
import json
import sys
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from bench import selection
from bench.lab import usable_cpus
from bench.libraries import FLOOR, OPERATOR_PEERS, PEERS, STREW, STREW_JAX, is_installed
from bench.operators.cases import CASES
from bench.reports import jit as jit_report
from bench.reports import limits as limits_report
from bench.reports import operators as operators_report
from bench.reports import sweep as sweep_report
from bench.reports import workloads as workloads_report
from bench.sweep_cases import sweep_case
from bench.workloads import WORKLOADS

SWEEP_CASES = 500
WORST_CASES = 15


def main(argv: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    if args.command == "report":
        _publish(json.loads(args.json.read_text()), args.json, args.worst)
        return
    if not is_installed(STREW):
        sys.exit("strew is not installed; docs/benchmarks.md says how to build it")
    path = args.json or Path("build", "bench", f"{args.command}.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    result = {"command": args.command, "seed": args.seed} | args.measure(args)
    path.write_text(json.dumps(result))
    _publish(result, path, WORST_CASES)


def _workloads(args: argparse.Namespace) -> dict[str, Any]:
    from bench.commands import workloads

    return workloads.run(args.names or list(WORKLOADS), args.seed, _libraries(args), args.threads)


def _operators(args: argparse.Namespace) -> dict[str, Any]:
    from bench.commands import operators

    names = dict.fromkeys(chain(*args.names)) or CASES
    return operators.run(list(names), args.seed, _libraries(args), args.threads)


def _jax(args: argparse.Namespace) -> dict[str, Any]:
    from bench.commands import workloads

    if not is_installed(STREW_JAX):
        sys.exit("JAX is not installed")
    libraries = [STREW, STREW_JAX, *args.peers]
    return workloads.run(args.names or list(WORKLOADS), args.seed, libraries, args.threads)


def _sweep(args: argparse.Namespace) -> dict[str, Any]:
    from bench.commands import sweep

    numbers = dict.fromkeys(chain(*args.numbers)) or range(SWEEP_CASES)
    drawn = (sweep_case(args.seed, number) for number in numbers)
    cases = [case for case in drawn if all(holds(case) for holds in args.where)]
    if not cases:
        sys.exit("no case meets every --where")
    peers = [] if args.reuse_peers else _installed(args.peers)
    return sweep.run(cases, peers, args.threads, args.effort, args.reuse_peers)


def _limits(args: argparse.Namespace) -> dict[str, Any]:
    from bench.commands import limits

    checks = args.checks or list(limits_report.CHECKS)
    return limits.run(checks, args.workloads, args.seed, _libraries(args), args.threads)


def _libraries(args: argparse.Namespace) -> list[str]:
    return [STREW, *_installed([FLOOR, *args.peers])]


def _installed(names: Sequence[str]) -> list[str]:
    missing = [name for name in names if not is_installed(name)]
    if missing:
        hint = " (the floor is built by -DSTREW_BUILD_BENCH=ON)" * (FLOOR in missing)
        print(f"Not installed, so left out: {', '.join(missing)}{hint}", file=sys.stderr)
    return [name for name in dict.fromkeys(names) if name not in missing]


def _publish(result: dict[str, Any], path: Path, worst: int) -> None:
    reports: dict[str, Callable[[dict[str, Any]], str]] = {
        "workloads": workloads_report.report,
        "operators": operators_report.report,
        "jax": jit_report.report,
        "sweep": lambda sweep: sweep_report.report(sweep, worst),
        "limits": limits_report.report,
    }
    text = reports[result["command"]](result)
    print(text)
    written = [path, path.with_suffix(".md")]
    written[1].write_text(text + "\n")
    if result["command"] == "workloads" and _installed(["matplotlib"]):
        from bench.reports.chart import draw

        written.append(path.with_suffix(".png"))
        draw(result, written[2])
    print("\nSee", ", ".join(map(str, written)), file=sys.stderr)


def _one_of(names: Collection[str]) -> Callable[[str], str]:
    """Before Python 3.12, `choices` refuses an empty list of positional arguments."""

    def check(name: str) -> str:
        if name not in names:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(names)}")
        return name

    return check


def _matching(names: Collection[str]) -> Callable[[str], list[str]]:
    return lambda pattern: fnmatch.filter(names, pattern) or [_one_of(names)(pattern)]


def _at_least(least: float, convert: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not convert(text) >= least:
            raise argparse.ArgumentTypeError(f"{text} is less than {least}")
        return convert(text)

    return number


def _existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench", description="strew's benchmarks.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(
        name: str, summary: str, measure: object, peers: Collection[str]
    ) -> Callable[..., object]:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(measure=measure, peers=list(peers))
        add = sub.add_argument
        add("--seed", type=_at_least(0, int), default=0, help="sets the sizes and the inputs")
        add("--threads", type=_at_least(1, int), default=usable_cpus(), help="default: every CPU")
        add(
            "--peers",
            nargs="+",
            choices=peers or PEERS,
            help=f"default: {', '.join(peers) or 'none'}",
        )
        add("--no-peers", dest="peers", action="store_const", const=[], help="time strew alone")
        add("--json", type=Path, help=f"default: build/bench/{name}.json; reports go beside it")
        return add

    add = command("workloads", "25 named workloads, beside the peers", _workloads, PEERS)
    add("names", nargs="*", type=_one_of(WORKLOADS), help=f"any of {', '.join(WORKLOADS)}")

    summary = f"{len(CASES)} cases of the other operators, and the graph jobs"
    add = command("operators", summary, _operators, OPERATOR_PEERS)
    add("names", nargs="*", type=_matching(CASES), help=f"'sum-*', or any of {', '.join(CASES)}")

    add = command("jax", "the workloads under jit: strew.jax against JAX's own", _jax, ["jax"])
    add("names", nargs="*", type=_one_of(WORKLOADS), help="default: all")

    add = command("sweep", f"{SWEEP_CASES} generated cases, under every strategy", _sweep, PEERS)
    add("numbers", nargs="*", type=selection.numbers, help="such as 7, 20-39 or 0-499/5")
    add(
        "--where",
        nargs="+",
        action="extend",
        default=[],
        type=selection.condition,
        help="conditions that a case must all meet: a regular expression for a word of its "
        f"description ('b?float16'), or a bound ('width<=8') on {', '.join(selection.SIZES)}",
    )
    add("--effort", type=_at_least(0.1, float), default=1.0, help="multiplies the rounds")
    add("--reuse-peers", type=_existing_file, metavar="JSON", help="take their times from a file")

    checks = limits_report.CHECKS
    add = command("limits", "tiny calls, hot rows, tall tables, growth and threads", _limits, ())
    add("checks", nargs="*", type=_one_of(checks), help=f"any of {', '.join(checks)}")
    add("--workloads", nargs="+", type=_one_of(WORKLOADS), default=[], help="default: all")

    report = commands.add_parser("report", help="make the reports of an earlier run again")
    report.add_argument("json", type=_existing_file)
    report.add_argument("--worst", type=_at_least(0, int), default=WORST_CASES, help="cases listed")
    return parser


if __name__ == "__main__":
    main()
