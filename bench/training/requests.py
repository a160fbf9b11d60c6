"""What a worker process does on request. Each function's first argument is its Session."""

import ctypes
import re
import warnings
from pathlib import Path

import torch

import strew
from bench.timing import time_turn
from bench.training.jobs import JOBS, Setting, Step, Ways

_ways: Ways = {}
_steps: dict[str, Step] = {}


def load(_: object, name: str, setting: Setting, threads: int) -> list[str]:
    """Draws the job's inputs, the same in each process, and lists its ways."""
    warnings.filterwarnings("ignore", ".*beta state")
    _ways.clear()
    _steps.clear()
    torch.set_grad_enabled(True)
    torch.set_num_threads(threads)
    strew.set_num_threads(threads)
    torch.manual_seed(setting.seed)
    _ways.update(JOBS[name].ways(setting))
    return list(_ways)


def try_out(_: object, way: str) -> list[tuple[float, float]]:
    """For each result of a first step, a random projection and its norm."""
    _steps[way] = _ways[way]()
    prints = []
    for tensor in _steps[way]():
        flat = tensor.detach().to_dense().flatten()
        direction = torch.randn(4099, generator=torch.Generator().manual_seed(0))
        padded = torch.nn.functional.pad(flat, (0, -len(flat) % len(direction)))
        projection = (padded.view(-1, len(direction)) @ direction).double().sum()
        prints.append((float(projection), float(flat.norm())))
    return prints


def turn(_: object, way: str, seconds: float, warm_below: float) -> float:
    return time_turn(_steps[way], seconds, warm_below)


def peak_bytes(_: object, way: str) -> dict[str, int]:
    """How far a first step raises the resident memory, and how far it does with the set-up."""
    # The first backward pass of a process imports more of PyTorch.
    torch.ones(1, requires_grad=True).clone().backward(torch.ones(1))
    with_inputs = _forget_peak()
    step = _ways[way]()
    set_up_peak, with_set_up = _kibibytes("VmHWM"), _forget_peak()
    step()
    peak = _kibibytes("VmHWM")
    return {
        "step_bytes": 1024 * (peak - with_set_up),
        "total_bytes": 1024 * (max(peak, set_up_peak) - with_inputs),
    }


def _forget_peak() -> int:
    """The KiB that are resident, once the C library has given back what is free."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _kibibytes("VmRSS")


def _kibibytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
