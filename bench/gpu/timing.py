"""The stopwatch, on the device."""

import re
from collections import defaultdict
from functools import cache
from statistics import median
from time import perf_counter

import torch
from torch import Tensor
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

from bench.libraries import Run

# Several times any L2 cache. Reading it also lets the host queue the next call ahead of the device.
EVICTION_BYTES = 512 << 20
TURN_SECONDS = 0.02
MOST_CALLS = 25
COPY_BYTES = 2 << 30


def nothing() -> None:
    pass


@cache
def _evictor() -> Tensor:
    return torch.ones(EVICTION_BYTES // 4, device="cuda")


def _time_calls(run: Run, reset: Run, calls: int) -> float:
    spans = [[torch.cuda.Event(enable_timing=True) for _ in "ab"] for _ in range(calls)]
    for start, end in spans:
        reset()
        _evictor().sum()
        start.record()
        run()
        end.record()
    torch.cuda.synchronize()
    return float(median(start.elapsed_time(end) for start, end in spans)) / 1e3


def device_seconds(run: Run, reset: Run = nothing, give_up_at: float = float("inf")) -> float:
    """The median time between events around a call, with nothing of its own in the cache.

    `reset` comes before each, untimed. The first call loads kernels and fills the allocator. The
    second sets how many are timed, and is the only one if it is very long or over `give_up_at`.
    """
    run()
    once = _time_calls(run, reset, 1)
    if once > min(give_up_at, TURN_SECONDS):
        return once
    return _time_calls(run, reset, min(max(int(TURN_SECONDS / once), 5), MOST_CALLS))


def host_seconds(run: Run, calls: int = 200) -> float:
    """What a call takes by the host's clock in a loop, which a small one spends on the host."""
    torch.cuda.synchronize()
    start = perf_counter()
    for _ in range(calls):
        run()
    torch.cuda.synchronize()
    return (perf_counter() - start) / calls


def copy_bandwidth() -> float:
    """Bytes read and written per second."""
    source, target = torch.rand((2, COPY_BYTES // 4), device="cuda")
    return 2 * COPY_BYTES / device_seconds(lambda: target.copy_(source))


def kernel_seconds(run: Run, reset: Run = nothing, calls: int = 3) -> dict[str, float]:
    """The time that a call spends in each of strew's kernels, by a short name."""
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        _time_calls(run, reset, calls)
    seconds: dict[str, float] = defaultdict(float)
    kernels = [event for event in profiler.events() if event.device_type == DeviceType.CUDA]
    last_end = 0.0
    for event in sorted(kernels, key=lambda event: event.time_range.end):
        # A kernel may start early, and then wait for the one before it.
        start, last_end = max(event.time_range.start, last_end), event.time_range.end
        if "at::native" not in event.name and not event.name.startswith("Memcpy"):
            own = re.findall(r"strew::cuda::(?:\(anonymous namespace\)::)?(\w+)", event.name)
            names = [name for name in own if not name.startswith("run_")]
            name = names[0] if names else re.split(r"[<(]", event.name)[0].split("::")[-1]
            seconds[name.strip()] += (last_end - start) / calls / 1e6
    return dict(seconds)
