"""The stopwatch."""

from collections.abc import Callable
from itertools import repeat
from statistics import median
from time import perf_counter

# Against this, reading the clock costs nothing.
SHORTEST_BATCH = 30e-6


def time_turn(run: Callable[[], object], seconds: float, warm_below: float) -> float:
    """The median seconds a call takes over a turn of about `seconds`.

    The first call wakes the threads and fills the caches. It counts only if it takes `warm_below`
    or more, and is then the whole turn.
    """
    first = _time_batch(run, 1)
    if first >= warm_below:
        return first
    end = perf_counter() + seconds
    calls = 1
    while (elapsed := _time_batch(run, calls)) < SHORTEST_BATCH:
        calls *= 2
    batches = [elapsed]
    while perf_counter() < end:
        batches.append(_time_batch(run, calls))
    return median(batches) / calls


def _time_batch(run: Callable[[], object], calls: int) -> float:
    start = perf_counter()
    for _ in repeat(None, calls):
        run()
    return perf_counter() - start
