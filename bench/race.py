"""Timing rivals against each other: heats choose among them, and a final measures the chosen.

The final takes fresh samples. The least of many noisy times is too low, so the samples that chose
a winner are never the ones that it is reported by.
"""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median, median_low
from time import perf_counter
from typing import Any

from bench.session import Call, Session
from bench.staging import Staged
from bench.worker import CallError, Worker

WRONG = "wrong answer"
# How far behind the leader a rival may be after its first sample, its second, and so on. A first
# call may pay for a library's lazy set-up and for fresh pages, unless a like call has gone before.
MARGINS = (5, 1.3, 1.15, 1.1, 1.05)
WARM_MARGINS = (1.8, *MARGINS[1:])

_shuffle = random.Random(0).shuffle


@dataclass(frozen=True)
class Pace:
    """How long a stage of the race goes on."""

    turn_seconds: float
    warm_below: float  # A quicker call is run once, untimed, before each turn.
    min_rounds: int
    max_rounds: int
    seconds: float  # Once these have passed, only `min_rounds` are owed.


@dataclass(eq=False)
class Entrant:
    worker: Worker
    staged: Staged
    call: Call
    heat: list[float] = field(default_factory=list)
    final: list[float] = field(default_factory=list)
    failure: str | None = None

    @property
    def seconds(self) -> float:
        if self.failure or not self.heat:
            return math.inf
        # Of an even number of heats, the lower: the first may have been cold.
        return median(self.final) if self.final else median_low(self.heat)

    def try_out(self, pace: Pace) -> None:
        """Checks the answer, and takes the first sample."""
        try:
            seconds, right = self.worker.ask(Session.try_out, self.staged, self.call)
        except CallError as error:
            self.failure = str(error)
            return
        if not right:
            self.failure = WRONG
        elif seconds >= pace.warm_below:
            self.heat.append(seconds)
        else:
            self.take_turn(pace, self.heat)

    def take_turn(self, pace: Pace, samples: list[float]) -> None:
        request = (self.staged, self.call, pace.turn_seconds, pace.warm_below)
        try:
            samples.append(self.worker.ask(Session.turn, *request))
        except CallError as error:
            self.failure = str(error)

    def record(self) -> dict[str, Any]:
        if self.failure:
            return {"failure": self.failure}
        return {"seconds": self.seconds, "heat": self.heat, "final": self.final}


def fastest(entrants: Iterable[Entrant]) -> Entrant | None:
    timed = [entrant for entrant in entrants if entrant.seconds < math.inf]
    return min(timed, key=lambda entrant: entrant.seconds, default=None)


def run_heats(
    entrants: Sequence[Entrant], pace: Pace, margins: Sequence[float] = MARGINS
) -> Entrant | None:
    """The fastest of entrants that have been tried out. Each round drops those far behind."""
    start = perf_counter()
    for rounds in range(1, pace.max_rounds):
        entrants = [entrant for entrant in entrants if not entrant.failure]
        lead = min((min(entrant.heat) for entrant in entrants), default=0.0)
        margin = margins[min(rounds, len(margins)) - 1]
        # Noise only ever adds time, so a rival is judged by its best sample.
        entrants = [entrant for entrant in entrants if min(entrant.heat) <= margin * lead]
        if len(entrants) < 2 or _is_over(pace, rounds, start):
            break
        for entrant in _shuffled(entrants):
            entrant.take_turn(pace, entrant.heat)
    return fastest(entrants)


def run_final(entrants: Iterable[Entrant | None], pace: Pace) -> None:
    """Adds to the samples of an earlier final."""
    finalists = list(dict.fromkeys(filter(None, entrants)))
    start = perf_counter()
    for rounds in range(1, pace.max_rounds + 1):
        for entrant in _shuffled(finalists):
            if not entrant.failure:
                entrant.take_turn(pace, entrant.final)
        if _is_over(pace, rounds, start):
            break


def _is_over(pace: Pace, rounds: int, start: float) -> bool:
    return rounds >= pace.min_rounds and perf_counter() - start >= pace.seconds


def _shuffled(entrants: Sequence[Entrant]) -> list[Entrant]:
    """No one always follows the same rival, and inherits its caches."""
    order = list(entrants)
    _shuffle(order)
    return order
