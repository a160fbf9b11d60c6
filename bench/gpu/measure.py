"""One workload on the GPU."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

import strew
from bench.case import Case
from bench.gpu.inputs import GpuInputs
from bench.gpu.timing import device_seconds, host_seconds, kernel_seconds, nothing
from bench.inputs import Inputs
from bench.libraries import Run, Setup, with_pytorch
from bench.reports.markdown import Record

# Up to this size a call is also timed by the host's clock.
SMALL_CALL_BYTES = 4 << 20


@dataclass(frozen=True)
class Extras:
    check: bool = True
    peers: bool = True
    strategies: bool = False
    profile: bool = False


def hot_and_uniform(case: Case) -> tuple[Case, Case]:
    """The row that is hot is one of the result's: a segment, in a segment reduction."""
    if case.family == "segment":
        return replace(case, segment_pattern="hot"), case
    return replace(case, pattern="hot"), replace(case, pattern="uniform")


def measure(case: Case, drawn: dict[Case, Inputs], extras: Extras) -> Record:
    inputs = GpuInputs(drawn[case])
    checker = Checker(inputs) if extras.check else None
    record = {"name": case.name, "description": str(case), "bytes": _bytes_moved(inputs)}
    record |= _time_strew(inputs, checker, extras)
    record["raise"] = device_seconds(_call(inputs, "raise"), inputs.reset)
    for label, variant in zip(("hot", "uniform"), hot_and_uniform(case), strict=True):
        if variant != case:
            other = GpuInputs(drawn[variant])
            if case.family == "scatter":
                other.updates = inputs.updates
            record[label] = _time_strew(other, checker, extras)
    is_small = case.operand_bytes <= SMALL_CALL_BYTES
    if is_small:
        record["loop"] = {
            bounds: host_seconds(_call(inputs, bounds)) for bounds in ("drop", "raise")
        }
    if extras.peers:
        inputs.ease_for_pytorch()
        runs = set_up(with_pytorch.calls(inputs))
        record["pytorch"] = best_in_each_mode(runs, inputs.reset, is_small)
    return record


def _call(inputs: GpuInputs, bounds: str = "drop") -> Run:
    args, kwargs = inputs.arguments()
    return partial(getattr(strew, inputs.case.operator), *args, **kwargs, bounds=bounds)


class Checker:
    """Makes a call on the CPU too. The updates, which are the bulk, are downloaded once."""

    def __init__(self, inputs: GpuInputs) -> None:
        self._updates = inputs.updates.cpu() if inputs.case.family == "scatter" else None

    def has_same_bits(self, inputs: GpuInputs) -> bool:
        def download(argument: Any) -> Any:
            if self._updates is not None and argument is inputs.updates:
                return self._updates
            return argument.cpu() if isinstance(argument, Tensor) else argument

        inputs.reset()
        expected = getattr(strew, inputs.case.operator)(*map(download, inputs.arguments()[0]))
        return bool(
            torch.equal(_call(inputs)().view(torch.uint8), expected.cuda().view(torch.uint8))
        )


def _time_strew(inputs: GpuInputs, checker: Checker | None, extras: Extras) -> Record:
    def strategy() -> str:
        args, kwargs = inputs.arguments()
        return strew.explain(getattr(strew, inputs.case.operator), *args, **kwargs).strategy

    run = _call(inputs)
    record: Record = {"same_bits": checker.has_same_bits(inputs)} if checker else {}
    record |= {"strategy": strategy(), "seconds": device_seconds(run, inputs.reset)}
    if extras.profile:
        record["kernels"] = kernel_seconds(run, inputs.reset)
    if extras.strategies:
        record["forced"] = {}
        for forced in strew.STRATEGIES:
            with strew.planning(strategy=forced):
                if strategy() == forced != record["strategy"]:
                    record["forced"][forced] = device_seconds(run, inputs.reset)
    return record


def set_up(calls: Mapping[str, Setup]) -> dict[str, Run]:
    """PyTorch's calls, but for those that it does not have for the dtype or on a GPU."""
    runs = {}
    for label, setup in calls.items():
        with suppress(RuntimeError, TypeError):
            runs[label] = setup()
    return runs


def best_in_each_mode(
    runs: Mapping[str, Run], reset: Run = nothing, is_small: bool = False
) -> dict[str, Record]:
    """A call that a mode does not allow raises, and a mode that allows none is left out."""
    best = {}
    torch.utils.deterministic.fill_uninitialized_memory = False
    for mode in ("deterministic", "default"):
        torch.use_deterministic_algorithms(mode == "deterministic")
        times: dict[str, float] = {}
        for label, run in runs.items():
            give_up_at = 2 * min(times.values(), default=float("inf"))
            with suppress(RuntimeError):
                times[label] = device_seconds(run, reset, give_up_at)
        if not times:
            continue
        call = min(times, key=lambda label: times[label])
        best[mode] = {"call": call, "seconds": times[call], "calls": times}
        if is_small:
            best[mode]["loop"] = host_seconds(runs[call])
    return best


def _bytes_moved(inputs: GpuInputs) -> int:
    """The least that any call moves: each input that it needs once, and each output once."""
    case = inputs.case
    row_bytes = case.width * case.value_dtype.itemsize
    named_rows = int(torch.unique(inputs.rows).numel())
    if case.family == "segment":
        return (named_rows + case.segments) * row_bytes + 2 * int(inputs.rows.nbytes)
    rows = 2 * named_rows + (0 if case.reduction == "update" else case.count)
    return rows * row_bytes + int(inputs.coordinates.nbytes)
