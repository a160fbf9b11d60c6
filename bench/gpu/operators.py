"""The cases of bench.operators on the GPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

import strew
from bench.case import Array
from bench.gpu.measure import Extras, best_in_each_mode, set_up
from bench.gpu.timing import device_seconds, kernel_seconds
from bench.libraries import Run
from bench.libraries.with_pytorch import to_tensor
from bench.operators.case import OperatorCase
from bench.operators.inputs import OperatorInputs
from bench.operators.peers import with_pytorch
from bench.reports.markdown import Record

DEVICE = "cuda"


def measure_operator(case: OperatorCase, extras: Extras) -> Record:
    inputs = OperatorInputs(case)
    operator = getattr(strew, case.operator)
    args, kwargs = _arguments(inputs, _upload)
    run: Run = partial(operator, *args, **kwargs, bounds="drop")
    record: Record = {"name": case.name, "description": str(case)}
    if extras.check:
        host_args, host_kwargs = _arguments(inputs, lambda array: array)
        record["same_bits"] = _bits(run()) == _bits(operator(*host_args, **host_kwargs))
    if case.kind != "groups":
        record["strategy"] = strew.explain(operator, *args, **kwargs, bounds="drop").strategy
    record["seconds"] = device_seconds(run)
    record["raise"] = device_seconds(partial(operator, *args, **kwargs))
    if extras.profile:
        record["kernels"] = kernel_seconds(run)
    if extras.peers:
        with torch.device(DEVICE):
            runs = set_up(with_pytorch.calls(inputs))
        record["pytorch"] = best_in_each_mode(runs)
    return record


def _upload(array: Array) -> Tensor:
    """An axis that is broadcast stays so."""
    stored = array[tuple(slice(None if stride else 1) for stride in array.strides)]
    return to_tensor(stored.copy()).to(DEVICE).expand(array.shape)


def _arguments(
    inputs: OperatorInputs, place: Callable[[Array], Any]
) -> tuple[list[Any], dict[str, Any]]:
    placed: dict[int, Any] = {}  # So that `out` is still `data`.

    def move(value: Any) -> Any:
        if isinstance(value, strew.Groups):
            return strew.Groups(place(inputs.segment_ids), value.num_segments)
        if not isinstance(value, np.ndarray):
            return value
        if id(value) not in placed:
            placed[id(value)] = place(value)
        return placed[id(value)]

    args, kwargs = inputs.arguments()
    return list(map(move, args)), {name: move(value) for name, value in kwargs.items()}


def _bits(result: Any) -> list[bytes]:
    if isinstance(result, strew.Groups):
        result = result.ids, result.counts
    parts = result if isinstance(result, tuple) else (result,)
    return [to_tensor(part).cpu().view(torch.uint8).numpy().tobytes() for part in parts]
